"""Learns what this detector's scores mean.

A score is first read relative to the usual score of a tracked object, which takes out the detector's scale. That guess
is then corrected by how often boxes with such a score have continued a track.
"""

import math

import numpy as np

from g2mot_ros.core.arrays import Record, Records
from g2mot_ros.core.kernels import kernel
from g2mot_ros.core.odds import chance, log_odds

LOWEST_USUAL = 0.5  # until tracks say otherwise, so that the clutter of an empty room is not taken for the usual
IGNORED_BELOW = 0.3  # of the usual score
LEAST_TRUST = -2.5
BINS, BINS_PER_UNIT = 34, 24  # over the relative score
MEMORY_S = 30.0
SLOWEST_RATE = 0.002
UPWARD = 0.8  # the usual score is this expectile of the tracked ones

SCALE = np.dtype(
    [
        ("usual", float),
        ("highest", float),
        ("lessons", float),
        ("boxes", float, BINS),
        ("claimed", float, BINS),
    ]
)


@kernel
def rate_scores(scale: Record, detections: Records, rules: Record) -> None:
    """Set each detection's `trust`."""
    _follow_best(scale, detections)
    ignored_below = IGNORED_BELOW * min(scale.usual, scale.highest) if scale.highest > 0 else -math.inf
    for detection in detections:
        if detection.score < ignored_below:
            detection.trust = -math.inf
            continue
        relative = _relative(scale, detection.score)
        guess = min(max(rules.score_slope * (relative - rules.even_score), LEAST_TRUST), rules.most_trust)
        place = _bin(relative)
        boxes = scale.boxes[place] + (scale.boxes[place - 1] + scale.boxes[place + 1]) / 2
        claimed = scale.claimed[place] + (scale.claimed[place - 1] + scale.claimed[place + 1]) / 2
        record = log_odds((claimed + rules.score_patience * chance(guess)) / (boxes + rules.score_patience))
        detection.trust = min((guess + record) / 2, rules.most_trust)


@kernel
def learn_scores(scale: Record, tracks: Records, interval_s: float) -> None:
    """A box that started a track counts against its score, and one that continued a track past two boxes for it."""
    kept = math.exp(-interval_s / MEMORY_S)
    for place in range(BINS):
        scale.boxes[place] *= kept
        scale.claimed[place] *= kept
    for track in tracks:
        if track.misses:
            continue
        if track.hits != 2:
            place = _bin(_relative(scale, track.score))
            scale.boxes[place] += 1
            scale.claimed[place] += track.hits > 2
        if track.confirmed and track.hits > 1 and scale.highest > 0:
            scale.lessons += 1
            excess = min(max(track.score, 0.0), 2 * scale.usual) - scale.usual
            pull = 2 * excess * (UPWARD if excess > 0 else 1 - UPWARD)
            scale.usual += max(SLOWEST_RATE, 1 / (scale.lessons + 5)) * pull


@kernel
def _follow_best(scale: Record, detections: Records) -> None:
    """Until there are tracks to learn from, the usual score is the best so far; past 1, that of this frame."""
    best = 0.0
    for detection in detections:
        best = max(best, detection.score)
    scale.highest = max(scale.highest, best)
    if scale.lessons == 0:
        scale.usual = max(min(scale.usual, 1.0), best, LOWEST_USUAL)


@kernel
def _relative(scale: Record, score: float) -> float:
    """A detector that has given no positive score does not use them."""
    return float(score / scale.usual) if scale.highest > 0 else 1.0


@kernel
def _bin(relative: float) -> int:
    return 1 + int(min(max(relative * BINS_PER_UNIT, 0.0), BINS - 3.0))
