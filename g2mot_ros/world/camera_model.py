"""The measurement model of a camera: each edge of a box, against the same edge of a track's projection."""

import math

import numpy as np

from g2mot_ros.core.arrays import Floats, Record, Records, Single
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.geometry import four, put, shared_area, touching
from g2mot_ros.core.kernels import kernel, pinned
from g2mot_ros.core.table import Memory
from g2mot_ros.world import imm, motion
from g2mot_ros.world.measurements import DEPTH_NOISE_M, DEPTH_NOISE_PER_M2
from g2mot_ros.world.projection import project
from g2mot_ros.world.state import MEASURED, ROWS, UNMEASURED

RANGE = 4  # its row
GATE = 3.5
BORDER, BORDER_PX = 0.02, 2.0  # an edge within a share of the box's size from the image's, plus this, is cut
SPREAD = 0.4  # of a new object's edges, in box sizes
SMALLEST_PX = 8.0  # a smaller projection is out of sight
DEPTH_BODY = 0.3  # the uncertainty of an object's centre behind its surface, as a share of its width
SURFACE = 1 / 3  # how far before its centre an object's surface lies, as a share of its width
EDGE_NOISE, USUAL_TRUST = 0.03, 2.0  # a share of the box's size; a box with less trust has more
HIDDEN_NOISE, LEAST_VISIBILITY = 2.0, 0.1  # added to the variance of a wholly hidden edge, as a share; and of a track
LEAST_WITHIN, FULLY_WITHIN = 0.3, 0.8  # shares of a box in the image, between which it comes into sight
SIZE_MEMORY = 15.0  # sightings
BIAS_RATE, BIAS_LEAK, MOST_BIAS_STEP = 0.015, 0.03, 0.15
MOST_BIAS, MOST_AIM = 0.3, 0.1

# What one frame knows of its camera. Bounds are the image's, as rays.
LENS = np.dtype([("bounds", float, 4), ("size", float, 2), ("pixel", float), ("floor_z", float)])


@pinned
def measure(detections: Records, edges: Floats, ranges: Floats, lenses: Single) -> Records:
    """MEASURED rows. `edges` and `ranges` have the caller's rows: rays, and the surface's depth or NaN."""
    lens, measured = lenses[0], np.zeros(len(detections), MEASURED)
    for row, detection in enumerate(detections):
        seen, rays = measured[row], edges[detection.index]
        factor = motion.noise_factor(min(detection.trust - USUAL_TRUST, 0.0))
        for edge in range(4):
            to_border = lens.size[edge % 2] - detection.corners[edge] if edge >= 2 else detection.corners[edge]
            is_cut = to_border < BORDER * detection.box[2 + edge % 2] + BORDER_PX
            seen.value[edge], seen.noise[edge] = rays[edge], UNMEASURED if is_cut else factor
        put(seen.target, four(rays))
        seen.value[RANGE] = ranges[detection.index] if len(ranges) else math.nan
        seen.noise[RANGE] = 1.0 if seen.value[RANGE] > 0 else UNMEASURED
    return measured


@pinned
def observe(memory: Memory, packed: Single, sensors: Single, lenses: Single, lag_s: float) -> Records:
    """EXPECTED rows."""
    (tracks, bodies, _), sensor, settings = memory, sensors[0], packed[0]
    expected = motion.expectations(bodies, sensor, settings, lag_s)
    outlines = np.empty((len(bodies), 4))
    outlines[:] = math.nan
    for row, body in enumerate(bodies):
        expect(expected[row], body, sensor, lenses[0])
        if expected[row].visibility:
            put(outlines[row], _clipped(expected[row].value, lenses[0].bounds))
    _occlude(tracks, expected, outlines)
    return expected


@kernel
def _clipped(corners: Floats, bounds: Floats) -> tuple[float, float, float, float]:
    return (
        max(corners[0], bounds[0]),
        max(corners[1], bounds[1]),
        min(corners[2], bounds[2]),
        min(corners[3], bounds[3]),
    )


@kernel
def _size(expected: Record) -> float:
    return float(max(expected.value[2] - expected.value[0], expected.value[3] - expected.value[1]))


