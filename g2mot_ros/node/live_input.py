"""When the node asks for live tracks: while someone listens, for each camera frame or else at a steady rate."""

import math
from collections.abc import Callable, Iterator

from rclpy.node import Node

from g2mot_ros.node.health import SILENT_S, LiveState
from g2mot_ros.node.preparation import Preparation
from g2mot_ros.node.topic_input import TopicInput
from g2mot_ros.sync.events import LIVE, TICK, Event, LazyImage, LiveRequest


class LiveInput:
    def __init__(
        self,
        node: Node,
        rate_hz: float,
        preparation: Preparation,
        camera: TopicInput | None,
        has_subscriber: Callable[[], bool],
    ) -> None:
        self._node, self._camera, self._has_subscriber = node, camera, has_subscriber
        self._period_s, self.preparation = 1 / rate_hz, preparation
        self._tick_at_s: float | None = None  # while it ticks
        self._frame_at_s = -math.inf  # the camera's latest
        self._awaited_since_s = math.inf  # a camera's silence counts only from when someone listens

    @property
    def deadline_s(self) -> float | None:
        return self._tick_at_s

    @property
    def state(self) -> LiveState:
        ready, fault, ticking = self.preparation.done, self.preparation.fault, self._tick_at_s is not None
        return LiveState(self._has_subscriber(), ready, fault, ticking, self._camera is not None)

    def survey(self, now_s: float) -> bool:
        """Start loading if someone has come to listen. True if `apply` has something to do."""
        if self._has_subscriber():
            self.preparation.start()
        self._awaited_since_s = min(self._awaited_since_s, now_s) if self._is_wanted() else math.inf
        return self._should_tick(now_s) != (self._tick_at_s is not None)

    def apply(self, now_s: float) -> None:
        """Between frames."""
        self._tick_at_s = (self._tick_at_s or now_s) if self._should_tick(now_s) else None

    def close(self) -> None:
        self._tick_at_s, self._awaited_since_s = None, math.inf

    def for_image(self, event: Event) -> Iterator[Event]:
        if isinstance(picture := event.value, LazyImage):
            self._frame_at_s, self._tick_at_s = event.arrival_s, None
            if self._is_wanted():
                yield Event(LIVE, LiveRequest(picture.header, picture), event.arrival_s)

    def ticks(self, now_s: float) -> Iterator[Event]:
        """One, if it is due. Those that were missed are not made up for."""
        if self._tick_at_s is not None and now_s >= self._tick_at_s:
            self._tick_at_s += self._period_s * (1 + (now_s - self._tick_at_s) // self._period_s)
            yield Event(LIVE, TICK, now_s, received_ns=self._node.get_clock().now().nanoseconds)

    def _is_wanted(self) -> bool:
        return self.preparation.done and self._has_subscriber()

    def _should_tick(self, now_s: float) -> bool:
        silent_s = now_s - max(self._frame_at_s, self._awaited_since_s)
        return self._is_wanted() and (not (self._camera and self._camera.is_offered) or silent_s > SILENT_S)
