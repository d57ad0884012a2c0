"""An object's box in a camera, in units of the focal length, and how each edge moves with the object."""

import math

from g2mot_ros.core.arrays import Floats, Record
from g2mot_ros.core.kernels import kernel

NEAREST_M = 0.1


@kernel
def _in_camera(pose: Floats, x: float, y: float, z: float, axis: int) -> float:
    return float(pose[0, axis] * x + pose[1, axis] * y + pose[2, axis] * z)


@kernel
def project(body: Record, pose: Floats, expected: Record) -> bool:
    """Write the `value` and `axis` of the left, top, right and bottom edges. False if it is not in front."""
    x, y, z = expected.at[0] - pose[0, 3], expected.at[1] - pose[1, 3], expected.at[2] - pose[2, 3]
    if _in_camera(pose, x, y, z, 2) < NEAREST_M:
        return False
    if body.is_cuboid:
        _cuboid(body, pose, x, y, z, expected)
        return True
    return _ellipsoid(body, pose, x, y, z, expected)


@kernel
def _cuboid(body: Record, pose: Floats, x: float, y: float, z: float, expected: Record) -> None:
    cos, sin = math.cos(body.yaw), math.sin(body.yaw)
    for corner in range(8):
        along, across = ((corner & 1) - 0.5) * body.size[0], ((corner >> 1 & 1) - 0.5) * body.size[1]
        at = x + cos * along - sin * across, y + sin * along + cos * across, z + ((corner >> 2) - 0.5) * body.size[2]
        depth = max(_in_camera(pose, at[0], at[1], at[2], 2), NEAREST_M)
        for edge in range(4):
            value = _in_camera(pose, at[0], at[1], at[2], edge % 2) / depth
            if corner == 0 or (value > expected.value[edge]) == (edge >= 2):
                _touch(expected, edge, pose, value, depth, 1.0)


@kernel
def _ellipsoid(body: Record, pose: Floats, x: float, y: float, z: float, expected: Record) -> bool:
    """Each edge is a plane through the camera that is tangent to it, which gives a quadratic equation."""
    wide, tall, ahead = (body.size[0] / 2) ** 2, (body.size[2] / 2) ** 2, _in_camera(pose, x, y, z, 2)
    square = ahead**2 - wide - (tall - wide) * pose[2, 2] ** 2
    if square < NEAREST_M**2:
        return False
    for edge in range(4):
        side, sign = edge % 2, 1.0 if edge >= 2 else -1.0
        across = _in_camera(pose, x, y, z, side)
        linear = across * ahead - (tall - wide) * pose[2, side] * pose[2, 2]
        constant = across**2 - wide - (tall - wide) * pose[2, side] ** 2
        value = (linear + sign * math.sqrt(max(linear**2 - square * constant, 0.0))) / square
        upward = pose[2, side] - value * pose[2, 2]  # of the plane's normal
        reach = math.sqrt(wide * (1 + value**2) + (tall - wide) * upward**2)
        depth = ahead + sign * ((tall - wide) * upward * pose[2, 2] - wide * value) / reach
        # On a floor, a higher centre is a taller object: its top rises twice as fast, and its foot stays.
        lift = 1.0 if math.isnan(body.floor_z) else 1 + sign * upward * body.size[2] / 2 / reach
        _touch(expected, edge, pose, value, max(depth, NEAREST_M), lift)
    return True


@kernel
def _touch(expected: Record, edge: int, pose: Floats, value: float, depth: float, lift: float) -> None:
    expected.value[edge] = value
    for axis in range(3):
        expected.axis[edge, axis] = (pose[axis, edge % 2] - value * pose[axis, 2]) / depth
    expected.axis[edge, 2] *= lift
