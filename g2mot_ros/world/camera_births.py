"""Starts a track from one camera's box, which needs a range: from depth, the floor, or its label's usual size."""

import math

import numpy as np

from g2mot_ros.core.arrays import Floats, Record, Records, Single
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.kernels import kernel, pinned
from g2mot_ros.core.table import Memory
from g2mot_ros.world import motion
from g2mot_ros.world.camera_model import RANGE, SURFACE, expect
from g2mot_ros.world.ground import FARTHEST
from g2mot_ros.world.state import EXPECTED, LABELS, ROWS, UNMEASURED

RANGE_NOISE, UNKNOWN_HEIGHT_NOISE, KNOWN_HEIGHT_NOISE = 0.25, 0.4, 0.1  # shares, before the box's edges are fused
SMALLEST_RAY, MIDDLE_STEPS = 1e-6, 3
CUT_FOOT = 0.8  # of the range to the nearest floor in view
KNOWN_SIZES = 20.0  # sightings of a label, after which its usual size counts
OVERHEAD = math.sin(math.radians(45))  # from a camera that looks down more steeply, no edge of a box is its foot
USUAL_ASPECT, ASPECT_WEIGHT = 3.0, 0.01  # height over width, which decides where the box cannot
ASPECTS = tuple(USUAL_ASPECT * 1.2**step for step in range(-12, 5))


@pinned
def first_depths(memory: Memory, sensors: Single, lenses: Single, detections: Records, measured: Records) -> Floats:
    """For each unmatched box, the depth at which its track would start, or NaN if it cannot start one."""
    depths, pose, floor_z = np.empty(len(measured)), sensors[0].pose, lenses[0].floor_z
    for row, seen in enumerate(measured):
        depths[row] = seen.value[RANGE]
        if detections[row].track == NONE and not depths[row] > 0:
            depths[row] = _from_floor(seen, pose, floor_z, memory[2][0].sizes[detections[row].label % LABELS])
        if math.isnan(seen.value[0] + seen.value[1] + seen.value[2] + seen.value[3]):  # beyond the lens's model
            depths[row] = math.nan
    return depths


@kernel
def _rise(seen: Record, pose: Floats, edge: int) -> float:
    """Of the ray through the middle of an edge, for each metre of depth."""
    x, y = (seen.value[0] + seen.value[2]) / 2, (seen.value[1] + seen.value[3]) / 2
    x, y = (x, seen.value[edge]) if edge % 2 else (seen.value[edge], y)
    return float(pose[2, 0] * x + pose[2, 1] * y + pose[2, 2])


@kernel
def _foot(pose: Floats) -> int:
    """The edge that points lowest, however the camera is mounted."""
    side = 0 if abs(pose[2, 0]) > abs(pose[2, 1]) else 1
    return side + 2 if pose[2, side] <= 0 else side


@kernel
def _from_floor(seen: Record, pose: Floats, floor_z: float, usual: Floats) -> float:
    foot, height_m = _foot(pose), pose[2, 3] - floor_z
    fall, side = -_rise(seen, pose, foot), 1 - foot % 2
    if not (height_m > 0 and fall > 1 / FARTHEST):
        return math.nan
    if seen.noise[foot] < UNMEASURED:
        return float(height_m / fall)
    if usual[0] > KNOWN_SIZES and seen.noise[side] + seen.noise[side + 2] < UNMEASURED:
        return float(min(usual[1] / (seen.value[side + 2] - seen.value[side]), height_m / fall))
    return float(CUT_FOOT * height_m / fall)


@pinned
def start_all(memory: Memory, sensors: Single, lenses: Single, measured: Records, depths: Floats, first: int) -> None:
    """A wide guess along the line of sight, which the box's own edges then narrow."""
    (tracks, bodies, scene), sensor = memory, sensors[0]
    places, axes, noise_var = np.empty((ROWS, 3)), np.zeros((ROWS, 3)), np.empty(ROWS)
    for row in range(first, len(tracks)):
        body, seen, depth = bodies[row], measured[tracks[row].detection], depths[tracks[row].detection]
        usual = scene[0].sizes[tracks[row].label % LABELS]
        _guess(body, seen, sensor.pose, depth, lenses[0].floor_z, places[0])
        height_noise = UNKNOWN_HEIGHT_NOISE
        if usual[0] > KNOWN_SIZES and not math.isnan(body.floor_z):
            places[0, 2], height_noise = body.floor_z + usual[2] / 2, KNOWN_HEIGHT_NOISE
        axes[:] = 0
        for axis in range(3):
            axes[axis, axis], noise_var[axis] = 1.0, (RANGE_NOISE * depth) ** 2
        if not math.isnan(body.floor_z):
            noise_var[2] = (height_noise * (places[0, 2] - body.floor_z)) ** 2
        motion.start(body, places[0], axes, noise_var)
        expected = np.zeros(1, EXPECTED)[0]
        for axis in range(3):
            expected.at[axis] = body.mean[axis]
        expect(expected, body, sensor, lenses[0])
        if not math.isnan(expected.window[0]):
            motion.correct(body, expected, seen, 0.0, places, axes, noise_var)


