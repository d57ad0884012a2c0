"""An associator."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from g2mot_ros.core.arrays import Embeddings, Ints, Records
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.settings import Settings, setting
from g2mot_ros.core.table import TrackTable


class NearestSettings(Settings):
    reach_px: float = setting(60.0, "The highest cost of a match", unit="px", low=0)
    look_px: float = setting(100.0, "The cost of a wholly different look", unit="px", low=0)


class Nearest:
    """The cheapest assignment by distance between centres, plus a cost for looking different."""

    Settings = NearestSettings

    def __init__(self, settings: NearestSettings) -> None:
        self._settings = settings

    def match(self, table: TrackTable, frame: Frame) -> Ints:
        cost = cdist(table.tracks["box"][:, :2], frame.detections["box"][:, :2])
        if (looks := _looks(frame)) is not None:
            remembered = _memory(table, looks)["look"]
            cost += self._settings.look_px * (1 - remembered @ looks.T) * remembered.any(axis=1, keepdims=True)
        rows, columns = linear_sum_assignment(cost.clip(max=self._settings.reach_px))
        within_reach = cost[rows, columns] < self._settings.reach_px
        matches = np.full(len(table), NONE)
        matches[rows[within_reach]] = columns[within_reach]
        return matches

    def remember(self, table: TrackTable, frame: Frame) -> None:
        if (looks := _looks(frame)) is not None:
            seen = table.tracks["detection"] != NONE
            _memory(table, looks)["look"][seen] = looks[table.tracks["detection"][seen]]


def _looks(frame: Frame) -> Embeddings | None:
    """Every detection's embedding, if the frame has any."""
    if frame.appearance is None:
        return None
    looks = frame.appearance.unit(np.arange(len(frame.detections)))
    return looks if looks.size else None


def _memory(table: TrackTable, looks: Embeddings) -> Records:
    """Each track's last look. It is kept in the table, so it goes when the track does."""
    return table.columns("nearest", np.dtype([("look", np.float32, looks.shape[1:])]))
