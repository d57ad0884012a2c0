"""world_node's source of events: tf, and each sensor's topics."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from rclpy.node import Node

from g2mot_ros.fusion.parameters import COMPRESSED
from g2mot_ros.fusion.pipeline import WorldPipeline
from g2mot_ros.messages.answers import CODECS
from g2mot_ros.messages.detections_3d import VISION_MSGS_3D
from g2mot_ros.messages.images import decode_compressed_image
from g2mot_ros.node.bridge import decode_raw_image
from g2mot_ros.node.health import InputState
from g2mot_ros.node.live_input import LiveInput
from g2mot_ros.node.preparation import Preparation
from g2mot_ros.node.qos import Endpoint
from g2mot_ros.node.subscriptions import CALIBRATION, COMPRESSED_IMAGE, RAW_IMAGE, TF_MESSAGE, Subscriptions, loss
from g2mot_ros.node.topic_input import TopicInput, message_class
from g2mot_ros.sync.events import CAMERA_INFO, DEPTH, DETECTIONS, IMAGE, TF, TF_STATIC, Event, decoded
from g2mot_ros.sync.problems import Problem


class WorldInputs(Subscriptions):
    """Loads all that it needs at once, and raises if it cannot."""

    def __init__(
        self, node: Node, endpoints: Mapping[str, Endpoint], pipeline: WorldPipeline, wants_live: Callable[[], bool]
    ) -> None:
        self._node, self._endpoints, self._pipeline = node, endpoints, pipeline
        parameters, images = pipeline.parameters, pipeline.uses_images
        self.tf = [TopicInput(node, name, [TF_MESSAGE], endpoints[name], lambda: True) for name in (TF_STATIC, TF)]
        self.sensors = {name: self._topics_of(name) for name in parameters.sensors}
        super().__init__([*self.tf, *(each for topics in self.sensors.values() for each in topics.values())])
        message_class(TF_MESSAGE)
        preparation = Preparation(partial(pipeline.warm_up, images=images), "world", parameters)
        preparation.run()
        self.live = LiveInput(node, parameters.driver.live_rate_hz, preparation, None, wants_live)

    def is_camera(self, sensor: str) -> bool:
        return self.sensors[sensor][DETECTIONS].offered_type != VISION_MSGS_3D

    def states_of(self, sensor: str) -> dict[str, InputState]:
        """By channel, of those that it is read from."""
        topics, is_camera = self.sensors[sensor], self.is_camera(sensor)
        return {name: x.state for name, x in topics.items() if name == DETECTIONS or (is_camera and x.subscription)}

    def survey(self) -> bool:
        self._survey_types()
        return super().survey()

    def apply(self) -> None:
        self._survey_types()
        super().apply()

    def events(self) -> Iterator[Event]:
        for each, message, now_s, lost in self._taken():
            if each.channel == DETECTIONS:
                yield from self._announcements(now_s)
            if lost:
                self._pipeline.sensors[each.sensor].note(Problem.LOST_DETECTIONS, loss(lost), lost)
            decode = decode_compressed_image if each.type_name == COMPRESSED_IMAGE else decode_raw_image
            yield Event(each.channel, decoded(each.channel, message, decode, each.type_name), now_s, sensor=each.sensor)
        yield from self.live.ticks(time.monotonic())

    def _survey_types(self) -> None:
        """Before the other topics, which only a camera wants."""
        for topics in self.sensors.values():
            topics[DETECTIONS].survey()

    def _topics_of(self, sensor: str) -> dict[str, TopicInput]:
        """Until it has a publisher, a sensor is taken for a camera if it was given a camera's topic."""
        given, is_camera = self._pipeline.parameters.sensors[sensor], partial(self.is_camera, sensor)
        kinds = (
            [*CODECS, VISION_MSGS_3D] if given.camera_info or given.image or given.depth else [VISION_MSGS_3D, *CODECS]
        )
        image = COMPRESSED_IMAGE if given.image.endswith(COMPRESSED) else RAW_IMAGE
        plan: dict[str, tuple[list[str], Callable[[], bool]]] = {
            CAMERA_INFO: ([CALIBRATION], lambda: is_camera() or not self.sensors[sensor][DETECTIONS].publishers),
            DEPTH: ([RAW_IMAGE], is_camera),
            IMAGE: ([image], lambda: is_camera() and self._pipeline.uses_images),
            DETECTIONS: (kinds, lambda: True),
        }
        return {
            channel: TopicInput(self._node, channel, type_names, endpoint, wanted, sensor=sensor)
            for channel, (type_names, wanted) in plan.items()
            if (endpoint := self._endpoints.get(f"{sensor}/{channel}"))
        }
