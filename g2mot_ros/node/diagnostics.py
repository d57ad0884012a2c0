"""Publishes statuses on /diagnostics."""

from collections.abc import Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from g2mot_ros.node.health import Status

DEPTH = 10


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._name = f"{node.get_namespace()}/{node.get_name()}".lstrip("/")  # one for each camera, on one topic
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)

    def publish(self, statuses: Iterable[Status]) -> None:
        message = DiagnosticArray(status=[self._describe(status) for status in statuses])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _describe(self, status: Status) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=bytes([status.level]),
            name=f"{self._name}: {status.part}",
            message=status.message.replace("\0", " "),
            hardware_id=self._name,
            values=[KeyValue(key=key, value=str(value)) for key, value in status.values.items()],
        )
