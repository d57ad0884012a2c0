"""DeepSORT's association (Wojke et al., 2017)."""

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Floats, Ints, Records
from g2mot_ros.core.assignment import assign, no_matches
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.kernels import kernel
from g2mot_ros.core.overlaps import overlapping, within_reach
from g2mot_ros.core.settings import Settings, setting
from g2mot_ros.core.table import TrackTable

CHI_SQUARE_95 = 9.4877  # with 4 degrees of freedom


class GallerySettings(Settings):
    min_score: float = setting(0.3, "Detections below this score are ignored", low=0, high=1)
    gallery_size: int = setting(100, "How many of its latest embeddings a track keeps", low=1, high=1000)
    max_cosine_distance: float = setting(0.2, "The furthest that a match may be from the gallery", low=0, high=2)
    gate: float = setting(CHI_SQUARE_95, "The largest squared Mahalanobis distance of a match", low=0.1, high=1000)
    min_iou: float = setting(0.3, "The least overlap of a match in the last stage", low=0, high=1)


class Gallery:
    """The nearest of a track's past embeddings inside a Mahalanobis gate, recent tracks first; then overlap.

    Where a pair has no embeddings, its Mahalanobis distance stands in.
    """

    Settings = GallerySettings

    def __init__(self, settings: GallerySettings) -> None:
        self._settings = settings

    def match(self, table: TrackTable, frame: Frame) -> Ints:
        settings, tracks = self._settings, table.tracks
        strong = frame.detections["score"] >= settings.min_score
        pairs, misfits = self._gated(table, frame)
        kept = strong[pairs["detection"]] & tracks["confirmed"][pairs["track"]]
        pairs, misfits = pairs[kept], misfits[kept]
        distances = self._distances(table, frame, pairs)
        gains = np.where(np.isnan(distances), 1 - misfits, 1 - distances / max(settings.max_cosine_distance, 1e-9))

        matches = no_matches(table)
        misses = tracks["misses"][pairs["track"]]
        for level in np.unique(misses):
            assign(table, frame, matches, pairs, gains * (misses == level))
        pairs, ious = overlapping(tracks, frame.detections, False)
        allowed = strong[pairs["detection"]] & (tracks["misses"][pairs["track"]] == 0)
        assign(table, frame, matches, pairs, (ious - settings.min_iou) * allowed)
        return matches

    def remember(self, table: TrackTable, frame: Frame) -> None:
        if not frame.appearance:
            return
        seen = np.flatnonzero(table.tracks["detection"] != NONE)
        embeddings = frame.appearance.unit(table.tracks["detection"][seen])
        present = embeddings.any(axis=1)
        if present.any():
            galleries, rows = self._galleries(table, embeddings), seen[present]
            galleries["looks"][rows, galleries["count"][rows] % self._settings.gallery_size] = embeddings[present]
            galleries["count"][rows] += 1

    def _galleries(self, table: TrackTable, embeddings: Embeddings) -> Records:
        shape = (self._settings.gallery_size, embeddings.shape[1])
        return table.columns("galleries", np.dtype([("count", np.int64), ("looks", np.float32, shape)]))

    def _gated(self, table: TrackTable, frame: Frame) -> tuple[Records, Floats]:
        """The pairs inside the gate, and their squared distances as shares of it."""
        tracks, detections, gate = table.tracks, frame.detections, self._settings.gate
        noisiest = detections["noise_var"][:, :2].max(axis=0, initial=0)
        pairs = within_reach(
            tracks, detections, np.ascontiguousarray(np.sqrt(gate * (tracks["box_var"][:, :2] + noisiest)))
        )
        misfits = _mahalanobis(tracks, detections, pairs) / gate
        return pairs[misfits < 1], misfits[misfits < 1]

    def _distances(self, table: TrackTable, frame: Frame, pairs: Records) -> Floats:
        """Cosine distances to the nearest in the gallery; NaN where either side has no embedding."""
        distances = np.full(len(pairs), np.nan)
        if not frame.appearance:
            return distances
        embeddings = frame.appearance.unit(pairs["detection"])
        if not embeddings.size:
            return distances
        galleries = self._galleries(table, embeddings)
        counts, looks = galleries["count"], galleries["looks"]
        rows, starts = np.unique(pairs["track"], return_index=True)
        for row, start, end in zip(rows, starts, [*starts[1:], len(pairs)], strict=True):
            if counts[row]:
                distances[start:end] = 1 - (looks[row, : counts[row]] @ embeddings[start:end].T).max(axis=0)
        distances[~embeddings.any(axis=1)] = np.nan
        return distances


@kernel
def _mahalanobis(tracks: Records, detections: Records, pairs: Records) -> Floats:
    squares = np.zeros(len(pairs))
    for index, pair in enumerate(pairs):
        track, detection = tracks[pair.track], detections[pair.detection]
        for axis in range(4):
            variance = track.box_var[axis] + detection.noise_var[axis]
            squares[index] += (detection.box[axis] - track.box[axis]) ** 2 / variance
    return squares
