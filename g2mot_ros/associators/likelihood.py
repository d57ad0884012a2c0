"""The default associator: one assignment over all detections, on how likely each pair is."""

import math
from functools import partial
from typing import TypeAlias

import numpy as np

from g2mot_ros.associators.appearance_likelihood import AppearanceLikelihood
from g2mot_ros.core.arrays import Floats, Ints, Record, Records, Single
from g2mot_ros.core.assignment import Components, no_matches, settle, solve
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.geometry import footed
from g2mot_ros.core.kernels import kernel, packed, pinned, single
from g2mot_ros.core.odds import student_cost
from g2mot_ros.core.overlaps import within_reach
from g2mot_ros.core.settings import Settings, setting
from g2mot_ros.core.table import Layout, Memory, TrackTable

GATE = 60.0  # squared standard deviations of the prediction, on top of half a box
WAITING_GATE, BRIEF_MISSES = 9.0, 3  # the same for a standing track that has been missed more often than this
SHARP_VAR = 0.01  # a prediction with this variance, in box areas, is charged nothing for its uncertainty
CUT_AREA, GONE, AT_EXIT = 0.8, 1.2, 0.5  # a share of a track's area, and two distances in box sizes
AREA_MEMORY_S = 2.0
RE_ENTRY_GAIN = -1.0  # what comes in where a track went out is another object, unless appearance says otherwise
RANGE_NOISE, RANGE_SPEED_M_S = 0.05, 1.0  # a share of the range, and how fast it may change
RANGE_OUTLIER, RANGE_TAIL = 3.0, 4.0  # standard deviations, and degrees of freedom
RANGE_LIMIT = 11.0  # log-odds; the depth in a box may be an occluder's

# Of a track: its last range that was no outlier, and the fading largest of its boxes' areas.
RECENT = np.dtype([("range_m", float), ("range_at", float), ("whole_area", float)])
LAYOUT = Layout("g2mot.likelihood", RECENT, partial(single, np.dtype(float)))
Undecided: TypeAlias = tuple[Components, Records, Floats] | None


class LikelihoodSettings(Settings):
    retired = ("size_weight", "score_weight")

    reward: float = setting(9.1, "The log-odds of a perfect match against a new object", low=4, high=20)
    tail: float = setting(3.1, "Degrees of freedom of the errors' Student-t distribution", low=1, high=1000)
    vagueness_weight: float = setting(
        0.5, "How far an uncertain track yields to a certain one; 0.5 is the likelihood's own", low=0, high=1.5
    )
    trust_weight: float = setting(1.0, "The weight of a detection's log-odds of being real", low=0, high=2)
    doubt_sharpness: float = setting(
        0.6,
        "How sharply a close second-best match weakens the correction; higher trusts the best more",
        low=0.1,
        high=2,
    )
    look_weight: float = setting(1.0, "The weight of appearance in a match; 0 embeds nothing for it", low=0, high=3)
    look_limit: float = setting(10.0, "The most log-odds that appearance gives or takes", low=0, high=20)
    look_memory_s: float = setting(1.5, "How far back a track's mean embedding reaches", unit="s", low=0.05, high=30)
    look_refresh_s: float = setting(
        0.2, "A track is embedded again after this; 0 in every frame", unit="s", low=0, high=10
    )
    look_cover: float = setting(
        0.5, "A box that is covered more stays out of its track's mean embedding", low=0, high=1
    )
    look_margin: float = setting(12.0, "Embed where two matches are within these log-odds", low=0, high=100)


