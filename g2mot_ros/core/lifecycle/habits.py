"""Learns how objects come and go in this scene: how often new ones appear, and how often a miss is only brief."""

import math

import numpy as np

from g2mot_ros.core.arrays import Record
from g2mot_ros.core.kernels import kernel

ESTABLISHED_HITS = 5
BRIEF_MISSES = 2
LOSSES_KEPT = 100
FIRST_LOSSES, FIRST_BRIEF_LOSSES = 4, 1  # sceptical, so that no track coasts until the detector has earned it
TURNOVER_MEMORY_S = 5.0
LEAST_TURNOVER, USUAL_TURNOVER = 0.02, 0.1  # births per track per second

HABITS = np.dtype([("excess_turnover", float), ("losses", float), ("brief_losses", float)])


@kernel
def is_established(track: Record) -> bool:
    return bool(track.confirmed and track.hits >= ESTABLISHED_HITS)


@kernel
def churn(habits: Record) -> float:
    """The log of how much more often than usual objects are born."""
    return math.log(1 + habits.excess_turnover / USUAL_TURNOVER)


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
def note_return(habits: Record, track: Record, misses: int) -> None:
    if 0 < misses <= BRIEF_MISSES and is_established(track):
        _count_loss(habits, 1.0)


@kernel
def note_death(habits: Record, track: Record) -> None:
    if track.misses <= BRIEF_MISSES and is_established(track):
        _count_loss(habits, 0.0)


@kernel
def _count_loss(habits: Record, brief: float) -> None:
    kept = min(LOSSES_KEPT / (habits.losses + 1), 1.0)
    habits.losses, habits.brief_losses = kept * (habits.losses + 1), kept * (habits.brief_losses + brief)
