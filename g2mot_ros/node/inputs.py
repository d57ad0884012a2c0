"""The node's source of events: which topics it wants when, and what must be loaded for them.

An input that is not wanted costs nothing, so a node with no camera loads neither OpenCV nor the embedder's network.
"""

import time
from collections.abc import Callable, Iterator, Mapping

from rclpy.node import Node

from g2mot_ros.messages.answers import CODECS
from g2mot_ros.messages.images import decode_compressed_image
from g2mot_ros.node.bridge import decode_raw_image, image_converter
from g2mot_ros.node.health import InputState
from g2mot_ros.node.live_input import LiveInput
from g2mot_ros.node.outputs import Outputs
from g2mot_ros.node.own_detector import OwnDetector
from g2mot_ros.node.preparation import Preparation
from g2mot_ros.node.qos import Endpoint, is_remapped
from g2mot_ros.node.subscriptions import CALIBRATION, COMPRESSED_IMAGE, RAW_IMAGE, TF_MESSAGE, Subscriptions, loss
from g2mot_ros.node.topic_input import TopicInput, message_class
from g2mot_ros.pipeline import Pipeline
from g2mot_ros.sync.events import CAMERA_INFO, DEPTH, DETECTIONS, IMAGE, LABEL_INFO, TF, TF_STATIC, Event, decoded
from g2mot_ros.sync.problems import Problem


class Inputs(Subscriptions):
    """Loads at once what is known to be needed, and raises if it cannot. The rest loads while frames go on."""

    def __init__(
        self,
        node: Node,
        endpoints: Mapping[str, Endpoint],
        pipeline: Pipeline,
        outputs: Outputs,
        wake: Callable[[], None],
    ) -> None:
        driver, config = pipeline.parameters.driver, pipeline.parameters.tracker
        self._node, self._pipeline, self._outputs = node, pipeline, outputs
        self._compressed, fixed = driver.image_transport == "compressed", bool(driver.fixed_frame)
        self._decode_pixels = decode_compressed_image if self._compressed else decode_raw_image
        plan: dict[str, tuple[list[str], Callable[[], bool]]] = {
            TF_STATIC: ([TF_MESSAGE], lambda: fixed),
            TF: ([TF_MESSAGE], lambda: fixed),
            CAMERA_INFO: ([CALIBRATION], self._wants_space),
            DEPTH: ([RAW_IMAGE], self._wants_space),
            LABEL_INFO: (["vision_msgs/msg/LabelInfo"], self._wants_label_info),
            IMAGE: ([COMPRESSED_IMAGE if self._compressed else RAW_IMAGE], self._can_take_images),
            DETECTIONS: (list(CODECS), lambda: not self.detector.is_only_source),
        }
        self.topics = {
            channel: TopicInput(node, channel, type_names, endpoints[channel], wanted, channel == LABEL_INFO)
            for channel, (type_names, wanted) in plan.items()
        }
        super().__init__(self.topics.values())
        self.detector = OwnDetector(node, pipeline, self.topics[DETECTIONS], self.topics[IMAGE], wake)
        live = Preparation(pipeline.prepare_live, "live", config)
        self.live = LiveInput(node, driver.live_rate_hz, live, self.topics[IMAGE], lambda: outputs.wants_live)
        self.camera_asked_for = self.detector.is_only_source or is_remapped(node, IMAGE)
        self._depth_asked_for = is_remapped(node, DEPTH)
        self._images = Preparation(self._load_images, "tracker", config)
        self.space = Preparation(pipeline.prepare_space, "space", config)
        Preparation(lambda: pipeline.warm_up(images=False), "tracker", config).run()
        if self.camera_asked_for:
            self._images.run()
        elif pipeline.uses_images and self.topics[IMAGE].is_offered:
            self._images.attempt()
        if fixed:
            message_class(TF_MESSAGE)
        if self._wants_space():
            self.space.run()
        if outputs.wants_live:
            self.live.preparation.attempt()

    @property
    def camera_state(self) -> InputState | None:
        """None while images are of no use."""
        fault, state = self._images.fault, self.topics[IMAGE].state
        if not (self.topics[IMAGE].subscription or self._wants_images()):
            return None
        return state._replace(fault=f"Cannot use images: {fault}") if fault else state

    @property
    def space_states(self) -> dict[str, InputState]:
        """Of the inputs of 3D that have a publisher or should have one."""
        states = {x.channel: x.state for x in self.subscribed if x.channel in (TF_STATIC, TF, CAMERA_INFO, DEPTH)}
        owed = [DEPTH] if DEPTH in states and (self._depth_asked_for or states[DEPTH].received) else []
        return {name: state for name, state in states.items() if state.publishers or state.fault or name in owed}

    def survey(self) -> bool:
        """Start loading for inputs that have appeared. True if `apply` has something to do."""
        if not self._images.begun and self._wants_images() and self.topics[IMAGE].is_offered:
            self._images.start()
        if self._wants_space():
            self.space.start()
        return any([self.detector.survey(), super().survey()])

    def apply(self) -> None:
        self.detector.apply()
        super().apply()
        if self.detector.thread:
            self._announceable = [each for each in self._announceable if each.channel != IMAGE]
        if self.topics[IMAGE] not in self._announceable:
            self._pipeline.sync.disconnect(IMAGE)

    def close(self) -> None:
        super().close()
        self.detector.stop()

    def cancel_loading(self) -> None:
        self._images.cancel()
        self.space.cancel()
        super().cancel_loading()

    def events(self) -> Iterator[Event]:
        thread = self.detector.thread
        for each, message, now_s, lost in self._taken():
            if each.channel == DETECTIONS:
                if thread:  # it has stood in for this publisher, and makes way at the next survey
                    continue
                yield from self._announcements(now_s)
            if lost:
                self._pipeline.problems.note(Problem.LOST_DETECTIONS, loss(lost), lost)
            event = Event(each.channel, decoded(each.channel, message, self._decode_pixels, each.type_name), now_s)
            if thread and each.channel == IMAGE:
                thread.offer(event)
            else:
                yield event
            if each.channel == IMAGE:
                yield from self.live.for_image(event)
        for event in thread.results() if thread else ():
            yield from self._announcements(time.monotonic())
            yield event
        yield from self.live.ticks(time.monotonic())

    def _wants_images(self) -> bool:
        outputs = self._outputs
        return self._pipeline.uses_images or outputs.watched or outputs.wants_live or bool(self.detector.thread)

    def _can_take_images(self) -> bool:
        return self._images.done and self._wants_images()

    def _wants_space(self) -> bool:
        asked = self.space.begun or self._depth_asked_for or self._pipeline.sync.wants_space
        return asked or self.topics[DEPTH].is_offered

    def _wants_label_info(self) -> bool:
        labels = self.topics[LABEL_INFO]
        asked = bool(self._pipeline.queries.current) and not self.detector.is_only_source
        return bool(labels.subscription) or (asked and labels.is_offered)

    def _load_images(self) -> None:
        self._pipeline.warm_up()
        if not self._compressed:
            self._node.get_logger().info(f"Converting images with {image_converter()[0]}")