@kernel
def expect(expected: Record, body: Record, sensor: Record, lens: Record) -> None:
    expected.window[0] = math.nan
    if not project(body, sensor.pose, expected):
        return
    size = _size(expected)
    for edge in range(4):
        expected.unit[edge] = SPREAD * size
        expected.value[edge] += sensor.bias[edge] * size + sensor.aim[edge % 2]
        expected.var[edge] = ((EDGE_NOISE * size) ** 2 + lens.pixel**2) * math.exp(sensor.noise[edge])
        variance = 0.0
        for i in range(3):
            for j in range(3):
                variance += expected.axis[edge, i] * body.cov[i, j] * expected.axis[edge, j]
        expected.window[edge] = expected.value[edge] + (GATE if edge >= 2 else -GATE) * math.sqrt(variance)
    depth = 0.0
    for axis in range(3):
        depth += sensor.pose[axis, 2] * (expected.at[axis] - sensor.pose[axis, 3])
    for axis in range(3):
        expected.axis[RANGE, axis] = sensor.pose[axis, 2]
    expected.value[RANGE], expected.unit[RANGE] = depth - SURFACE * body.size[1], SPREAD * depth
    noise_var = (DEPTH_NOISE_M + DEPTH_NOISE_PER_M2 * depth**2) ** 2 + (DEPTH_BODY * body.size[0]) ** 2
    expected.var[RANGE] = noise_var * math.exp(sensor.noise[RANGE])
    area = (expected.value[2] - expected.value[0]) * (expected.value[3] - expected.value[1])
    within = shared_area(expected.value, lens.bounds) / area
    expected.visibility = min(max((within - LEAST_WITHIN) / (FULLY_WITHIN - LEAST_WITHIN), 0.0), 1.0) * (
        size > SMALLEST_PX * lens.pixel
    )


@kernel
def _occlude(tracks: Records, expected: Records, outlines: Floats) -> None:
    """A nearer object hides part of a track, which may then be missed, and whose hidden edges are less certain."""
    for pair in touching(outlines, outlines):
        own, other = expected[pair.track], outlines[pair.detection]
        if expected[pair.detection].distance < own.distance and tracks[pair.detection].shown:
            box = outlines[pair.track]
            cover = shared_area(box, other) / ((box[2] - box[0]) * (box[3] - box[1]))
            own.visibility *= max(1 - cover, LEAST_VISIBILITY)
            for edge in range(4):
                side = 1 - edge % 2
                if other[edge % 2] < box[edge] < other[edge % 2 + 2]:
                    along = min(box[side + 2], other[side + 2]) - max(box[side], other[side])
                    share = (along / (box[side + 2] - box[side])) ** 2
                    own.var[edge] *= 1 + HIDDEN_NOISE * share


@pinned
def learn(memory: Memory, sensors: Single, expected: Records, measured: Records) -> None:
    """After the correction: the camera's bias, and the size of what has had no 3D box."""
    (tracks, bodies, _), sensor, misses = memory, sensors[0], np.empty(ROWS)
    for row in range(len(expected)):
        track, body, own = tracks[row], bodies[row], expected[row]
        if track.detection == NONE or track.doubt > motion.SURE:
            continue
        seen, size = measured[track.detection], _size(own)
        for edge in range(4):
            misses[edge] = seen.value[edge] - own.value[edge] if seen.noise[edge] < UNMEASURED else math.nan
            # Bias is judged by the prediction from before this stamp, or the first camera would always be right.
            foreseen = misses[edge]
            for axis in range(3):
                foreseen -= own.axis[edge, axis] * (body.origin[axis] - own.lag_m[axis] - own.at[axis])
                misses[edge] -= own.axis[edge, axis] * (body.mean[axis] - own.lag_m[axis] - own.at[axis])
            if track.confirmed and body.prior.weight[0] and not math.isnan(foreseen):
                step = min(max(foreseen / size, -MOST_BIAS_STEP), MOST_BIAS_STEP)
                _, variance = imm.innovation(body.origin, body.prior.cov[imm.STEADY], body.origin, own.axis[edge])
                weight = own.visibility * own.var[edge] / (own.var[edge] + variance)
                _learn_bias(sensor, edge, step, size, BIAS_RATE * motion.learning_share(len(measured)) * weight)
        if not body.is_cuboid:
            _learn_size(body, own, misses, sensor.pose)


@kernel
def _learn_bias(sensor: Record, edge: int, miss: float, size: float, rate: float) -> None:
    """What one camera alone cannot tell from the objects' own size and place leaks away."""
    bias = sensor.bias[edge] + rate * (miss - BIAS_LEAK * sensor.bias[edge])
    sensor.bias[edge] = min(max(bias, -MOST_BIAS), MOST_BIAS)
    aim = sensor.aim[edge % 2] + rate * (miss * size - BIAS_LEAK * sensor.aim[edge % 2]) / 2
    sensor.aim[edge % 2] = min(max(aim, -MOST_AIM), MOST_AIM)


@kernel
def _learn_size(body: Record, expected: Record, misses: Floats, pose: Floats) -> None:
    level = 0 if abs(pose[2, 0]) < abs(pose[2, 1]) else 1  # the image's axis that lies flatter
    body.size_weight = body.size_weight * (1 - 1 / SIZE_MEMORY) + expected.visibility
    share = expected.visibility / (body.size_weight + 1)
    for side in range(2):
        growth = (misses[side + 2] - misses[side]) / (expected.value[side + 2] - expected.value[side])
        if not math.isnan(growth):
            factor = 1 + share * min(max(growth, -0.5), 0.5)
            if side == level:
                body.size[0] = body.size[1] = body.size[0] * factor
            elif math.isnan(body.floor_z):
                body.size[2] *= factor
