"""Appearance as evidence for `likelihood`, from any embedder.

It learns how far an object's embeddings lie from its own look and from other objects' looks, and turns a distance into
log-odds. Where everything looks alike the two are the same, and appearance says nothing.
"""

import math
from functools import partial

import numpy as np

from g2mot_ros.associators.looks import blend_looks, track_looks
from g2mot_ros.core.appearance import Appearance
from g2mot_ros.core.arrays import Embeddings, Floats, Ints, Mask, Record, Records, Single
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.geometry import four, put, shared_area, touching
from g2mot_ros.core.kernels import kernel, single
from g2mot_ros.core.table import TrackTable

FIRST_LESSONS = 20  # until this many, every trusted box is embedded
LESSONS_KEPT = 300
LEAST_VAR = 0.05
SAME_LOOK = 0.01  # cosine distances below this are all alike
OTHERS = 8  # looks that an embedding is compared with, to learn what a stranger's distance is
MOST_DOUBT = 0.2  # in a match that teaches anything
LEAST_TRUST = -2.0  # of a box that is worth embedding
# The odds are even this share of the way from an object's own distance to a stranger's, and further as a look ages.
EVEN, AGEING, AGEING_S = 0.55, 0.3, 1.0

LOOKED = np.dtype([("at", float), ("count", np.int64)])
# Of log cosine distances.
MOMENTS = np.dtype([("count", float), ("mean", float), ("var", float)])
SPREAD = np.dtype([("own", MOMENTS), ("other", MOMENTS)])
_new_spread = partial(single, SPREAD)


class Resemblance:
    """One frame's view of appearance. Making it embeds, in one batch, the detections that are worth it."""

    def __init__(self, table: TrackTable, frame: Frame, appearance: Appearance, settings: Single) -> None:
        self._table, self._frame, self._appearance, self._settings = table, frame, appearance, settings
        self._spread = table.state("g2mot.resemblance", _new_spread)

    def evidence(self, pairs: Records, gains: Floats) -> Floats:
        """Log-odds for each pair, given what its boxes alone are worth."""
        table, frame = self._table, self._frame
        looked = table.columns("g2mot.resemblance", LOOKED)
        memory = looked, self._spread, self._settings
        wanted = _worth_embedding(table.tracks, *memory, frame.detections, pairs, gains, frame.stamp)
        self._appearance.raw(np.flatnonzero(wanted))
        embeddings = self._appearance.computed()
        if not embeddings.size:
            return np.zeros(len(pairs))
        looks = track_looks(table, embeddings.shape[1])
        return _evidence(table.tracks, looks, *memory, embeddings, _exposure(frame.detections), pairs, frame.stamp)

    def remember(self) -> None:
        table, frame = self._table, self._frame
        embeddings = self._appearance.computed()
        if embeddings.size:
            memory = table.columns("g2mot.resemblance", LOOKED), self._spread, self._settings
            looks = track_looks(table, embeddings.shape[1])
            rows, shares = _learn(table.tracks, looks, *memory, embeddings, _exposure(frame.detections), frame.stamp)
            blend_looks(table, rows, embeddings[table.tracks["detection"][rows]], shares)


@kernel
def _worth_embedding(
    tracks: Records,
    looked: Records,
    spread: Single,
    settings: Single,
    detections: Records,
    pairs: Records,
    gains: Floats,
    stamp: float,
) -> Mask:
    """Detections in a close contest, those of tracks whose look is stale, and those that may start a track."""
    rules, learning = settings[0], spread[0].own.count < FIRST_LESSONS
    track_best, track_second = np.zeros(len(tracks)), np.zeros(len(tracks))
    best, second = np.zeros(len(detections)), np.zeros(len(detections))
    for index, pair in enumerate(pairs):
        row, column, gain = pair.track, pair.detection, gains[index]
        track_second[row], track_best[row] = (
            max(track_second[row], min(track_best[row], gain)),
            max(track_best[row], gain),
        )
        second[column], best[column] = max(second[column], min(best[column], gain)), max(best[column], gain)
    wanted = np.zeros(len(detections), np.bool_)
    for column, detection in enumerate(detections):
        wanted[column] = detection.trust > 0 and (learning or best[column] == 0)
    for index, pair in enumerate(pairs):
        row, column, gain = pair.track, pair.detection, gains[index]
        rival = max(
            track_second[row] if gain == track_best[row] else track_best[row],
            second[column] if gain == best[column] else best[column],
        )
        stale = not looked[row].count or stamp - looked[row].at >= rules.look_refresh_s
        if abs(gain - rival) < rules.look_margin:
            wanted[column] |= detections[column].trust > LEAST_TRUST
        elif gain > rival and stale:
            wanted[column] |= detections[column].trust > 0
    return wanted


