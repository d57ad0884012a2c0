"""The one form of the node's inputs: a topic that is subscribed to while it is wanted, and read as one channel."""

import importlib
import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from g2mot_ros.core.driver_settings import QosOverride
from g2mot_ros.messages.detections_3d import VISION_MSGS_3D
from g2mot_ros.messages.yolo import FIELDS as YOLO_FIELDS
from g2mot_ros.messages.yolo import YOLO_MSGS
from g2mot_ros.node.health import InputState
from g2mot_ros.node.qos import Endpoint
from g2mot_ros.node.rclpy_private import NotExecuted, take_serialised
from g2mot_ros.sync.events import DETECTIONS


def message_class(type_name: str) -> Any:
    """Imported on demand, since a robot need not have the packages of inputs that it does not use."""
    package, _, name = type_name.rpartition("/")
    return getattr(importlib.import_module(package.replace("/", ".")), name)


def check_layout(type_name: str) -> None:
    """Raises ImportError or ValueError unless the installed type is the one that our codec reads."""
    message_class(type_name)
    if type_name == YOLO_MSGS:
        fields = list(message_class("yolo_msgs/msg/Detection").get_fields_and_field_types())
        if fields != YOLO_FIELDS:
            raise ValueError(f"its Detection has the fields {', '.join(fields)}")


class TopicInput:
    """Its reliability follows its publishers', since either fixed choice loses data.

    Reliable hears no best-effort publisher, and best effort drops large images. `survey` may run beside the input
    thread, and `apply` and `close` only while that is paused.
    """

    def __init__(
        self,
        node: Node,
        channel: str,
        type_names: Sequence[str],
        endpoint: Endpoint,
        wanted: Callable[[], bool],
        latched: bool = False,
        sensor: str = "",
    ) -> None:
        """It takes whichever of `type_names` is published.

        With `latched`, it also asks for the last message that was sent before, where publishers keep that.
        """
        self.channel, self.topic, self.sensor = channel, endpoint.topic, sensor
        self.subscription: Any = None
        self.publishers = self.received = self.lost = 0
        self.type_name = self.offered_type = type_names[0]  # that is subscribed to, and that the last survey found
        self._node, self._type_names, self._endpoint = node, type_names, endpoint
        self._wanted, self._latched = wanted, latched and endpoint.override == QosOverride()
        self._profile: QoSProfile | None = None  # what the last survey called for
        self._fault, self._heard_s = "", 0.0
        self._sources: list[bytes] = []
        self._sequence: int | None = None
        self._announced = False

    @property
    def is_offered(self) -> bool:
        """Whether anyone publishes the topic now, of any type."""
        return bool(self._node.count_publishers(self.topic))

    @property
    def depth(self) -> int:
        return int(self.subscription.qos_profile.depth)

    @property
    def state(self) -> InputState:
        if not (subscription := self.subscription):
            return InputState(self.topic, int(self._node.count_publishers(self.topic)), "none", "", 0, None)
        reliability = subscription.qos_profile.reliability.name.lower()
        return InputState(self.topic, self.publishers, reliability, self._fault, self.received, self._heard_s)

    def survey(self) -> bool:
        """Whether `apply` has something to do."""
        self._profile = self._matching_profile() if self._wanted() else None
        return self._is_outdated()

    def apply(self) -> None:
        if not self._is_outdated():
            return
        if self.subscription and self._profile:
            self._node.destroy_subscription(self.subscription)
            change = (
                self._profile.reliability.name.lower() if self.offered_type == self.type_name else self.offered_type
            )
            self._node.get_logger().info(f"{self.topic} is now {change}, to match its publishers")
        else:
            self.close()
        if self._profile:
            self.type_name = self.offered_type
            kind, group = message_class(self.type_name), NotExecuted()
            self.subscription = self._node.create_subscription(
                kind, self._endpoint.name, lambda _: None, self._profile, callback_group=group, raw=True
            )

    def close(self) -> None:
        if self.subscription:
            self._node.destroy_subscription(self.subscription)
        self.subscription, self._sequence, self._announced = None, None, False
        self.received, self._heard_s = 0, time.monotonic()

    def has_appeared(self) -> bool:
        """True once for each time that the topic gains a publisher."""
        if self._announced or not (self.subscription and self.is_offered):
            return False
        self._announced = True
        return True

    def take(self) -> bytes | None:
        """The next message, if one has come. Gaps in a lone publisher's numbering add to `lost`."""
        if (taken := take_serialised(self.subscription)) is None:
            return None
        previous, (message, self._sequence) = self._sequence, taken
        if previous and taken[1] and self.publishers == 1:
            self.lost += max(taken[1] - previous - 1, 0)
        self.received, self._heard_s = self.received + 1, time.monotonic()
        return message

    def _is_outdated(self) -> bool:
        if not (self.subscription and self._profile):
            return bool(self.subscription or self._profile)
        same_qos = self._profile.reliability == self.subscription.qos_profile.reliability
        return not same_qos or self.offered_type != self.type_name

    def _choose_type(self, published: set[str]) -> str:
        """Change to a type that is published, unless the present one is. Returns why any other is not read."""
        readable = [name for name in self._type_names if name in published]
        if self.channel == DETECTIONS and not readable and VISION_MSGS_3D in published:
            return "which is for world_node; this node takes 2D detections"
        if self.offered_type in published or not readable:
            return f"not {' or '.join([self.offered_type] if readable else self._type_names)}"
        try:
            check_layout(readable[0])
        except (ImportError, ValueError) as error:
            return f"which cannot be read here: {error}; source the workspace that has it"
        self.offered_type = readable[0]
        return f"not {readable[0]}"

    def _matching_profile(self) -> QoSProfile:
        """Reliable unless a publisher is not. It also finds out why any publisher could not be heard."""
        found = self._node.get_publishers_info_by_topic(self._endpoint.name)
        unusable = self._choose_type({info.topic_type for info in found})
        offers = [info.qos_profile for info in found if info.topic_type == self.offered_type]
        best_effort = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
        profile, fault = self._endpoint.profile(best_effort=best_effort), ""
        if self._latched and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            profile.durability = DurabilityPolicy.TRANSIENT_LOCAL
        if others := sorted({info.topic_type for info in found} - {self.offered_type}):
            fault = f"Wrong type: {self.topic} carries {', '.join(others)}, {unusable}"
        elif best_effort and profile.reliability == ReliabilityPolicy.RELIABLE:
            fault = f"Incompatible QoS: {self.topic} is published best_effort, and qos_overrides asks for reliable"
        elif profile.durability != DurabilityPolicy.VOLATILE and any(
            x.durability != profile.durability for x in offers
        ):
            fault = f"Incompatible QoS: {self.topic} is published volatile, and is read transient_local"
        if fault and fault != self._fault:
            self._node.get_logger().error(fault)
        sources = [bytes(info.endpoint_gid) for info in found]
        if sources != self._sources:
            self._sources, self._sequence = sources, None
        if self.publishers and not offers:
            self._announced = False
        self.publishers, self._fault = len(offers), fault
        return profile
