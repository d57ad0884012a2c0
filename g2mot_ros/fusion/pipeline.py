"""The way of several sensors' detections: each waits for what it needs, and then all take turns at one tracker."""

from collections.abc import Iterator

import numpy as np

from g2mot_ros.core.tracks import MAX_HORIZON_S
from g2mot_ros.fusion.clock import WorldClock
from g2mot_ros.fusion.parameters import WorldParameters
from g2mot_ros.fusion.result import WorldResult
from g2mot_ros.fusion.sensor import Sensor
from g2mot_ros.messages.cdr import NANOSECONDS, Header
from g2mot_ros.messages.detections_3d import Detections3D, decode_detections_3d
from g2mot_ros.pipeline import EMPTY_ARRAY, warm_up_codecs
from g2mot_ros.sync.events import LIVE, Event, Fault
from g2mot_ros.sync.frames import SyncedFrame
from g2mot_ros.sync.live_clock import LiveClock
from g2mot_ros.sync.problems import Problem, Problems, explained
from g2mot_ros.sync.stepping import Stepper
from g2mot_ros.sync.timeline import Moment
from g2mot_ros.sync.transforms import Transforms, rotations
from g2mot_ros.world.tracker import WorldTracker


class WorldPipeline(Stepper[WorldResult]):
    """Of the frames that are complete, the oldest goes first. A live driver must `warm_up` before any."""

    def __init__(self, parameters: WorldParameters) -> None:
        self.parameters, self.problems = parameters, Problems()
        self.tracker = WorldTracker(parameters.tracker)
        self._nothing = self.tracker.predict(0.0)
        self._late_s: float = parameters.tracker.flat()["world.max_late_s"]
        self._fixed_frame = parameters.driver.fixed_frame.lstrip("/")
        self._transforms, self._clock = Transforms(), WorldClock()
        self.sensors = {
            name: Sensor(name, parameters.stream, self._fixed_frame, self._transforms, self.problems)
            for name in parameters.sensors
        }
        self._live_clock: LiveClock | None = None
        self._tick: Event | None = None  # only the newest is worth an answer
        self._images_ready = False

    @property
    def deadline_s(self) -> float | None:
        if self._tick or any(sensor.next for sensor in self.sensors.values()):
            return 0.0
        deadlines = (sensor.sync.deadline_s for sensor in self.sensors.values())
        return min((each for each in deadlines if each is not None), default=None)

    @property
    def uses_images(self) -> bool:
        return self.tracker.uses_images and any(topics.image for topics in self.parameters.sensors.values())

    def warm_up(self, *, images: bool = True) -> None:
        """Compile the tracker and the codecs, and with `images` load what those need."""
        self.tracker.warm_up(images=images)
        self._images_ready |= images
        warm_up_codecs()
        rotations()
        (detections := decode_detections_3d(EMPTY_ARRAY)).boxes(np.eye(3))
        result = WorldResult(Event("", None, 0.0), detections.header, self._nothing, detections)
        for _, _, build in result.messages(""):
            build()

    def reconfigure(self, parameters: WorldParameters) -> None:
        """Apply what may change live, with tracks kept. Raises ValueError, and changes nothing, if it cannot."""
        if parameters.tracker != self.parameters.tracker:
            self.tracker.reconfigure(parameters.tracker)
            self.tracker.warm_up(images=self._images_ready)  # a switch may turn on code that no frame has needed yet
        self.parameters, self._late_s = parameters, parameters.tracker.flat()["world.max_late_s"]
        for sensor in self.sensors.values():
            sensor.sync.configure(parameters.stream)

    def reset(self, *, restart_ids: bool = False) -> None:
        self.tracker.reset(restart_ids=restart_ids)
        self._clock.reset()
        self._live_clock = None
        for sensor in self.sensors.values():
            sensor.sync.reset()

    def receive(self, event: Event) -> None:
        if event.sensor:
            self.sensors[event.sensor].receive(event)
        elif event.channel == LIVE:
            self._tick = event
        elif isinstance(event.value, Fault):
            self.problems.note(*event.value)
        else:
            self._add_transforms(event)

    def step(self, now_s: float) -> WorldResult | None:
        return next(self._drain(now_s), None)

    def _stop_waiting(self) -> None:
        for sensor in self.sensors.values():
            sensor.sync.stop_waiting()

    def _drain(self, now_s: float) -> Iterator[WorldResult]:
        while turn := self._take(now_s):
            if result := self._process(*turn):
                yield result
        tick, self._tick = self._tick, None
        if tick and (result := self._predict(tick)):
            yield result

    def _add_transforms(self, event: Event) -> None:
        self._transforms.add(event.value, self.parameters.stream.max_late_s)
        if event.value.fault:
            self.problems.note(Problem.BAD_TRANSFORM, event.value.fault)
        news = event._replace(value=event.value._replace(poses=[], fault=""))  # only that the buffer has changed
        for sensor in self.sensors.values():
            sensor.sync.add(news)

    def _take(self, now_s: float) -> tuple[Sensor, SyncedFrame] | None:
        for sensor in self.sensors.values():
            sensor.next = sensor.next or sensor.sync.take(now_s)
        ready = [(sensor, sensor.next) for sensor in self.sensors.values() if sensor.next]
        if turn := min(ready, key=lambda each: each[1].stamp_ns or 0, default=None):
            turn[0].next = None
        return turn

    def _process(self, sensor: Sensor, frame: SyncedFrame) -> WorldResult | None:
        clock, restarts, near_s = self._clock, self._clock.restarts, self.parameters.stream.max_late_s
        if (arguments := sensor.arguments(frame)) is None:
            return None
        if (stamp_ns := clock.place(arguments["sensor"], frame, near_s, self._late_s, sensor.note)) is None:
            return None
        if clock.restarts != restarts:
            self.tracker.reset()
        if all(each.gives_range is False for each in self.sensors.values()):
            sensor.note(Problem.NO_RANGE, "set stream.ground_plane, or give a camera depth")
        update = self.tracker.update_3d if isinstance(frame.detections, Detections3D) else self.tracker.update_2d
        try:
            tracks = update(stamp=clock.seconds(stamp_ns), **arguments)
        except Exception as error:  # a plugin may raise anything, and the next frame may be fine
            sensor.note(Problem.TRACKER_FAILED, explained(error))
            return None
        sensor.tracked += 1
        header = self._header(clock.newest_ns)
        self._live_clock = LiveClock(header, Moment(0, clock.seconds(clock.newest_ns)), clock.heard_s)
        return WorldResult(frame.event, header, tracks, frame.detections, stamp_ns, clock.restarts)

    def _predict(self, tick: Event) -> WorldResult | None:
        if not (clock := self._live_clock):
            return WorldResult(tick, self._header(tick.received_ns or 0), self._nothing)
        header, now = clock.place(tick)
        age_s = now - clock.moment.seconds
        if not -self.parameters.stream.max_late_s <= age_s <= MAX_HORIZON_S:
            self.problems.note(Problem.LIVE_ENDED, f"the latest detections are {age_s:.1f} s old")
            return WorldResult(tick, header, self._nothing)
        try:
            return WorldResult(tick, header, self.tracker.predict(max(now, self._clock.seconds(self._clock.newest_ns))))
        except Exception as error:  # the next tick may be fine
            self.problems.note(Problem.TRACKER_FAILED, explained(error))
            return None

    def _header(self, stamp_ns: int) -> Header:
        return Header(*divmod(stamp_ns, NANOSECONDS), self._fixed_frame)
