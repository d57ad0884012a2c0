"""Each topic's QoS, after the user's overrides."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from g2mot_ros.core.driver_settings import QOS, QosOverride
from g2mot_ros.parameters import Parameters
from g2mot_ros.sync.events import CAMERA_INFO, DEPTH, LABEL_INFO, LIVE, TF, TF_STATIC

DEBUG_IMAGE_DEPTH = 2
TF_DEPTH = 100  # as tf2's listener has it
SUBSCRIPTION, PUBLISHER = "subscription", "publisher"

Plan: TypeAlias = dict[str, tuple[str, str, int]]  # by the node's name for it: its role, its topic and its usual depth
TF_PLAN: Plan = {name: (SUBSCRIPTION, name, TF_DEPTH) for name in (TF, TF_STATIC)}


class Endpoint(NamedTuple):
    """One of the node's topics, by the name to give rclpy and by the full one that this is remapped to."""

    name: str
    topic: str
    depth: int
    override: QosOverride

    def profile(self, *, best_effort: bool = False) -> QoSProfile:
        """`best_effort` counts only where the user left the choice to the node."""
        reliability = self.override.reliability
        if reliability == "auto":
            reliability = "best_effort" if best_effort else "reliable"
        return QoSProfile(
            depth=self.override.depth or self.depth,
            reliability=ReliabilityPolicy[reliability.upper()],
            durability=DurabilityPolicy[self.override.durability.upper()],
        )


def tracker_endpoints(node: Node, config: Parameters) -> Mapping[str, Endpoint]:
    depth, compressed = config.topics.queue_depth, config.driver.image_transport == "compressed"
    image = f"{node.resolve_topic_name('image')}/compressed" if compressed else "image"
    plan = {
        "detections": (SUBSCRIPTION, "detections", depth),
        "image": (SUBSCRIPTION, image, config.topics.image_queue_depth),
        DEPTH: (SUBSCRIPTION, DEPTH, config.topics.image_queue_depth),
        CAMERA_INFO: (SUBSCRIPTION, _camera_info(node), 1),
        **TF_PLAN,
        LABEL_INFO: (SUBSCRIPTION, LABEL_INFO, 1),
        "tracks": (PUBLISHER, "tracks", depth),
        "tracks/state": (PUBLISHER, beside(node, "tracks/state"), depth),
        "tracks/image": (PUBLISHER, beside(node, "tracks/image"), DEBUG_IMAGE_DEPTH),
        "tracks/markers": (PUBLISHER, beside(node, "tracks/markers"), depth),
        "tracks_3d": (PUBLISHER, beside(node, "tracks_3d"), depth),
        "tracks/target": (PUBLISHER, beside(node, "tracks/target"), depth),
        "tracks_3d/target": (PUBLISHER, beside(node, "tracks_3d/target"), depth),
        LIVE: (PUBLISHER, beside(node, LIVE), depth),
        "tracks_3d/live": (PUBLISHER, beside(node, "tracks_3d/live"), depth),
    }
    return resolve_endpoints(node, plan, config.qos)


def resolve_endpoints(node: Node, plan: Plan, qos: Mapping[str, QosOverride]) -> Mapping[str, Endpoint]:
    """By the node's own names for them. An override may use that name or, as ROS has it, the full one."""
    unused, found = dict(qos), {}
    for name, (role, given, usual_depth) in plan.items():
        try:
            topic = node.resolve_topic_name(given)  # rclpy remaps whatever it is given, so it must never be given this
        except RuntimeError:
            raise ValueError(f"{name} cannot be {given!r}, which is not a valid name for a topic") from None
        by_name = unused.pop(
            f"{name}.{role}", QosOverride(durability="transient_local" if name == TF_STATIC else "volatile")
        )
        found[name] = Endpoint(given, topic, usual_depth, unused.pop(f"{topic}.{role}", by_name))
    published = {found[name].topic: name for name, (role, _, _) in plan.items() if role == PUBLISHER}
    for name, (role, _, _) in plan.items():
        if role == SUBSCRIPTION and (topic := found[name].topic) in published:
            raise ValueError(f"{name} and {published[topic]} are both {topic}, so the node would feed on itself")
    for end in unused:
        valid = ", ".join(f"{name}.{role}" for name, (role, _, _) in plan.items())
        complaint = f"{QOS}.{end} is none of this node's topics; valid: {valid}, or their full names"
        if not end.startswith("/"):
            raise ValueError(complaint)
        node.get_logger().warning(complaint)  # one file may serve many nodes
    return found


def is_remapped(node: Node, name: str) -> bool:
    return bool(node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True))


def _camera_info(node: Node) -> str:
    """Beside the image, or else the depth, as cameras publish it, unless it has a remapping of its own."""
    for name in () if is_remapped(node, CAMERA_INFO) else ("image", DEPTH):
        if is_remapped(node, name):
            return f"{node.resolve_topic_name(name).rpartition('/')[0]}/{CAMERA_INFO}"
    return CAMERA_INFO


def beside(node: Node, name: str, stem: str = "tracks") -> str:
    """Named after wherever `stem` was remapped to, unless it has a remapping of its own."""
    if is_remapped(node, name):
        return name
    return f"{node.resolve_topic_name(stem)}{name.removeprefix(stem)}"
