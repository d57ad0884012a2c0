"""The measurement model of a sensor that gives 3D boxes, such as a lidar's detector."""

import math

import numpy as np

from g2mot_ros.core.arrays import Floats, Record, Records, Single
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.geometry import put
from g2mot_ros.core.kernels import kernel, pinned
from g2mot_ros.core.odds import student_cost
from g2mot_ros.core.table import Memory
from g2mot_ros.world import imm, motion
from g2mot_ros.world.sensor import FARTHEST_M
from g2mot_ros.world.state import MEASURED, SECTORS, UNMEASURED

GATE = 4.0  # standard deviations
SPREAD_M, SMALLEST_M = 1.0, 1e-6
GATED_WEIGHT = 0.05  # above which the manoeuvring model widens the gate
BOX_NOISE_M, USUAL_LENGTH_M, USUAL_TRUST, MOST_TRUST = 0.15, 4.0, 1.0, 4.0  # shorter or surer boxes have less noise
SIZE_MEMORY = 20.0  # sightings
SIZE_NOISE, YAW_NOISE = 0.12, 0.12  # a share, and radians
SIZE_TAIL, YAW_TAIL, SHAPE_WEIGHT = 4.0, 3.0, 0.5  # degrees of freedom; and how much both count in a match
LEAST_ELONGATION, FIRST_YAW_VAR = 0.15, 1e3
REACH_MEMORY_S = 120.0
MOST_FACING, FACING_SPEED_M_S, TRAVEL_VOTE = 6.0, 1.5, 0.5


@pinned
def footprints(boxes: Floats, pose: Floats) -> tuple[Floats, Floats]:
    """The boxes in the world, and a square of each one's width there: NaN for a box that is not finite, or is empty."""
    solids, squares = np.empty((len(boxes), 7)), np.empty((len(boxes), 4))
    for row in range(len(boxes)):
        box, solid, total = boxes[row], solids[row], 0.0
        for axis in range(3):
            solid[axis] = pose[axis, 0] * box[0] + pose[axis, 1] * box[1] + pose[axis, 2] * box[2] + pose[axis, 3]
            solid[3 + axis] = box[3 + axis]
            total += abs(box[axis]) + (box[3 + axis] if box[3 + axis] > SMALLEST_M else math.nan)
        cos, sin = math.cos(box[6]), math.sin(box[6])
        solid[6] = math.atan2(pose[1, 0] * cos + pose[1, 1] * sin, pose[0, 0] * cos + pose[0, 1] * sin)
        half = min(box[3], box[4]) / 2 if total + abs(box[6]) < FARTHEST_M else math.nan
        put(squares[row], (solid[0] - half, solid[1] - half, solid[0] + half, solid[1] + half))
    return solids, squares


@pinned
def observe(
    bodies: Records, packed: Single, sensors: Single, detections: Records, solids: Floats, lag_s: float
) -> tuple[Records, Records]:
    """EXPECTED and MEASURED rows."""
    sensor, settings, measured = sensors[0], packed[0], np.zeros(len(detections), MEASURED)
    for sector in range(SECTORS):
        sensor.reach_m[sector] *= math.exp(-sensor.interval_s / REACH_MEMORY_S)
    for row, detection in enumerate(detections):
        seen, solid = measured[row], solids[detection.index]
        for index in range(7):
            seen.solid[index] = solid[index]
        factor = motion.noise_factor(min(detection.trust - USUAL_TRUST, MOST_TRUST))
        for axis in range(3):
            seen.value[axis], seen.noise[axis] = solid[axis], factor
        seen.noise[3] = seen.noise[4] = UNMEASURED
        put(seen.target, (solid[0], solid[1], solid[0], solid[1]))
        sector, distance = _polar(sensor.pose, solid)
        sensor.reach_m[sector] = max(sensor.reach_m[sector], distance)
    expected = motion.expectations(bodies, sensor, settings, lag_s)
    for row, body in enumerate(bodies):
        _expect(expected[row], body, sensor)
    return expected, measured


@kernel
def _polar(pose: Floats, place: Floats) -> tuple[int, float]:
    """The sector of the sensor's surroundings that a place lies in, and its distance."""
    x, y = place[0] - pose[0, 3], place[1] - pose[1, 3]
    ahead = 0 if abs(pose[2, 0]) < 0.9 else 1  # an axis of the sensor that is not upright
    bearing = math.atan2(y * pose[0, ahead] - x * pose[1, ahead], x * pose[0, ahead] + y * pose[1, ahead])
    return int((bearing / (2 * math.pi) + 0.5) * SECTORS) % SECTORS, math.hypot(x, y)


