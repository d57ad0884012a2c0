"""Learns how objects come and go in this scene: how often new ones appear, and whether lost ones return."""

import math

import numpy as np

from g2mot_ros.core.arrays import Record
from g2mot_ros.core.kernels import kernel

ESTABLISHED_HITS = 5
BRIEF_MISSES = 2
LONG_LOSS_S = 0.3
LOSSES_KEPT = 100
FIRST_LOSSES, FIRST_BRIEF_LOSSES = 4, 1  # sceptical, so that no track coasts until the detector has earned it
TURNOVER_MEMORY_S = 5.0
LEAST_TURNOVER, USUAL_TURNOVER = 0.02, 0.1  # births per track per second

HABITS = np.dtype(
    [(name, float) for name in ("excess_turnover", "losses", "brief_losses", "long_losses", "long_returns")]
)


@kernel
def is_established(track: Record) -> bool:
    return bool(track.confirmed and track.hits >= ESTABLISHED_HITS)


@kernel
def churn(habits: Record) -> float:
    """The log of how much more often than usual objects are born."""
    return math.log1p(habits.excess_turnover / USUAL_TURNOVER)


@kernel
def return_odds(habits: Record) -> float:
    """Log-odds that a long-lost track comes back."""
    return math.log((habits.long_returns + 2) / (habits.long_losses - habits.long_returns + 2))


@kernel
def brief_share(habits: Record) -> float:
    """The share of losses that were only the detector's blink."""
    return float((habits.brief_losses + FIRST_BRIEF_LOSSES) / (habits.losses + FIRST_LOSSES))


@kernel
def note_births(habits: Record, births: int, followed: int, interval_s: float) -> None:
    faded = -math.expm1(-interval_s / TURNOVER_MEMORY_S)
    habits.excess_turnover += faded * (LEAST_TURNOVER - USUAL_TURNOVER - habits.excess_turnover)
    habits.excess_turnover += births / (followed + 1) / TURNOVER_MEMORY_S


@kernel
def note_miss(habits: Record, track: Record) -> None:
    if track.misses == BRIEF_MISSES + 1 and is_established(track):
        _count_loss(habits, 0.0)


@kernel
def note_return(habits: Record, track: Record, misses: int, lost_s: float) -> None:
    if misses and is_established(track):
        if misses <= BRIEF_MISSES:
            _count_loss(habits, 1.0)
        if lost_s * (misses + 1) / misses > LONG_LOSS_S:
            _count_long_loss(habits, 1.0)


@kernel
def note_death(habits: Record, track: Record) -> None:
    if is_established(track):
        if track.misses <= BRIEF_MISSES:
            _count_loss(habits, 0.0)
        _count_long_loss(habits, 0.0)


@kernel
def _count_loss(habits: Record, brief: float) -> None:
    kept = min(LOSSES_KEPT / (habits.losses + 1), 1.0)
    habits.losses, habits.brief_losses = kept * (habits.losses + 1), kept * (habits.brief_losses + brief)


@kernel
def _count_long_loss(habits: Record, returned: float) -> None:
    kept = min(LOSSES_KEPT / (habits.long_losses + 1), 1.0)
    habits.long_losses, habits.long_returns = kept * (habits.long_losses + 1), kept * (habits.long_returns + returned)
