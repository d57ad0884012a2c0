"""ROS parameters, derived from the declared settings."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from g2mot_ros.core.settings import Declared
from g2mot_ros.parameters import DriverParameters, is_live

DECLARED_BY_ROS = ("use_sim_time", "start_type_description_service")
_LARGEST_INTEGER = 2**63 - 1

Resolved = TypeVar("Resolved", bound=DriverParameters)


def declare_parameters(node: Node, resolve: Callable[[Mapping[str, Any]], Resolved]) -> Resolved:
    """Check what the user gave, and declare every parameter in effect. Raises ValueError, naming the parameter.

    Which parameters exist depends on the plugins chosen. So the node must have declared its overrides automatically,
    which is rclpy's one way to list them, and they are declared again here with their descriptions.
    """
    given = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if name not in DECLARED_BY_ROS
    }
    config = resolve(given)
    if config.notice:
        node.get_logger().warning(config.notice)
    for name in given:
        node.undeclare_parameter(name)
    for name, (value, declaration) in config.in_effect().items():
        node.declare_parameter(name, value, _describe(name, value, declaration), ignore_override=True)
    return config


def _describe(name: str, value: Any, declaration: Declared) -> ParameterDescriptor:
    unit = f" ({declaration.unit})" if declaration.unit else ""
    descriptor = ParameterDescriptor(
        description=declaration.description + unit,
        additional_constraints=declaration.allowed,
        read_only=not is_live(name, value),
        dynamic_typing=name in ("query", "follow"),  # a string; or an array of them, or a number
    )
    if declaration.low is None and declaration.high is None:
        return descriptor
    low = -math.inf if declaration.low is None else float(declaration.low)
    high = math.inf if declaration.high is None else float(declaration.high)
    if isinstance(value, float):
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    else:
        ends = int(max(low, -_LARGEST_INTEGER)), int(min(high, _LARGEST_INTEGER))
        descriptor.integer_range = [IntegerRange(from_value=ends[0], to_value=ends[1])]
    return descriptor
