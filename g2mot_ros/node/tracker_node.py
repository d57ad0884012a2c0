"""The lifecycle node: carries serialised messages between ROS topics and a `Stream`."""

import math
import time
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from g2mot_ros.core.tracker import Tracker
from g2mot_ros.node.bridge import image_converter
from g2mot_ros.node.parameters import declare_parameters
from g2mot_ros.node.subscription import MatchingSubscription
from g2mot_ros.stream.images import Decoder, decode_compressed_image, decode_image
from g2mot_ros.stream.tracking import Answer, Problem, Stream

FOLLOW_PERIOD_S = 0.25
WAIT_PERIOD_S = 0.02
WARNING_PERIOD_S = 5.0


class TrackerNode(LifecycleNode):  # type: ignore[misc]
    """Configuring builds the tracker. It listens only while active. Raises ValueError for a bad parameter."""

    _stream: Stream

    def __init__(self) -> None:
        super().__init__("g2mot", automatically_declare_parameters_from_overrides=True)
        self.config = declare_parameters(self)
        self._tracks: Any = None
        self._detections: MatchingSubscription | None = None
        self._camera: MatchingSubscription | None = None
        self._warned_at: dict[Problem, float] = {}
        # Steady time, because simulated time stands still while a bag is paused or there is no /clock.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(FOLLOW_PERIOD_S, self._follow_publishers, clock=steady)
        self._wait_timer = self.create_timer(WAIT_PERIOD_S, self._on_wait_timer, clock=steady)
        self._wait_timer.cancel()

    def start(self) -> bool:
        """Configure and activate. Returns whether both succeeded."""
        success = TransitionCallbackReturn.SUCCESS
        return bool(self.trigger_configure() == success and self.trigger_activate() == success)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.get_logger().info(f"Preparing the {self.config.driver.preset} preset; a first run compiles for a while")
        try:
            tracker = Tracker(self.config.tracker)
            self._stream = Stream(
                tracker,
                self.config.stream,
                id_prefix=self.config.driver.id_prefix,
                decode=self._image_decoder() if tracker.uses_images else decode_image,
                on_problem=self._warn,
            )
            self._stream.warm_up()
            self._tracks = self.create_publisher(Detection2DArray, "tracks", self.config.topics.queue_depth)
        except Exception as error:  # rclpy would fail the transition without a word of why
            self.get_logger().error(f"Cannot configure: {error!r}")
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        subscribe = partial(MatchingSubscription, self, depth=self.config.topics.queue_depth)
        if self._stream.tracker.uses_images and self.config.driver.image_transport == "compressed":
            topic = self.resolve_topic_name("image") + "/compressed"
            self._camera = subscribe(CompressedImage, topic, callback=self._on_image)
        elif self._stream.tracker.uses_images:
            self._camera = subscribe(Image, "image", callback=self._on_image)
        self._detections = subscribe(Detection2DArray, "detections", callback=self._on_detections)
        images = f"with images from {self._camera.topic}" if self._camera else "on boxes alone"
        self.get_logger().info(f"Tracking {self._detections.topic} to {self._tracks.topic_name}, {images}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._detections:
            self._detections.destroy()
            self._publish(self._stream.flush())
        if self._camera:
            self._camera.destroy()
        self._detections = self._camera = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._tracks:
            self.destroy_publisher(self._tracks)
            self._tracks = None
            del self._stream
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _image_decoder(self) -> Decoder:
        if self.config.driver.image_transport == "compressed":
            return decode_compressed_image
        name, convert = image_converter()
        self.get_logger().info(f"Converting images with {name}")
        return partial(decode_image, convert=convert)

    def _on_detections(self, message: bytes) -> None:
        if self._camera and not self._camera.has_publisher:
            self._follow_camera(self._camera)  # a camera that came up with the detector counts from the first frame
        self._publish(self._stream.add_detections(message, time.monotonic()))

    def _on_image(self, message: bytes) -> None:
        self._publish(self._stream.add_image(message, time.monotonic()))

    def _on_wait_timer(self) -> None:
        if self._detections:
            self._publish(self._stream.tick(time.monotonic()))

    def _publish(self, answers: list[Answer]) -> None:
        for answer in answers:
            self._tracks.publish(answer.message)
        if not self._stream.waiting:
            self._wait_timer.cancel()
        elif self._wait_timer.is_canceled():
            self._wait_timer.reset()

    def _follow_publishers(self) -> None:
        if self._detections:
            self._detections.follow_publishers()
        if self._camera:
            self._follow_camera(self._camera)

    def _follow_camera(self, camera: MatchingSubscription) -> None:
        had_publisher = camera.has_publisher
        camera.follow_publishers()
        if camera.has_publisher and not had_publisher:
            self._stream.expect_images(time.monotonic())

    def _warn(self, problem: Problem, detail: str) -> None:
        """Throttled for each problem: rclpy throttles by line of code, which would let one problem hide another."""
        now_s = time.monotonic()
        if now_s - self._warned_at.get(problem, -math.inf) >= WARNING_PERIOD_S:
            self._warned_at[problem] = now_s
            self.get_logger().warning(f"{problem.value}: {detail} ({self._stream.problems[problem]} so far)")
