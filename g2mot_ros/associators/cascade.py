"""DeepSORT's association (Wojke et al., 2017)."""

import numpy as np

from g2mot_ros.associators.gallery import GallerySettings, add_to_galleries, cosine_distances, gated, overlap_stage
from g2mot_ros.core.arrays import Ints
from g2mot_ros.core.assignment import assign, no_matches
from g2mot_ros.core.frame import Frame
from g2mot_ros.core.settings import setting
from g2mot_ros.core.table import TrackTable


class CascadeSettings(GallerySettings):
    max_cosine_distance: float = setting(0.2, "The furthest that a match may be from the gallery", low=0.001, high=2)


class Cascade:
    """The nearest of a track's past embeddings inside a Mahalanobis gate, recent tracks first; then overlap.

    Where a pair has no embeddings, its Mahalanobis distance stands in.
    """

    Settings = CascadeSettings

    def __init__(self, settings: CascadeSettings) -> None:
        self._settings = settings

    def match(self, table: TrackTable, frame: Frame) -> Ints:
        settings, tracks = self._settings, table.tracks
        pairs, misfits = gated(table, frame, settings.gate)
        strong = frame.detections["score"][pairs["detection"]] >= settings.min_score
        kept = strong & tracks["confirmed"][pairs["track"]]
        pairs, misfits = pairs[kept], misfits[kept]
        distances = cosine_distances(table, frame, pairs, settings.gallery_size) / settings.max_cosine_distance
        gains = 1 - np.where(np.isnan(distances), misfits, distances)

        matches = no_matches(table)
        misses = tracks["misses"][pairs["track"]]
        for level in np.unique(misses):
            assign(table, frame, matches, pairs, gains * (misses == level))
        overlap_stage(table, frame, matches, settings, last_seen=False)
        return matches

    def remember(self, table: TrackTable, frame: Frame) -> None:
        add_to_galleries(table, frame, self._settings.gallery_size)
