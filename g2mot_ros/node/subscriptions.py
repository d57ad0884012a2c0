"""Reads a node's topics in turn, as events."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from g2mot_ros.node.live_input import LiveInput
from g2mot_ros.node.topic_input import TopicInput
from g2mot_ros.sync.events import CAMERA_INFO, DEPTH, DETECTIONS, EXPECTED, IMAGE, Event

TF_MESSAGE, CALIBRATION = "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/CameraInfo"
RAW_IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
AWAITED = (DEPTH, CAMERA_INFO, IMAGE)  # frames wait for these once they have a publisher


class Subscriptions(ABC):
    """`survey` may run beside the input thread, and `apply` and `close` only while that is paused."""

    live: LiveInput

    def __init__(self, topics: Iterable[TopicInput]) -> None:
        """In the order that they are read: a frame's other channels before its detections."""
        self._all = list(topics)
        self.subscribed: list[TopicInput] = []
        self._announceable: list[TopicInput] = []

    @abstractmethod
    def events(self) -> Iterator[Event]:
        """What has come."""

    def survey(self) -> bool:
        """True if `apply` has something to do."""
        return any([self.live.survey(time.monotonic()), *(each.survey() for each in self._all)])

    def apply(self) -> None:
        self.live.apply(time.monotonic())
        for each in self._all:
            each.survey()
            each.apply()
        self.subscribed = [each for each in self._all if each.subscription]
        self._announceable = [each for each in self.subscribed if each.channel in AWAITED]

    def close(self) -> None:
        for each in self._all:
            each.close()
        self.subscribed, self._announceable = [], []
        self.live.close()

    def cancel_loading(self) -> None:
        self.live.preparation.cancel()

    def _taken(self) -> Iterator[tuple[TopicInput, bytes, float, int]]:
        """From each topic in turn so that pairs stay together, and no more than a queue holds.

        With each message comes its time, and how many detections were lost just before it.
        """
        pending = self.subscribed
        for _ in range(max((each.depth for each in pending), default=0)):
            taking, pending = pending, []
            for each in taking:
                now_s, lost = time.monotonic(), each.lost
                if (message := each.take()) is not None:
                    pending.append(each)
                    yield each, message, now_s, each.lost - lost if each.channel == DETECTIONS else 0
            if not pending:
                break

    def _announcements(self, now_s: float) -> list[Event]:
        """With each frame and not by the timer, so that a camera that came up with the detector counts at once."""
        return [Event(x.channel, EXPECTED, now_s, sensor=x.sensor) for x in self._announceable if x.has_appeared()]


def loss(count: int) -> str:
    return f"{count} in a row, to a full queue or a best-effort link; see node.queue_depth"