@kernel
def _exposure(detections: Records) -> Floats:
    """The share of each box that no more trusted box covers."""
    corners, exposure = np.empty((len(detections), 4)), np.ones(len(detections))
    for row, detection in enumerate(detections):
        put(corners[row], four(detection.corners))
    for pair in touching(corners, corners):
        own, other = detections[pair.track], detections[pair.detection]
        if other.trust > 0 and other.score >= own.score and pair.track != pair.detection:
            covered = shared_area(own.corners, other.corners) / (own.box[2] * own.box[3])
            exposure[pair.track] = min(exposure[pair.track], max(1 - covered, 0.0))
    return exposure


@kernel
def _log_distance(look: Embeddings, embedding: Embeddings) -> float:
    """NaN where either is missing."""
    cosine = lengths = others = np.float32(0)
    for index in range(len(look)):
        cosine += look[index] * embedding[index]
        lengths += look[index] ** 2
        others += embedding[index] ** 2
    return math.log(max(1 - float(cosine), 0.0) + SAME_LOOK) if lengths and others else math.nan


@kernel
def _evidence(
    tracks: Records,
    looks: Embeddings,
    looked: Records,
    spread: Single,
    settings: Single,
    embeddings: Embeddings,
    exposure: Floats,
    pairs: Records,
    stamp: float,
) -> Floats:
    rules, own, other = settings[0], spread[0].own, spread[0].other
    evidence = np.zeros(len(pairs))
    if not (own.count and other.count) or other.mean <= own.mean:
        return evidence
    slope = rules.look_weight * (other.mean - own.mean) / max((own.var + other.var) / 2, LEAST_VAR)
    for index, pair in enumerate(pairs):
        distance = _log_distance(looks[pair.track], embeddings[pair.detection])
        if not math.isnan(distance):
            age_s = stamp - looked[pair.track].at
            even = own.mean + (other.mean - own.mean) * (EVEN + AGEING * age_s / (age_s + AGEING_S))
            # One odd embedding must not break a track in view, but a stranger must not inherit a lost one.
            lowest = -rules.look_limit * (2 if tracks[pair.track].misses else 1)
            odds = min(max(slope * (even - distance), lowest), rules.look_limit)
            evidence[index] = odds * math.sqrt(exposure[pair.detection])
    return evidence


@kernel
def _learn(
    tracks: Records,
    looks: Embeddings,
    looked: Records,
    spread: Single,
    settings: Single,
    embeddings: Embeddings,
    exposure: Floats,
    stamp: float,
) -> tuple[Ints, Floats]:
    """Returns the tracks that have a new, unoccluded embedding, and how far each one's look should move to it."""
    rules = settings[0]
    rows, shares, count = np.empty(len(tracks), np.int64), np.empty(len(tracks)), 0
    for row, track in enumerate(tracks):
        if track.detection == NONE or not embeddings[track.detection].any():
            continue
        age_s, looked[row].at = stamp - looked[row].at, stamp
        if exposure[track.detection] < 1 - rules.look_cover:
            continue
        embedding = embeddings[track.detection]
        if track.confirmed and track.doubt < MOST_DOUBT:
            _add(spread[0].own, _log_distance(looks[row], embedding))
            for other in range(row + 1, row + min(len(tracks), OTHERS + 1)):
                if not tracks[other % len(tracks)].misses:
                    _add(spread[0].other, _log_distance(looks[other % len(tracks)], embedding))
        share = max(age_s / (age_s + rules.look_memory_s), 1 / (looked[row].count + 1))
        rows[count], shares[count] = row, min(share, 0.5) * (1 - track.doubt)
        looked[row].count += 1
        count += 1
    return rows[:count], shares[:count]


@kernel
def _add(moments: Record, value: float) -> None:
    if not math.isnan(value):
        moments.count = min(moments.count + 1, LESSONS_KEPT)
        excess = value - moments.mean
        moments.mean += excess / moments.count
        moments.var += (excess * (value - moments.mean) - moments.var) / moments.count
