"""ODESA's association (Mykheievskyi et al., 2020), with the switches of its Table A.1."""

import numpy as np

from g2mot_ros.associators.gallery import GallerySettings, add_to_galleries, cosine_distances, gated, overlap_stage
from g2mot_ros.core.arrays import Ints
from g2mot_ros.core.assignment import assign, no_matches
from g2mot_ros.core.frame import Frame
from g2mot_ros.core.overlaps import within_reach
from g2mot_ros.core.settings import setting
from g2mot_ros.core.table import TrackTable

ANYWHERE_PX = 1e6


class OdesaSettings(GallerySettings):
    max_distance: float = setting(0.9, "The largest Euclidean distance from a match to the gallery", low=0.01, high=2)
    metric_stage: bool = setting(True, "Match on embeddings (MA)")
    iou_stage: bool = setting(True, "Match what is left on overlap (IoU)")
    prediction: bool = setting(True, "That overlap is with the filter's prediction, not the last sighting (KF)")
    gating: bool = setting(True, "Embeddings match only inside the Mahalanobis gate (MG)")


class Odesa:
    """One assignment on the distance to each track's gallery of embeddings, inside a gate; then overlap.

    Where a pair has no embeddings, its Mahalanobis distance stands in.
    """

    Settings = OdesaSettings

    def __init__(self, settings: OdesaSettings) -> None:
        self._settings = settings

    def match(self, table: TrackTable, frame: Frame) -> Ints:
        matches = no_matches(table)
        if self._settings.metric_stage:
            self._match_embeddings(table, frame, matches)
        if self._settings.iou_stage:
            overlap_stage(table, frame, matches, self._settings, last_seen=not self._settings.prediction)
        return matches

    def remember(self, table: TrackTable, frame: Frame) -> None:
        if self._settings.metric_stage:
            add_to_galleries(table, frame, self._settings.gallery_size)

    def _match_embeddings(self, table: TrackTable, frame: Frame, matches: Ints) -> None:
        settings = self._settings
        if settings.gating:
            pairs, misfits = gated(table, frame, settings.gate)
        else:
            pairs = within_reach(table.tracks, frame.detections, np.full((len(table), 2), ANYWHERE_PX))
            misfits = np.ones(len(pairs))
        strong = frame.detections["score"][pairs["detection"]] >= settings.min_score
        pairs, misfits = pairs[strong], misfits[strong]
        distances = np.sqrt(2 * cosine_distances(table, frame, pairs, settings.gallery_size)) / settings.max_distance
        assign(table, frame, matches, pairs, 1 - np.where(np.isnan(distances), misfits, distances))