class Likelihood:
    """Heavy-tailed likelihoods of position and size. It weights each correction by its probability, as in PDA."""

    Settings = LikelihoodSettings

    def __init__(self, settings: LikelihoodSettings) -> None:
        self._packed = packed(settings, LikelihoodSettings)
        self._uses_appearance, self._appearance_limit = settings.look_weight > 0, settings.look_limit

    def match(self, table: TrackTable, frame: Frame) -> Ints:
        memory, matches = table.memory(LAYOUT), no_matches(table)
        if frame.appearance and self._uses_appearance:
            pairs, gains = _gains(memory, self._packed, frame.detections, frame.stamp, self._appearance_limit)
            gains += AppearanceLikelihood(table, frame, frame.appearance, self._packed).evidence(pairs, gains)
            undecided = _decide(table.tracks, self._packed, frame.detections, pairs, gains, matches)
        else:
            undecided = _decide_on_boxes(memory, self._packed, frame.detections, frame.stamp, matches)
        if undecided:
            components, pairs, gains = undecided
            solve(components, matches)
            _association_probabilities(table.tracks, len(frame.detections), pairs, gains, matches, self._packed)
        return matches

    def remember(self, table: TrackTable, frame: Frame) -> None:
        _remember(table.memory(LAYOUT), frame.detections, frame.stamp, frame.interval_s)
        if frame.appearance and self._uses_appearance:
            AppearanceLikelihood(table, frame, frame.appearance, self._packed).remember()


@pinned
def _decide_on_boxes(memory: Memory, packed: Single, detections: Records, stamp: float, matches: Ints) -> Undecided:
    """In one call, since a small frame's pairs cost more to hand to Python than to match."""
    pairs, gains = _gains(memory, packed, detections, stamp, 0.0)
    return _decide(memory[0], packed, detections, pairs, gains, matches)


@kernel
def _decide(
    tracks: Records, packed: Single, detections: Records, pairs: Records, gains: Floats, matches: Ints
) -> Undecided:
    components = settle(tracks, detections, matches, pairs, gains)
    if components is not None:
        return components, pairs, gains
    _association_probabilities(tracks, len(detections), pairs, gains, matches, packed)
    return None


@kernel
def _gains(memory: Memory, packed: Single, detections: Records, stamp: float, slack: float) -> tuple[Records, Floats]:
    """Each near pair's log-odds against the track being missed and the detection being new.

    `slack` is what appearance may yet add.
    """
    (tracks, recent, _), settings = memory, packed[0]
    pairs = within_reach(tracks, detections, _reach(tracks, recent, detections, settings, settings.reward + slack))
    gains, count = np.empty(len(pairs)), 0
    for pair in pairs:
        track, detection = tracks[pair.track], detections[pair.detection]
        if detection.trust > -math.inf:
            gain = (
                settings.reward
                + track.prior
                + settings.trust_weight * detection.trust
                - _box_cost(track, detection, settings)
            )
            if _has_left(track, recent[pair.track]) and _from_last_seen(track, detection.box) < AT_EXIT:
                gain = RE_ENTRY_GAIN
            if detection.range_m and recent[pair.track].range_m:
                error = _range_error(recent[pair.track], detection.range_m, stamp)
                gain -= min(student_cost(error**2, RANGE_TAIL, 1), RANGE_LIMIT)
            pairs[count], gains[count] = pair, gain
            count += gain + slack > 0
    return pairs[:count], gains[:count]


@kernel
def _reach(tracks: Records, recent: Records, detections: Records, settings: Record, reward: float) -> Floats:
    """For an uncertain track, only as far as the most trusted detection could still be worth a match."""
    most_trust = 0.0
    for detection in detections:
        most_trust = max(most_trust, detection.trust)
    reach = np.empty((len(tracks), 2))
    for row, track in enumerate(tracks):
        gate = WAITING_GATE if track.standing and track.misses > BRIEF_MISSES else GATE
        if track.misses or track.hits == 1:
            determinant, sharp_var = 1.0, SHARP_VAR * track.box[2] * track.box[3]
            for axis in range(4):
                determinant *= track.box_var[axis] / sharp_var
            budget = (
                reward
                + track.prior
                + settings.trust_weight * most_trust
                - settings.vagueness_weight * math.log(determinant)
            )
            gate = min(gate, settings.tail * (math.exp(budget / ((settings.tail + 4) / 2)) - 1))
        for axis in range(2):
            reach[row, axis] = (
                math.sqrt(gate * track.box_var[axis] + track.box[axis + 2] ** 2 / 4) if gate > 0 else np.nan
            )
            if reward > settings.reward and _has_left(track, recent[row]):
                to_exit = abs(track.box[axis] - track.seen_box[axis]) + AT_EXIT * track.box[axis + 2]
                reach[row, axis] = np.fmax(reach[row, axis], to_exit)
    return reach


