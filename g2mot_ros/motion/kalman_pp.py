"""Kalman++, from KAM-SORT (Le Dinh Anh et al., 2024)."""

import numpy as np

from g2mot_ros.core.arrays import Ints
from g2mot_ros.core.assignment import assign
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.overlaps import pair_ious, within_reach
from g2mot_ros.core.settings import setting
from g2mot_ros.core.table import TrackTable
from g2mot_ros.motion.kalman import Kalman, KalmanSettings

TIE_BREAK = 1e-3  # of IoU: the worth of nearness, which alone ranks pairs that do not overlap


class KalmanPlusPlusSettings(KalmanSettings):
    alpha: float = setting(1.0, "Half the second phase's window", unit="standard deviations", low=0, high=10)


class KalmanPlusPlus(Kalman):
    """`kalman` with a second matching phase: leftovers pair up by IoU inside a window set by the covariance."""

    Settings = KalmanPlusPlusSettings

    def __init__(self, settings: KalmanPlusPlusSettings) -> None:
        super().__init__(settings)
        self._alpha = settings.alpha

    def recover(self, table: TrackTable, frame: Frame, matches: Ints) -> Ints:
        tracks, detections = table.tracks, frame.detections
        matches = np.array(matches, np.int64)
        window = np.ascontiguousarray(self._alpha * np.sqrt(tracks["box_var"][:, :2]))
        window[matches != NONE] = np.nan
        pairs = within_reach(tracks, detections, window)
        offsets = np.abs(detections["box"][pairs["detection"], :2] - tracks["box"][pairs["track"], :2])
        reach = window[pairs["track"]]
        inside = (offsets < reach).all(axis=1)
        nearness = 1 / (1 + np.hypot(*offsets.T) / np.maximum(np.hypot(*reach.T), 1e-12))
        assign(table, frame, matches, pairs, inside * (pair_ious(tracks, detections, pairs) + TIE_BREAK * nearness))
        return matches
