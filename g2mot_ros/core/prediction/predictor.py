"""The state behind `Tracker.predict`, which a tracker has only once that has been called."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Floats, Image, Ints, Records
from g2mot_ros.core.camera_motion import frame_history
from g2mot_ros.core.frame import Frame
from g2mot_ros.core.prediction import borders, extrapolation, follower
from g2mot_ros.core.prediction.follower import Follower
from g2mot_ros.core.prediction.live_rows import live_rows
from g2mot_ros.core.prediction.median_flow import FOLLOWED
from g2mot_ros.core.table import TrackTable
from g2mot_ros.core.tracks import MAX_HORIZON_S, REPORT, describe

if TYPE_CHECKING:
    from g2mot_ros.core.flow.history import History

PATIENCE_PERIODS, LEAST_PATIENCE_S = 3.0, 1.0  # for the next detections, from when the last came
FIRST_PERIOD_S = 1.0
BRIDGED_S = 0.6  # a track that the detector misses stays live for this long, if its pixels are followed throughout
_NONE_FOLLOWED = np.zeros(0, FOLLOWED)


class _Latest(NamedTuple):
    reported: Records
    rows: Ints  # their places in the table
    stamp: float
    image_size: tuple[int, int] | None


class Predictor:
    def __init__(self, now: float, wrap_width: int) -> None:
        self.now, self._wrap_width = now, wrap_width
        self._latest: _Latest | None = None
        self._due_at = math.inf
        self._follower: Follower | None = None
        self._history: History | None = None
        self._object_px = math.inf  # the width of the narrower objects
        self._was_live: Ints = np.empty(0, np.int64)  # ids

    @property
    def is_overdue(self) -> bool:
        """Whether the next detections should have come by now."""
        return self.now > self._due_at

    def predict(self, table: TrackTable, now: float, image: Image | None) -> Records:
        """The rows of a `Tracks`."""
        self.now = now
        if image is not None:
            self._history = frame_history(table)
            if kept := self._history.add(now, image, self._object_px):
                kept.live = True
        if not (latest := self._latest) or self.is_overdue or now < latest.stamp - MAX_HORIZON_S:
            return np.empty(0, REPORT)
        if self._history and latest.stamp < self._history.resized_at:
            return np.empty(0, REPORT)
        followed, followed_s = _NONE_FOLLOWED, 0.0
        width, height = latest.image_size or table.memory(borders.LAYOUT)[2][0]["size"]
        if self._history and self._history.frames:
            self._follower = self._follower or Follower(table, latest.stamp, self._wrap_width)
            self._follower.follow(self._history, now)
            followed, followed_s = self._follower.followed, self._follower.stamp - latest.stamp
            width, height = self._history.frames[-1].size
        picture = np.array([-math.inf, 0, math.inf, height] if self._wrap_width else [0, 0, width, height], float)
        times = now - latest.stamp, followed_s
        return live_rows(table.memory(extrapolation.LAYOUT), latest.reported, latest.rows, followed, times, picture)

    def rewind(self) -> None:
        self.now, self._follower = -math.inf, None
        if self._history:
            self._history.clear()

    def guides(self, table: TrackTable, frame: Frame) -> tuple[Floats, Floats] | None:
        """Before a frame's match: each track's box by the pixels or NaN, and the variance of that step."""
        latest, self._follower = self._latest, None
        if latest:  # deaths have moved the rows, and the frame may yet fail
            self._latest = latest._replace(reported=latest.reported[:0], rows=latest.rows[:0])
        if not (self._history and latest) or frame.stamp > self._due_at:
            return None
        if frame.image is not None:
            self._history.add(frame.stamp, frame.image, self._object_px)
        if not any(step.after.live for step in self._history.steps(latest.stamp, frame.stamp)):
            return None
        following = Follower(table, latest.stamp, self._wrap_width)
        following.follow(self._history, frame.stamp)
        self._was_live = latest.reported["id"]
        return following.guides(table, frame.stamp)

    def note_update(
        self,
        table: TrackTable,
        camera: Floats | None,
        report: bytes,
        stamp: float,
        period_s: float,
        image_size: tuple[int, int] | None,
    ) -> None:
        """`period_s` is zero until there have been two frames. It is then taken for the delay, or for a long one."""
        patience_s = max(PATIENCE_PERIODS * (period_s or max(self.now - stamp, FIRST_PERIOD_S)), LEAST_PATIENCE_S)
        self._due_at = min(max(self.now, stamp) + patience_s, stamp + MAX_HORIZON_S)
        tracks, reported = table.tracks, np.frombuffer(bytearray(report), REPORT)
        if self._history:
            reported = np.concatenate([reported, self._bridged(table, stamp)])
        rows = table.rows_of(reported["id"])
        self._latest, self._follower = _Latest(reported, rows, stamp, image_size), None
        extrapolation.learn(table.memory(extrapolation.LAYOUT), stamp)
        borders.learn_borders(table.memory(borders.LAYOUT))
        follower.note_motion(table.memory(follower.LAYOUT), follower.STILL if camera is None else camera.copy(), stamp)
        if self._history:
            self._history.forget_before(stamp)
            sides = np.sort(tracks["box"][rows, 2:].min(axis=1))
            self._object_px = float(sides[len(sides) // 4]) if len(sides) else math.inf

    def _bridged(self, table: TrackTable, stamp: float) -> Records:
        tracks, motions, _ = table.memory(follower.LAYOUT)
        missed = tracks[motions["by_flow"] & (tracks["misses"] > 0) & ~tracks["shown"]]
        return describe(missed[(missed["seen_at"] >= stamp - BRIDGED_S) & np.isin(missed["id"], self._was_live)], stamp)
