"""The subscription to the camera. A node that has none loads neither OpenCV nor the embedder's network."""

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from g2mot_ros.node.bridge import image_converter
from g2mot_ros.node.health import InputState
from g2mot_ros.node.preparation import Preparation
from g2mot_ros.node.qos import Endpoint, is_remapped
from g2mot_ros.node.subscription import MatchingSubscription
from g2mot_ros.stream.tracking import Stream


class CameraInput:
    """Prepares for images at once if they are known to be coming. Otherwise it subscribes once it is prepared."""

    def __init__(self, node: Node, endpoint: Endpoint, stream: Stream, *, compressed: bool, needed: bool) -> None:
        self.subscription: MatchingSubscription | None = None
        self.asked_for = needed or is_remapped(node, "image")
        self.preparation = Preparation(self._load, "tracker", stream.tracker.config)
        self._node, self._endpoint, self._stream, self._compressed = node, endpoint, stream, compressed
        self._wanted = self._present = self._announced = False
        if self.asked_for:
            self.preparation.run()
        elif stream.tracker.uses_images and self._publishers():
            self.preparation.attempt()

    @property
    def state(self) -> InputState | None:
        """None while images are of no use."""
        if self.subscription:
            return self.subscription.state
        if not self._wanted:
            return None
        fault = self.preparation.fault and f"Cannot use images: {self.preparation.fault}"
        return InputState(self._endpoint.topic, self._publishers(), "none", fault, 0, None)

    def survey(self, wanted: bool) -> bool:
        """Start preparing if a camera has appeared. True if `attach` has something to do."""
        present = bool(self.subscription and self.subscription.publishers)
        if self._present and not present:
            self._announced = False
        self._present = present
        if wanted and not self.preparation.begun and self._publishers():
            self.preparation.start()
        return wanted != self._wanted or (wanted and self.preparation.done) != bool(self.subscription)

    def attach(self, wanted: bool) -> None:
        """Between frames."""
        self._wanted = wanted
        self._stream.show_images(wanted)
        if wanted and self.preparation.done and not self.subscription:
            kind = CompressedImage if self._compressed else Image
            self.subscription, self._announced = MatchingSubscription(self._node, kind, self._endpoint), False
        elif self.subscription and not wanted:
            self.subscription.destroy()
            self.subscription = None

    def announce(self, now_s: float) -> None:
        """For each frame and not for the timer, so that a camera that came up with the detector counts at once."""
        if self.subscription and not self._announced and self._publishers():
            self._announced = True
            self._stream.expect_images(now_s)

    def forget(self) -> None:
        """Once the subscription has been destroyed."""
        self.subscription = None

    def _publishers(self) -> int:
        return int(self._node.count_publishers(self._endpoint.topic))

    def _load(self) -> None:
        self._stream.prepare_images()
        if not self._compressed:
            self._node.get_logger().info(f"Converting images with {image_converter()[0]}")
