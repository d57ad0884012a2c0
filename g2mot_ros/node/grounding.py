"""What a query adds to the node: its own detector, the names of another's classes, and their diagnostics."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy

from g2mot_ros.core.config import AUTO_DETECTOR, DEFAULT_DETECTOR
from g2mot_ros.core.protocols import Detector
from g2mot_ros.grounding.tracker import GroundedTracker
from g2mot_ros.inference.background import in_background
from g2mot_ros.node.detector_thread import DetectorThread
from g2mot_ros.node.health import InputState, Level, Status
from g2mot_ros.node.qos import Endpoint, is_remapped
from g2mot_ros.node.settings import QosOverride
from g2mot_ros.node.subscription import MatchingSubscription
from g2mot_ros.stream.label_info import LABEL_INFO
from g2mot_ros.stream.tracking import Stream

DISCOVERY_S = 3.0  # a detector that is running has been seen by then


class GroundingInputs:
    """A detector that was named loads now. With `auto`, one loads only once it is plain that no other is coming."""

    def __init__(self, node: Node, endpoints: Mapping[str, Endpoint], stream: Stream, wake: Callable[[], None]) -> None:
        self.detector: DetectorThread | None = None
        self.label_info: MatchingSubscription | None = None
        self._node, self._endpoints, self._stream, self._wake = node, endpoints, stream, wake
        grounding = self._tracker.grounding
        self._questions, self._choice = self._tracker.questions, grounding.detector
        self.is_only_source = grounding.must_detect
        self._name = DEFAULT_DETECTOR if self._choice.name == AUTO_DETECTOR else self._choice.name
        self._may_stand_in = self._choice.name == AUTO_DETECTOR and not is_remapped(node, "detections")
        self._loading: Future[Detector] | None = None
        self._stopped: DetectorThread | None = None
        self._since_s = time.monotonic()
        self._logged: set[str] = set()
        if self.is_only_source:
            node.get_logger().info(f"Loading the {self._name} detector; its first use downloads it")
            self._tracker.load_detector()

    @property
    def _tracker(self) -> GroundedTracker:
        assert isinstance(self._stream.tracker, GroundedTracker)
        return self._stream.tracker

    def survey(self, detections: MatchingSubscription | None) -> bool:
        """Start loading the detector if it is time to. True if `attach` has something to do."""
        self._may_stand_in &= not (detections and detections.publishers)
        if self._stands_in() and not self._loading and self._node.count_publishers(self._endpoints["image"].topic):
            self._loading = in_background(self._choice.create)
        return self._wants_thread() != bool(self.detector) or self._wants_label_info()

    def attach(self) -> None:
        """Between frames."""
        if self._wants_thread() and not self.detector:
            if self._loading:
                self._questions.use(self._loading.result())
            self._stream.forget_camera()
            self.detector = DetectorThread(self._stream.detect, self._wake, self._stopped)
        elif not self._wants_thread():
            self._stop_detector()
        if self._wants_label_info():
            self.label_info = self._subscribe_to_label_info()

    def retry(self) -> None:
        """Let a detector that failed to load be tried again: the network may be back."""
        if self._loading and self._loading.done() and self._loading.exception():
            self._loading = None

    def start(self) -> None:
        self._since_s = time.monotonic()
        self.retry()
        self.attach()

    def stop(self) -> None:
        """Once the subscriptions have been destroyed."""
        self._stop_detector()
        self.label_info = None

    def as_input(self, camera: InputState) -> InputState | None:
        """The running detector, in the terms of the subscription that it replaces."""
        return camera._replace(received=self.detector.finished) if self.detector else None

    def report(self) -> list[Status]:
        """Empty with neither a query nor a detector. What is new in it is also logged."""
        tracker, questions, detector = self._tracker, self._questions, self.detector
        if not (questions.current or detector):
            return []
        findings = [(Level.WARN, text) for text in tracker.complaints] + [(Level.OK, text) for text in tracker.choices]
        if self._stands_in() and not detector:
            findings = [self._standing_by()]
        for level, text in findings:
            if text not in self._logged:
                _log(self._node, level, text)
        self._logged = {text for _, text in findings}
        values = {
            "queries": len(questions.current),
            "detector": self._name if detector else "none",
            "provider": getattr(questions.detector, "provider", "") or "none",
            "images_skipped": detector.skipped if detector else 0,
        }
        level = max((level for level, _ in findings), default=Level.OK)
        return [Status("query", level, ". ".join(text for _, text in findings) or "No query: tracking all", values)]

    def _standing_by(self) -> tuple[Level, str]:
        why = f"Nothing publishes {self._endpoints['detections'].topic}"
        if not self._loading:
            return (
                Level.WARN,
                f"{why}, and the {self._name} detector needs a camera on {self._endpoints['image'].topic}",
            )
        if self._loading.done() and (error := self._loading.exception()):
            return Level.ERROR, f"{why}, and the {self._name} detector cannot be loaded: {error}"
        return Level.WARN, f"{why}, so the {self._name} detector is loading; its first use downloads it"

    def _stands_in(self) -> bool:
        return self._may_stand_in and bool(self._questions.current) and time.monotonic() - self._since_s > DISCOVERY_S

    def _wants_thread(self) -> bool:
        loading = self._loading
        return self.is_only_source or bool(loading and loading.done() and not loading.exception() and self._stands_in())

    def _stop_detector(self) -> None:
        if self.detector:
            self.detector.stop()
            self.detector, self._stopped = None, self.detector
            if not self.is_only_source:
                self._questions.use(None)

    def _wants_label_info(self) -> bool:
        if self.label_info or self.is_only_source or not self._questions.current:
            return False
        return bool(self._node.count_publishers(self._endpoints[LABEL_INFO].topic))

    def _subscribe_to_label_info(self) -> MatchingSubscription:
        """A publisher usually sends it once, and keeps it for those who ask for that."""
        from vision_msgs.msg import LabelInfo

        endpoint = self._endpoints[LABEL_INFO]
        offers = self._node.get_publishers_info_by_topic(endpoint.topic)
        if endpoint.override == QosOverride() and all(
            offer.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers
        ):
            endpoint = endpoint._replace(override=QosOverride(durability="transient_local"))
        return MatchingSubscription(self._node, LabelInfo, endpoint)


def _log(node: Node, level: Level, text: str) -> None:
    """rclpy allows each line of code one severity."""
    if level == Level.ERROR:
        node.get_logger().error(text)
    elif level == Level.WARN:
        node.get_logger().warning(text)
    else:
        node.get_logger().info(text)
