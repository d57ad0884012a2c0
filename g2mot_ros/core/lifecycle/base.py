"""What all rules of birth and death share."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from g2mot_ros.core.arrays import Ints, Mask, Record
from g2mot_ros.core.frame import Frame
from g2mot_ros.core.kernels import kernel, packed
from g2mot_ros.core.settings import Settings, setting
from g2mot_ros.core.table import TrackTable


class LifecycleSettings(Settings):
    detection_share: float = setting(
        0.0, "The reported box is this share of the detection, and the rest the filter's estimate", low=0, high=1
    )
    coast_s: float = setting(0.0, "How long a missed track is always shown, on prediction", unit="s", low=0, high=600)


class Lifecycle(ABC):
    Settings: ClassVar[type[LifecycleSettings]]

    def __init__(self, settings: LifecycleSettings) -> None:
        self.detection_share = settings.detection_share
        self._packed = packed(settings, self.Settings)

    def begin(self, table: TrackTable, frame: Frame) -> None:
        """Deaths come before matching, so that a track which ran out during a gap in the input takes no box."""
        if (dead := self._review(table, frame)) is not None:
            table.remove(dead)

    def advance(self, table: TrackTable, frame: Frame) -> None:
        if (born := self._born(frame)) is not None:
            table.add(frame, born)
        self._judge(table, frame)

    @abstractmethod
    def _review(self, table: TrackTable, frame: Frame) -> Ints | None:
        """Set each detection's `trust` and each track's `prior`. Returns the rows of any tracks that end, ascending."""

    @abstractmethod
    def _born(self, frame: Frame) -> Ints | None:
        """The rows of any unmatched detections that start tracks."""

    @abstractmethod
    def _judge(self, table: TrackTable, frame: Frame) -> None:
        """Note the sightings, and set each track's `confirmed` and `shown`."""


@kernel
def marked(marks: Mask) -> Ints | None:
    """Their rows. None where there are none, since handing even an empty array to Python is slow."""
    rows, count = np.empty(len(marks), np.int64), 0
    for row in range(len(marks)):
        rows[count] = row
        count += marks[row]
    return rows[:count] if count else None


@kernel
def is_sound(track: Record) -> bool:
    """A track whose estimate has gone bad is retired alone."""
    total = track.box[0] + track.box[1] + track.box[2] + track.box[3] + track.box_var[0] + track.box_var[1]
    return bool(math.isfinite(total) and track.box[2] > 0 and track.box[3] > 0)


@kernel
def is_coasting(track: Record, coast_s: float, stamp: float) -> bool:
    return bool(track.shown and coast_s > 0 and stamp - track.seen_at <= coast_s)


@kernel
def lost_s(track: Record, stamp: float, period_s: float) -> float:
    """For how long a track had gone unseen when this frame was due. Misses count even if the stamps stand still."""
    return float(max(stamp - track.seen_at - period_s, track.misses * period_s))
