"""A subscription to serialised messages whose reliability follows that of its publishers."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy


class MatchingSubscription:
    """Either fixed choice loses data: reliable hears no best-effort publisher, and best effort drops large images."""

    def __init__(self, node: Node, kind: Any, topic: str, depth: int, callback: Callable[[bytes], None]) -> None:
        def subscribe(reliability: ReliabilityPolicy) -> Any:
            qos = QoSProfile(depth=depth, reliability=reliability)
            return node.create_subscription(kind, topic, callback, qos, raw=True)

        self.has_publisher = False
        self._node = node
        self._subscribe = subscribe
        self._subscription = subscribe(ReliabilityPolicy.RELIABLE)

    @property
    def topic(self) -> str:
        """The full name, after remapping."""
        return str(self._subscription.topic_name)

    def follow_publishers(self) -> None:
        """Be reliable if every publisher is, and best effort otherwise."""
        offers = [info.qos_profile.reliability for info in self._node.get_publishers_info_by_topic(self.topic)]
        self.has_publisher = bool(offers)
        best_effort = ReliabilityPolicy.BEST_EFFORT in offers
        wanted = ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE
        if offers and wanted != self._subscription.qos_profile.reliability:
            self.destroy()
            self._subscription = self._subscribe(wanted)
            self._node.get_logger().info(f"{self.topic} is now {wanted.name.lower()}, to match its publishers")

    def destroy(self) -> None:
        self._node.destroy_subscription(self._subscription)
