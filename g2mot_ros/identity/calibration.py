"""Turns a similarity into log-odds, by what one object's views and different objects' have scored in this scene."""

import math

import numpy as np

from g2mot_ros.core.arrays import Record, Single
from g2mot_ros.core.kernels import kernel, single

FIRST_SAME, FIRST_DIFFERENT, PRIOR_SAMPLES, MEMORY_SAMPLES = 0.85, 0.0, 3.0, 200.0  # mean similarities
EVEN = 0.63  # the odds are even this share of the way from different objects' similarity to one object's
SLOPE, CLEAR_GAP = 20.0, 0.6  # log-odds for each unit of similarity, once the two means are this far apart
LOOKALIKE_SHIFT, USUAL_LOOKALIKE = 0.35, 0.4  # cohort normalisation: more is asked where another object is alike
TWIN_SLOPE = 60.0  # no view can tell an object from its twin, so log-odds are at most this times their distance
LEAST_ODDS, MOST_ODDS = -6.0, 12.0
HALF_TRACK_VIEWS, HALF_ENTRY_VIEWS = 0.5, 1.0  # so many views give half the evidence that many would
FIRST_RETURNS, PRIOR_ARRIVALS, MEMORY_ARRIVALS, RETURNS_RANGE = 0.5, 2.0, 30.0, (0.03, 0.97)
DEPENDABLE_SAMPLES = 40.0  # about 25 s of one object, or 3 s of eight

RUNNING_MEAN = np.dtype([("count", float), ("mean", float)])
CALIBRATION = np.dtype([("same", RUNNING_MEAN), ("different", RUNNING_MEAN), ("returns", RUNNING_MEAN)])


def new_calibration() -> Single:
    return single(
        CALIBRATION,
        same=(PRIOR_SAMPLES, FIRST_SAME),
        different=(PRIOR_SAMPLES, FIRST_DIFFERENT),
        returns=(PRIOR_ARRIVALS, FIRST_RETURNS),
    )


@kernel
def log_likelihood_ratio(
    calibration: Record, similarity: float, lookalike: float, track_views: float, entry_views: float
) -> float:
    """That views of a track and of an entry are of one object, against two. Where everything is alike it is zero."""
    gap = max(calibration.same.mean - calibration.different.mean, 0.0)
    even = calibration.different.mean + EVEN * gap + LOOKALIKE_SHIFT * (lookalike - USUAL_LOOKALIKE)
    odds = SLOPE * min(gap / CLEAR_GAP, 1.0) * (similarity - even)
    odds = min(max(odds, LEAST_ODDS), MOST_ODDS, TWIN_SLOPE * (1 - lookalike))
    return float(odds * track_views / (track_views + HALF_TRACK_VIEWS) * entry_views / (entry_views + HALF_ENTRY_VIEWS))


@kernel
def note_similarity(mean: Record, similarity: float) -> None:
    _add(mean, similarity, MEMORY_SAMPLES)


@kernel
def is_dependable(calibration: Record) -> bool:
    return bool(calibration.same.count >= DEPENDABLE_SAMPLES)


@kernel
def note_arrival(calibration: Record, return_probability: float) -> None:
    _add(calibration.returns, return_probability, MEMORY_ARRIVALS)


@kernel
def return_odds(calibration: Record) -> float:
    """Log-odds that a new track is of a known object: high in a room, and low in a street."""
    share = min(max(calibration.returns.mean, RETURNS_RANGE[0]), RETURNS_RANGE[1])
    return math.log(share / (1 - share))


@kernel
def _add(mean: Record, value: float, memory: float) -> None:
    mean.count = min(mean.count + 1, memory)
    mean.mean += (value - mean.mean) / mean.count
