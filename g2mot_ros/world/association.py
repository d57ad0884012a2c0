"""Matches one sensor's detections to the tracks."""

import math

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints, Records
from g2mot_ros.core.assignment import Components, settle
from g2mot_ros.core.geometry import four, put, touching
from g2mot_ros.core.kernels import pinned
from g2mot_ros.core.marginals import marginals
from g2mot_ros.core.table import Memory
from g2mot_ros.world.boxes import shape_cost
from g2mot_ros.world.motion import log_likelihood

REWARD_2D, REWARD_3D = 2.5, 6.0  # log-odds of a match within one unit on each row, against a new object
TRUST_WEIGHT, EXISTENCE_WEIGHT, SURE_ODDS, TENTATIVE_PENALTY = 0.5, 0.7, 2.0, 1.5
MOST_GAIN = 50.0


@pinned
def match(
    memory: Memory, detections: Records, expected: Records, measured: Records, matches: Ints
) -> tuple[Components | None, Records, Floats]:
    """Fills in the matches that need no solver. Returns the rest, and each near pair with its log-odds."""
    (tracks, bodies, _), scratch = memory, np.empty((5, 3))
    windows, targets = np.empty((len(expected), 4)), np.empty((len(measured), 4))
    for row, own in enumerate(expected):
        put(windows[row], four(own.window))
    for row, seen in enumerate(measured):
        put(targets[row], four(seen.target))
    pairs = touching(windows, targets)
    gains, count = np.empty(len(pairs)), 0
    for pair in pairs:
        body, own, seen = bodies[pair.track], expected[pair.track], measured[pair.detection]
        gain = log_likelihood(body, own, seen, scratch) + TRUST_WEIGHT * min(detections[pair.detection].trust, 0.0)
        gain += EXISTENCE_WEIGHT * min(body.odds - SURE_ODDS, 0.0) - TENTATIVE_PENALTY * (
            not tracks[pair.track].confirmed
        )
        gain += REWARD_3D - shape_cost(body, seen) if seen.solid[3] > 0 else REWARD_2D
        pairs[count], gains[count] = pair, min(gain, MOST_GAIN)
        count += gain > 0
    return settle(tracks, detections, matches, pairs[:count], gains[:count]), pairs[:count], gains[:count]


@pinned
def weigh(tracks: Records, detection_count: int, pairs: Records, gains: Floats) -> None:
    """Set each track's `doubt`, once the matches are linked."""
    rows, columns, odds = np.empty(len(pairs), np.int64), np.empty(len(pairs), np.int64), np.empty(len(pairs))
    for index, pair in enumerate(pairs):
        rows[index], columns[index], odds[index] = pair.track, pair.detection, math.exp(gains[index])
    probabilities = marginals(rows, columns, odds, len(tracks), detection_count)
    for track in tracks:
        track.doubt = 0.0
    for index, pair in enumerate(pairs):
        if tracks[pair.track].detection == pair.detection:
            tracks[pair.track].doubt = 1 - probabilities[index]