@kernel
def _from_overhead(seen: Record, pose: Floats, above_m: float) -> tuple[float, float, float, float, float]:
    """The ray, depth, width and height of the upright ellipsoid on the floor whose outline is most like the box."""
    x, y = (seen.value[0] + seen.value[2]) / 2, (seen.value[1] + seen.value[3]) / 2
    across, down = max(seen.value[2] - seen.value[0], SMALLEST_RAY), max(seen.value[3] - seen.value[1], SMALLEST_RAY)
    least, width, aspect = math.inf, 0.0, USUAL_ASPECT  # the width is for each metre of depth
    if _is_cut(seen, 0) or _is_cut(seen, 1):  # the border only ever makes a side shorter
        width = max(across / _stretch(pose, 0, x, aspect), down / _stretch(pose, 1, y, aspect))
        x, y = _whole_middle(seen, pose, 0, width), _whole_middle(seen, pose, 1, width)
    else:
        for tried in ASPECTS:
            by_x, by_y = across / _stretch(pose, 0, x, tried), down / _stretch(pose, 1, y, tried)
            cost = math.log(by_x / by_y) ** 2 + ASPECT_WEIGHT * math.log(tried / USUAL_ASPECT) ** 2
            if cost < least:
                least, width, aspect = cost, math.sqrt(by_x * by_y), tried
    fall = max(-(pose[2, 0] * x + pose[2, 1] * y + pose[2, 2]), 1 / FARTHEST)
    depth = above_m / (fall + aspect * width / 2)
    return x, y, depth, width * depth, aspect * width * depth


@kernel
def _is_cut(seen: Record, side: int) -> bool:
    return bool(seen.noise[side] + seen.noise[side + 2] == UNMEASURED)


@kernel
def _stretch(pose: Floats, side: int, middle: float, aspect: float) -> float:
    """An ellipsoid's extent along one axis of the image, over its width, in weak perspective."""
    return math.sqrt(1 + middle**2 + (aspect**2 - 1) * (pose[2, side] - middle * pose[2, 2]) ** 2)


@kernel
def _whole_middle(seen: Record, pose: Floats, side: int, width: float) -> float:
    """Where the box's middle would be along one axis, if the border did not cut it."""
    middle, has_first = (seen.value[side] + seen.value[side + 2]) / 2, seen.noise[side] < UNMEASURED
    if has_first != (seen.noise[side + 2] < UNMEASURED):
        for _ in range(MIDDLE_STEPS):
            half = width * _stretch(pose, side, middle, USUAL_ASPECT) / 2
            middle = seen.value[side] + half if has_first else seen.value[side + 2] - half
    return float(middle)


@kernel
def _guess(body: Record, seen: Record, pose: Floats, depth: float, floor_z: float, place: Floats) -> None:
    foot = _foot(pose)
    x, y, side = (seen.value[0] + seen.value[2]) / 2, (seen.value[1] + seen.value[3]) / 2, 1 - foot % 2
    width = (seen.value[side + 2] - seen.value[side]) * depth
    height = (seen.value[foot % 2 + 2] - seen.value[foot % 2]) * depth
    if seen.noise[RANGE] < UNMEASURED:
        body.floor_z, depth = math.nan, depth + SURFACE * width
    elif pose[2, 2] < -OVERHEAD:
        body.floor_z = floor_z
        x, y, depth, width, height = _from_overhead(seen, pose, pose[2, 3] - floor_z)
    else:
        # The centre is nearer than the foot when looking down. Its height follows from where the two rays pass.
        middle = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2]
        tall = height / math.sqrt(max(1 - pose[2, 2] ** 2, 0.1))
        body.floor_z, depth = floor_z, max(depth + pose[2, 2] * tall / 2, depth / 2)
        height = 2 * (pose[2, 3] + middle * depth - floor_z)
        width = (seen.value[side + 2] - seen.value[side]) * depth
    body.size[0], body.size[1], body.size[2] = width, width, max(height, width / 10)
    for axis in range(3):
        place[axis] = pose[axis, 3] + depth * (pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2])
    if not math.isnan(body.floor_z):
        place[2] = floor_z + body.size[2] / 2
