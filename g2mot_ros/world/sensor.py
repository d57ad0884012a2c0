"""One sensor of the world tracker: its clock, its pose, and what has been learnt of it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from g2mot_ros.core.arrays import Floats, Single
from g2mot_ros.core.frame import Frame
from g2mot_ros.core.intake import Intake, real
from g2mot_ros.core.kernels import pinned, single
from g2mot_ros.world.state import SENSOR

RIGID = 0.02  # how far a rotation's columns may be from orthonormal
FARTHEST_M = 1e8
FIRST_PERIOD_S = 0.5
ENOUGH_SHARED, LEAST_AGREEMENT, MOST_AIM = 30.0, 0.25, math.radians(2)
_IDENTITY = np.eye(4)


class SensorReport(NamedTuple):
    frames: int
    boxes: int
    agreement: float  # the share of other sensors' tracks in its sight that it finds too; NaN if there have been few
    disagreement: str  # what is wrong, or ""


class Sensor:
    def __init__(self, number: int) -> None:
        self.intake = Intake()
        self.state = single(SENSOR, number=number, signed_at=-math.inf)
        self.viewed_at = -math.inf

    def begin(self, frame: Frame, pose: Floats) -> None:
        period_s = frame.period_s if frame.number > 1 else FIRST_PERIOD_S
        _begin(self.state, pose, frame.stamp, frame.interval_s, period_s, frame.given)

    def report(self) -> SensorReport:
        """One that finds nothing may just look for other things, so only one with tracks of its own disagrees."""
        state = self.state[0]
        in_sight, found, alone = state["shared"].tolist()
        agreement, complaint = found / in_sight if in_sight > ENOUGH_SHARED else math.nan, ""
        if agreement < LEAST_AGREEMENT and alone > max(found, LEAST_AGREEMENT * in_sight):
            complaint = f"it finds {agreement:.0%} of what other sensors see in its sight, and has objects elsewhere"
        elif (aim := math.hypot(*state["aim"])) > MOST_AIM:
            complaint = f"its boxes are {math.degrees(aim):.1f} degrees off what other sensors see"
        advice = "; check its pose, calibration and clock" * bool(complaint)
        return SensorReport(int(state["frames"]), int(state["boxes"]), agreement, complaint + advice)


def rigid(pose: ArrayLike | None) -> Floats:
    matrix = _IDENTITY if pose is None else real(pose, "pose")
    if matrix.shape != (4, 4) or not _is_rigid(matrix := matrix.copy()):
        raise ValueError(f"pose must be a 4x4 matrix of a rotation and a translation; got {matrix.tolist()}")
    return matrix


@pinned
def _is_rigid(pose: Floats) -> bool:
    error, volume = abs(pose[3, 3] - 1), 0.0
    for i in range(3):
        error += abs(pose[3, i]) + (0.0 if abs(pose[i, 3]) < FARTHEST_M else math.inf)
        volume += pose[0, i] * (
            pose[1, (i + 1) % 3] * pose[2, (i + 2) % 3] - pose[1, (i + 2) % 3] * pose[2, (i + 1) % 3]
        )
        for j in range(i + 1):
            error += abs(pose[0, i] * pose[0, j] + pose[1, i] * pose[1, j] + pose[2, i] * pose[2, j] - (i == j))
    return bool(error < 3 * RIGID and volume > 0)


@pinned
def _begin(sensors: Single, pose: Floats, stamp: float, interval_s: float, period_s: float, boxes: int) -> None:
    sensor, travel, turn = sensors[0], 0.0, 0.0
    for i in range(3):
        travel += (pose[i, 3] - sensor.pose[i, 3]) ** 2
        for j in range(4):
            turn += (pose[i, j] - sensor.pose[i, j]) ** 2 / 2 * (j < 3)
            sensor.pose[i, j] = pose[i, j]
    sensor.travel_m, sensor.turn = (math.sqrt(travel), math.sqrt(turn)) if sensor.frames else (0.0, 0.0)
    sensor.stamp, sensor.interval_s, sensor.period_s = stamp, interval_s, period_s
    sensor.frames, sensor.boxes = sensor.frames + 1, sensor.boxes + boxes