@kernel
def _has_left(track: Record, recent: Record) -> bool:
    """Whether a lost track's last box was cut, as by the border, and its prediction has gone on beyond it."""
    cut = track.misses and track.seen_box[2] * track.seen_box[3] < CUT_AREA * recent.whole_area
    return bool(cut and _from_last_seen(track, track.box) > GONE)


@kernel
def _from_last_seen(track: Record, box: Floats) -> float:
    """In box sizes."""
    return float(max(abs(box[0] - track.seen_box[0]) / track.box[2], abs(box[1] - track.seen_box[1]) / track.box[3]))


@kernel
def _box_cost(track: Record, detection: Record, settings: Record) -> float:
    measured, predicted = footed(detection.box), footed(track.box)
    sharp_var = SHARP_VAR * detection.box[2] * detection.box[3]
    distance, determinant = 0.0, 1.0
    for axis in range(4):
        variance = track.box_var[axis] + detection.noise_var[axis]
        distance += (measured[axis] - predicted[axis]) ** 2 / variance
        determinant *= variance / sharp_var
    return float(student_cost(distance, settings.tail, 4) + settings.vagueness_weight * math.log(determinant))


@kernel
def _range_error(recent: Record, range_m: float, stamp: float) -> float:
    spread = RANGE_NOISE * min(range_m, recent.range_m) + RANGE_SPEED_M_S * (stamp - recent.range_at)
    return float(abs(range_m - recent.range_m) / spread)


@pinned
def _remember(memory: Memory, detections: Records, stamp: float, interval_s: float) -> None:
    tracks, all_recent, _ = memory
    kept = math.exp(-interval_s / AREA_MEMORY_S)
    for row, track in enumerate(tracks):
        if track.misses:
            continue
        recent, range_m = all_recent[row], detections[track.detection].range_m
        recent.whole_area = max(kept * recent.whole_area, track.seen_box[2] * track.seen_box[3])
        if range_m and (not recent.range_m or _range_error(recent, range_m, stamp) < RANGE_OUTLIER):
            recent.range_m, recent.range_at = range_m, stamp


@kernel
def _association_probabilities(
    tracks: Records, detection_count: int, pairs: Records, gains: Floats, matches: Ints, packed: Single
) -> None:
    """Set each track's `doubt`, from the odds against its match.

    Another track takes its detection, in a swap if need be, or it takes a free one.
    """
    settings = packed[0]
    owners, won = np.full(detection_count, NONE), np.zeros(len(tracks))
    starts = np.zeros(len(tracks) + 1, np.int64)  # of each track's pairs
    for index, pair in enumerate(pairs):
        starts[pair.track + 1] += 1
        if matches[pair.track] == pair.detection:
            owners[pair.detection], won[pair.track] = pair.track, gains[index]
    for row in range(len(tracks)):
        starts[row + 1] += starts[row]
    odds = np.zeros(len(tracks))
    for index, pair in enumerate(pairs):
        rival, owner = pair.track, owners[pair.detection]
        if gains[index] <= 0:
            continue
        if owner == NONE:
            odds[rival] += math.exp(settings.doubt_sharpness * (gains[index] - won[rival]))
        elif owner != rival:
            swapped = gains[index]
            for other in range(starts[owner], min(starts[owner + 1], starts[owner] + 64)):
                swapped += max(gains[other], 0.0) * (pairs[other].detection == matches[rival])
            odds[owner] += math.exp(min(settings.doubt_sharpness * (swapped - won[owner] - won[rival]), 0.0))
    for row, track in enumerate(tracks):
        track.doubt = odds[row] / (1 + odds[row]) if matches[row] != NONE else 0.0
