"""The node that tracks several sensors' detections in one world."""

from collections.abc import Mapping

from rclpy.node import Node

from g2mot_ros.core.config_file import WORLD_NODE
from g2mot_ros.fusion.parameters import WorldParameters, resolve_world_parameters
from g2mot_ros.fusion.result import KINDS, LIVE_3D, TRACKS_3D, answer_topic
from g2mot_ros.node.lifecycle import TrackingNode
from g2mot_ros.node.qos import PUBLISHER, SUBSCRIPTION, TF_PLAN, Endpoint, beside, resolve_endpoints
from g2mot_ros.node.world_driver import WorldDriver
from g2mot_ros.sync.events import CAMERA_INFO, DETECTIONS


def create() -> TrackingNode:
    return TrackingNode(WORLD_NODE, resolve_world_parameters, world_endpoints, WorldDriver)


def world_endpoints(node: Node, config: WorldParameters) -> Mapping[str, Endpoint]:
    """A sensor's are named NAME/detections, NAME/image and so on."""
    config.check_complete()
    depth = config.topics.queue_depth
    plan = TF_PLAN | {name: (PUBLISHER, name, depth) for name in (*KINDS, *map(answer_topic, config.sensors))}
    plan[LIVE_3D] = (PUBLISHER, beside(node, LIVE_3D, TRACKS_3D), depth)
    for sensor in config.sensors:
        for channel, topic in config.topics_of(sensor).items():
            usual_depth = {DETECTIONS: depth, CAMERA_INFO: 1}.get(channel, config.topics.image_queue_depth)
            plan[f"{sensor}/{channel}"] = (SUBSCRIPTION, topic, usual_depth)
    return resolve_endpoints(node, plan, config.qos)
