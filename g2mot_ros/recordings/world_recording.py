"""Replays a bag as world_node would have received it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from g2mot_ros.fusion.parameters import is_world
from g2mot_ros.fusion.pipeline import WorldPipeline
from g2mot_ros.fusion.result import WorldResult
from g2mot_ros.messages.images import decode_compressed_image, decode_image
from g2mot_ros.recordings.bag_recording import usual_rate_hz
from g2mot_ros.recordings.bags.bag import Bag, bag_files
from g2mot_ros.recordings.bags.messages import ARRAYS, COMPRESSED_IMAGE, DETECTIONS_3D
from g2mot_ros.recordings.bags.recorder_clock import RecorderClock
from g2mot_ros.recordings.bags.sensor_topics import detection_topics, found_sensors, routes
from g2mot_ros.recordings.bags.space_topics import frame_id_of, tf_topics
from g2mot_ros.recordings.recording import Playback
from g2mot_ros.recordings.replay_options import Delivery, Setup
from g2mot_ros.recordings.sources import Source
from g2mot_ros.sync.events import DETECTIONS, EXPECTED, Event, decoded


def is_of_world(source: Source, setup: Setup) -> bool:
    """By its parameters, or else by a fixed frame and a bag that has only 3D boxes, or several cameras."""
    if is_world(setup.parameters):
        return True
    if not (setup.parameters.get("fixed_frame") and bag_files(source.path)):
        return False
    with ExitStack() as stack:
        bag = Bag(source.path, stack)
        solid, flat = (detection_topics(bag, source, kinds) for kinds in ([DETECTIONS_3D], ARRAYS))
        if not (len({frame_id_of(bag, topic) for topic in flat}) > 1 or (solid and not flat)):
            return False
    try:
        setup.checked_world()
    except ValueError:  # settings of the 2D tracker
        return not flat and setup.detects(source) == "never"
    return True


@contextmanager
def opened_world(source: Source, setup: Setup) -> Iterator["WorldRecording"]:
    with ExitStack() as stack:
        yield WorldRecording(source, setup, stack)


class WorldRecording(Playback):
    """A frame is a message of any sensor's detections."""

    def __init__(self, source: Source, setup: Setup, stack: ExitStack) -> None:
        super().__init__()
        if not bag_files(source.path):
            raise ValueError(f"{source.path} is not a bag, and only a bag has the sensors and tf of a world")
        self.path, self.source, self.bag = source.path, source, Bag(source.path, stack)
        self.files, parameters = list(self.bag.files), setup.checked_world()
        given = {"--depth": source.depth, "--camera-info": source.camera_info, "--fps": source.rate_hz}
        given |= {"--image": source.image != "none" and source.image}
        given |= {"--detections": bool(parameters.sensors) and source.detections}
        for option in (option for option, value in given.items() if value):
            raise ValueError(f"{option} does not apply to a world's sensors, whose topics are under sensors.NAME")
        if not parameters.sensors:
            found = found_sensors(self.bag, source)
            parameters = replace(setup, parameters={**setup.parameters, **found}).checked_world()
            if len(found) > 1:
                self.note(f"found {', '.join(f'{key}={topic}' for key, topic in found.items())}")
        parameters.check_complete()
        self.pipeline = WorldPipeline(parameters)
        self.has_pictures = self.pipeline.uses_images and source.image != "none"
        self._routes = routes(self.bag, parameters, self.has_pictures, self.note)
        topics = [self.bag.topics[name] for name, ends in self._routes.items() for _, x in ends if x == DETECTIONS]
        self._rates_hz = {topic.name: usual_rate_hz(self.bag, topic) for topic in topics}
        self.length, self.rate_hz = sum(topic.count for topic in topics), sum(self._rates_hz.values())

    @property
    def notes(self) -> list[str]:
        return [*self.bag.notes, *super().notes]

    def replay(self, delivery: Delivery) -> Iterator[WorldResult]:
        pipeline, events = self.pipeline, self._events(delivery)
        with self._noting(pipeline.problems, lambda: pipeline.tracker.counts.frames):
            yield from pipeline.replay(delivery.delayed(events) if delivery.delay_s else events)
            yield from pipeline.flush()
        self._notes += [f"{name}: {x.disagreement}" for name, x in pipeline.tracker.sensors.items() if x.disagreement]

    def _events(self, delivery: Delivery) -> Iterator[Event]:
        """Each sensor loses frames of its own."""
        for ends in self._routes.values():
            yield from (Event(channel, EXPECTED, 0.0, sensor=name) for name, channel in ends if channel != DETECTIONS)
        routed = self._routes | {topic: [("", channel)] for topic, channel in tf_topics(self.bag).items()}
        kept = {
            topic: replace(delivery, seed=delivery.seed + index).kept(rate_hz)
            for index, (topic, rate_hz) in enumerate(self._rates_hz.items())
        }
        clock = RecorderClock(self.pipeline.parameters.driver.live_rate_hz)
        for topic, received_ns, message in self.bag.messages(routed):
            clock.advance(received_ns)
            yield from clock.ticks(received_ns) if delivery.live else ()
            kind = self.bag.topics[topic].kind
            decode = decode_compressed_image if kind == COMPRESSED_IMAGE else decode_image
            for sensor, channel in routed[topic] if topic not in kept or next(kept[topic]) else ():
                yield Event(channel, decoded(channel, message, decode, kind), clock.now_s, 0, received_ns, sensor)
