"""A very wide reach for a track that has just lost its object, when nothing else explains a box."""

import math

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints, Record, Records
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.geometry import put, touching
from g2mot_ros.core.kernels import kernel

NEWBORN_REACH, KNOWN_REACH = 15.0, 3.0  # box sizes; a newborn's speed is unknown
NEWBORN_WARINESS, KNOWN_WARINESS = 100.0, 2000.0  # of a scene where unexplained boxes are common
STRAYS_RATE = 0.05

STRAYS = np.dtype([("per_frame", float)])  # trusted boxes that started a track


@kernel
def leaps(tracks: Records, detections: Records, matches: Ints, strays: Record, reward: float) -> tuple[Records, Floats]:
    """Pairs of the tracks and trusted detections that are left over, with their gains."""
    free = np.ones(len(detections), np.bool_)
    windows = np.full((len(tracks), 4), np.nan)
    for row, track in enumerate(tracks):
        if 0 <= matches[row] < len(detections):
            free[matches[row]] = False
        elif not track.misses:
            reach = (NEWBORN_REACH if track.hits == 1 else KNOWN_REACH) * math.sqrt(track.box[2] * track.box[3])
            put(windows[row], (track.box[0] - reach, track.box[1] - reach, track.box[0] + reach, track.box[1] + reach))
    centres, rows, count = np.empty((len(detections), 4)), np.empty(len(detections), np.int64), 0
    for row, detection in enumerate(detections):
        if free[row] and detection.trust > 0:
            put(centres[count], (detection.box[0], detection.box[1], detection.box[0], detection.box[1]))
            rows[count] = row
            count += 1
    pairs = touching(windows, centres[:count])
    gains, useful = np.empty(len(pairs)), 0
    for pair in pairs:
        row, column = pair.track, rows[pair.detection]
        gains[useful] = reward - _cost(tracks[row], detections[column], strays.per_frame)
        pairs[useful].track, pairs[useful].detection = row, column
        useful += gains[useful] > 0
    return pairs[:useful], gains[:useful]


@kernel
def _cost(track: Record, detection: Record, strays_per_frame: float) -> float:
    box, seen = track.box, detection.box
    far = ((seen[0] - box[0]) ** 2 + (seen[1] - box[1]) ** 2) / (box[2] * box[3])
    misfit = (seen[2] - box[2]) ** 2 / (track.box_var[2] + detection.noise_var[2])
    misfit += (seen[3] - box[3]) ** 2 / (track.box_var[3] + detection.noise_var[3])
    wariness = NEWBORN_WARINESS if track.hits == 1 else KNOWN_WARINESS
    return 0.7 * math.log(1 + far) + 3 * math.log(1 + misfit / 4) + math.log(1 + wariness * strays_per_frame)


@kernel
def count_strays(strays: Record, detections: Records) -> None:
    count = 0
    for detection in detections:
        count += detection.track == NONE and detection.trust > 0
    strays.per_frame += STRAYS_RATE * (count - strays.per_frame)


@kernel
def reopen(axes: Record, axis: int, error: float, interval_s: float) -> None:
    """Admit that the speed changed by as much as the leap needs."""
    axes.value_var[axis] += error**2
    axes.cross_var[axis] += error**2 / interval_s
    axes.speed_var[axis] += 1.1 * (error / interval_s) ** 2
