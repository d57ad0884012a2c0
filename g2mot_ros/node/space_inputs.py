"""The subscriptions that 3D needs. Each exists only while it is of use, so a robot without them pays nothing."""

from collections.abc import Mapping
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from g2mot_ros.node.health import InputState
from g2mot_ros.node.preparation import Preparation
from g2mot_ros.node.qos import Endpoint, is_remapped
from g2mot_ros.node.subscription import MatchingSubscription
from g2mot_ros.stream.space.views import CAMERA_INFO, DEPTH, TF, TF_STATIC
from g2mot_ros.stream.tracking import Stream


class SpaceInputs:
    """Prepares 3D at once if it is known to be of use. Raises ImportError for a fixed frame without tf2_msgs."""

    def __init__(self, node: Node, endpoints: Mapping[str, Endpoint], stream: Stream, fixed_frame: str) -> None:
        self.subscriptions: dict[str, MatchingSubscription] = {}
        self._node, self._endpoints, self._stream = node, endpoints, stream
        self._kinds: dict[str, Any] = {}
        if fixed_frame:
            from tf2_msgs.msg import TFMessage

            self._kinds = {TF_STATIC: TFMessage, TF: TFMessage}
        self._kinds |= {CAMERA_INFO: CameraInfo, DEPTH: Image}
        self._depth_asked_for = is_remapped(node, DEPTH)
        self._unannounced: list[str] = []
        self.preparation = Preparation(stream.prepare_space, "space", stream.tracker.config)
        if self.wanted():
            self.preparation.run()

    @property
    def states(self) -> dict[str, InputState]:
        """Of the topics that have a publisher or should have one."""
        states = {name: each.state for name, each in self.subscriptions.items()}
        return {name: state for name, state in states.items() if state.publishers or state.fault or self._owed(name)}

    def wanted(self) -> list[str]:
        """The topics that it is time to subscribe to."""
        depth = self._depth_asked_for or self._node.count_publishers(self._endpoints[DEPTH].topic)
        if not (depth or self._stream.views.wanted):
            return []
        return [name for name in self._kinds if name not in self.subscriptions]

    def attach(self) -> None:
        for name in self.wanted():
            self.preparation.start()
            self.subscriptions[name] = MatchingSubscription(self._node, self._kinds[name], self._endpoints[name])
            self._unannounced += [name] if name in (DEPTH, CAMERA_INFO) else []

    def announce(self, now_s: float) -> None:
        """Tell the stream of publishers as they appear, so that the first frames wait for their first messages."""
        for name in self._unannounced[:]:
            if self._node.count_publishers(self._endpoints[name].topic):
                self._unannounced.remove(name)
                self._stream.views.expect(name, now_s)

    def deliver(self, subscription: MatchingSubscription, message: bytes, now_s: float) -> None:
        name = next(name for name, each in self.subscriptions.items() if each is subscription)
        self._stream.views.receive(name, message, now_s)

    def forget(self) -> None:
        """Once the subscriptions have been destroyed."""
        self.subscriptions, self._unannounced = {}, []

    def _owed(self, name: str) -> bool:
        return name == DEPTH and (self._depth_asked_for or self.subscriptions[name].state.received > 0)
