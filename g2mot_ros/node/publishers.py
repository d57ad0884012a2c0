"""A node's publishers, which take serialised messages."""

from collections.abc import Mapping
from typing import Any

from rclpy.node import Node

from g2mot_ros.node.qos import Endpoint
from g2mot_ros.node.topic_input import message_class


class Publishers:
    """By the node's own names for their topics."""

    def __init__(self, node: Node, endpoints: Mapping[str, Endpoint], type_names: Mapping[str, str]) -> None:
        self._node, self._endpoints = node, endpoints
        self.type_names: dict[str, str] = {}
        self._publishers: dict[str, Any] = {}
        for name, type_name in type_names.items():
            self.advertise(name, type_name)

    def advertise(self, name: str, type_name: str | None) -> None:
        """As this type from now on, or with None no longer. Between frames."""
        if type_name == self.type_names.get(name):
            return
        if self.type_names.pop(name, None):
            self._node.destroy_publisher(self._publishers.pop(name))
        if type_name:
            endpoint, kind = self._endpoints[name], message_class(type_name)
            self._publishers[name] = self._node.create_publisher(kind, endpoint.name, endpoint.profile())
            self.type_names[name] = type_name

    def is_heard(self, name: str) -> bool:
        return name in self._publishers and bool(self._publishers[name].get_subscription_count())

    def publish(self, name: str, message: bytes) -> None:
        self._publishers[name].publish(message)

    def destroy(self) -> None:
        for name in list(self._publishers):
            self.advertise(name, None)
