"""Undoes a swap that the first of several cameras made, once those with the same stamp have placed both objects.

Along one line of sight two neighbours are easily confused, and later cameras then follow that mistake. Each track's
measurements at this stamp are one fused position, which is weighed afresh against both tracks' predictions.
"""

import math

import numpy as np

from g2mot_ros.core.arrays import Floats, Record, Records
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.geometry import put, touching
from g2mot_ros.core.kernels import kernel, pinned, routine
from g2mot_ros.core.table import Memory
from g2mot_ros.world import imm, motion

LEAST_DOUBT = 0.005
REACH = 3.0  # standard deviations of the manoeuvring model's prediction
NOISE = 2.0  # times the fused variance, since the cameras share errors of shape
LEAST_INFORMATION = 1e-6


@pinned
def exchange(memory: Memory, detections: Records) -> None:
    (tracks, bodies, _), windows = memory, np.empty((len(memory[0]), 4))
    for row, body in enumerate(bodies):
        half = math.nan
        if body.frames > 1 and body.doubt > LEAST_DOUBT and body.prior.weight[0]:
            half = REACH * math.sqrt(body.prior.cov[imm.MANOEUVRING, 0, 0])
        put(windows[row], (body.mean[0] - half, body.mean[1] - half, body.mean[0] + half, body.mean[1] + half))
    spare, scratch = np.empty(4, imm.FILTER), np.empty((5, 3))
    for pair in touching(windows, windows):
        first, second = bodies[pair.track], bodies[pair.detection]
        if pair.track < pair.detection:
            kept = _refit(first, first, spare[0], scratch) + _refit(second, second, spare[1], scratch)
            if _refit(first, second, spare[2], scratch) + _refit(second, first, spare[3], scratch) > kept:
                imm.copy(spare[2], first.imm)
                imm.copy(spare[3], second.imm)
                _swap_measurements(first, second)
                _swap_detections(tracks, detections, pair.track, pair.detection)


@routine
def _refit(body: Record, seen: Record, fitted: Record, scratch: Floats) -> float:
    """Write the body's prediction, corrected by what was `seen`, and return the log-likelihood of that.

    The rows of the information matrix's Cholesky factor are independent measurements with unit noise.
    """
    axes, place, noise_var = scratch[:3], scratch[3], scratch[4]
    for i in range(3):
        place[i], noise_var[i] = seen.pull[i], NOISE
        for j in range(3):
            total = seen.information[i, j]
            for k in range(i):
                total -= axes[k, i] * axes[k, j]
            axes[i, j] = 0.0 if j < i else math.sqrt(max(total, LEAST_INFORMATION)) if j == i else total / axes[i, i]
        for k in range(i):
            place[i] -= axes[k, i] * place[k]
        place[i] /= axes[i, i]
    for i in range(2, -1, -1):
        for k in range(i + 1, 3):
            place[i] -= axes[i, k] * place[k]
        place[i] /= axes[i, i]
    for i in range(3):
        place[i] += seen.origin[i]
    imm.copy(body.prior, fitted)
    return imm.correct(fitted, scratch[3:4], axes, noise_var)


@kernel
def _swap_measurements(first: Record, second: Record) -> None:
    for i in range(3):
        first.origin[i], second.origin[i] = second.origin[i], first.origin[i]
        first.pull[i], second.pull[i] = second.pull[i], first.pull[i]
        for j in range(3):
            first.information[i, j], second.information[i, j] = second.information[i, j], first.information[i, j]
    motion.summarise(first)
    motion.summarise(second)


@kernel
def _swap_detections(tracks: Records, detections: Records, first: int, second: int) -> None:
    tracks[first].detection, tracks[second].detection = tracks[second].detection, tracks[first].detection
    for row in (first, second):
        if tracks[row].detection != NONE:
            detections[tracks[row].detection].track = row
