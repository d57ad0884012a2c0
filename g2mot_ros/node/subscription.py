"""A subscription to serialised messages whose reliability follows that of its publishers."""

import time
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from g2mot_ros.node.health import InputState
from g2mot_ros.node.qos import Endpoint


class _LeftToThePump(ReentrantCallbackGroup):  # type: ignore[misc]
    """Keeps the executor away from a subscription."""

    def can_execute(self, entity: object) -> bool:
        return False


class MatchingSubscription:
    """Either fixed choice loses data: reliable hears no best-effort publisher, and best effort drops large images."""

    def __init__(self, node: Node, kind: Any, endpoint: Endpoint) -> None:
        self.topic = endpoint.topic
        self.publishers = 0
        self.lost = 0
        self._node, self._kind, self._endpoint = node, kind, endpoint
        self._type_name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        self._fault = ""
        self._received, self._heard_s = 0, time.monotonic()
        self._sources: list[bytes] = []
        self._sequence: int | None = None
        self._wanted = endpoint.profile()
        self._subscription: Any = None
        self.survey()
        self.subscribe()

    @property
    def handle(self) -> Any:
        return self._subscription.handle

    @property
    def depth(self) -> int:
        return int(self._wanted.depth)

    @property
    def outdated(self) -> bool:
        """Whether the last survey calls for subscribing again."""
        return bool(self._wanted.reliability != self._subscription.qos_profile.reliability)

    @property
    def state(self) -> InputState:
        reliability = self._wanted.reliability.name.lower()
        return InputState(self.topic, self.publishers, reliability, self._fault, self._received, self._heard_s)

    def survey(self) -> None:
        """Want to be reliable unless a publisher is not, and find out why any publisher could not be heard."""
        found = self._node.get_publishers_info_by_topic(self.topic)
        offers = [info.qos_profile for info in found if info.topic_type == self._type_name]
        best_effort = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
        self._wanted = wanted = self._endpoint.profile(best_effort=best_effort)
        fault = ""
        if others := sorted({info.topic_type for info in found} - {self._type_name}):
            fault = f"Wrong type: {self.topic} carries {', '.join(others)}, not {self._type_name}"
        elif best_effort and wanted.reliability == ReliabilityPolicy.RELIABLE:
            fault = f"Incompatible QoS: {self.topic} is published best_effort, and qos_overrides asks for reliable"
        elif wanted.durability != DurabilityPolicy.VOLATILE and any(x.durability != wanted.durability for x in offers):
            fault = f"Incompatible QoS: {self.topic} is published volatile, and is read transient_local"
        if fault and fault != self._fault:
            self._node.get_logger().error(fault)
        sources = [bytes(info.endpoint_gid) for info in found]
        if sources != self._sources:
            self._sources, self._sequence = sources, None
        self.publishers, self._fault = len(offers), fault

    def subscribe(self) -> None:
        if self._subscription:
            self.destroy()
            self._node.get_logger().info(f"{self.topic} is now {self.state.reliability}, to match its publishers")
        self._subscription = self._node.create_subscription(
            self._kind, self.topic, lambda _: None, self._wanted, callback_group=_LeftToThePump(), raw=True
        )

    def take(self) -> bytes | None:
        """The next message, if one has come. Gaps in a lone publisher's numbering add to `lost`."""
        taken = self._subscription.handle.take_message(self._kind, True)
        if taken is None:
            return None
        message: bytes = taken[0]
        previous, self._sequence = self._sequence, (number := taken[1].get("publication_sequence_number"))
        if previous and number and self.publishers == 1:
            self.lost += max(number - previous - 1, 0)
        self._received, self._heard_s = self._received + 1, time.monotonic()
        return message

    def destroy(self) -> None:
        self._node.destroy_subscription(self._subscription)
