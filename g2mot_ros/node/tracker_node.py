"""The node that tracks one detector's boxes in the image."""

from g2mot_ros.core.config_file import TRACKER_NODE
from g2mot_ros.node.lifecycle import TrackingNode
from g2mot_ros.node.qos import tracker_endpoints
from g2mot_ros.node.tracker_driver import TrackerDriver
from g2mot_ros.parameters import resolve_parameters


def create() -> TrackingNode:
    return TrackingNode(TRACKER_NODE, resolve_parameters, tracker_endpoints, TrackerDriver)