@kernel
def _expect(expected: Record, body: Record, sensor: Record) -> None:
    sector, distance = _polar(sensor.pose, expected.at)
    reach = max(sensor.reach_m[sector], min(sensor.reach_m[sector - 1], sensor.reach_m[(sector + 1) % SECTORS]))
    expected.visibility = 1.0 * (distance < reach + body.size[0])
    expected.var[3] = expected.var[4] = UNMEASURED
    for axis in range(3):
        expected.value[axis], expected.axis[axis, axis], expected.unit[axis] = expected.at[axis], 1.0, SPREAD_M
        expected.var[axis] = _noise_var(body) * math.exp(sensor.noise[axis])
    for axis in range(2):
        variance = body.cov[axis, axis]
        if body.imm.weight[imm.MANOEUVRING] > GATED_WEIGHT:
            variance = max(variance, body.imm.cov[imm.MANOEUVRING, axis, axis])
        half = GATE * math.sqrt(variance + expected.lag_var + expected.var[axis]) + body.size[0] / 2
        expected.window[axis], expected.window[axis + 2] = expected.at[axis] - half, expected.at[axis] + half


@kernel
def _noise_var(body: Record) -> float:
    return float(BOX_NOISE_M**2 * body.size[0] / USUAL_LENGTH_M)


@kernel
def _half_turn(angle: float) -> float:
    return (angle + math.pi / 2) % math.pi - math.pi / 2


@kernel
def _yaw_noise_var(seen: Record) -> float:
    """A box that is nearly square says little of its heading."""
    return float(seen.noise[0] * (YAW_NOISE / max(1 - seen.solid[4] / seen.solid[3], LEAST_ELONGATION)) ** 2 / 4)


@kernel
def shape_cost(body: Record, seen: Record) -> float:
    """How unlike the track's a box's size and heading are."""
    squared = 0.0
    for axis in range(0 if body.is_cuboid else 2, 3):
        squared += (2 * (seen.solid[3 + axis] - body.size[axis]) / (seen.solid[3 + axis] + body.size[axis])) ** 2
    cost = student_cost(squared / SIZE_NOISE**2, SIZE_TAIL, 3)
    if body.is_cuboid:
        turn = _half_turn(seen.solid[6] - body.yaw)
        cost += student_cost(turn**2 / (body.yaw_var + _yaw_noise_var(seen)), YAW_TAIL, 1)
    return SHAPE_WEIGHT * cost


@pinned
def learn(memory: Memory, sensors: Single, measured: Records, first_newborn: int) -> None:
    """Start the new tracks, and filter the others' size and heading."""
    (tracks, bodies, _), axes, noise_var = memory, np.zeros((3, 3)), np.empty(3)
    for row, track in enumerate(tracks):
        if track.detection != NONE:
            body, seen = bodies[row], measured[track.detection]
            _note_shape(body, seen)
            if row >= first_newborn:
                for axis in range(3):
                    axes[axis, axis] = 1.0
                    noise_var[axis] = _noise_var(body) * math.exp(sensors[0].noise[axis]) * seen.noise[axis]
                motion.start(body, seen.solid, axes, noise_var)


@kernel
def _note_shape(body: Record, seen: Record) -> None:
    """Detectors often mistake front for back, so a heading is filtered within half a turn, and its sense is voted."""
    if not body.is_cuboid:
        body.is_cuboid, body.floor_z, body.size_weight = True, math.nan, 0.0
        body.yaw, body.yaw_var = seen.solid[6], FIRST_YAW_VAR
    weight = 1 / seen.noise[0]
    body.size_weight = body.size_weight * (1 - 1 / SIZE_MEMORY) + weight
    for axis in range(3):
        body.size[axis] += (seen.solid[3 + axis] - body.size[axis]) * weight / body.size_weight
    miss, noise_var = _half_turn(seen.solid[6] - body.yaw), _yaw_noise_var(seen)
    noise_var *= 1 + miss**2 / (body.yaw_var + noise_var) / motion.TAIL
    gain = body.yaw_var / (body.yaw_var + noise_var)
    body.yaw, body.yaw_var = body.yaw + gain * miss, (1 - gain) * body.yaw_var
    forwards = (body.mean[3] * math.cos(body.yaw) + body.mean[4] * math.sin(body.yaw)) / FACING_SPEED_M_S
    body.facing = min(
        body.facing + math.cos(seen.solid[6] - body.yaw) + TRAVEL_VOTE * min(max(forwards, -1.0), 1.0), MOST_FACING
    )
    if body.facing < 0:
        body.yaw, body.facing = body.yaw + math.pi, -body.facing
    body.yaw = (body.yaw + math.pi) % (2 * math.pi) - math.pi
