"""The default associator: one assignment over all detections, on how likely each pair is."""

import math
from functools import partial
from typing import TypeAlias

import numpy as np

from g2mot_ros.associators.resemblance import Resemblance
from g2mot_ros.core.arrays import Floats, Ints, Record, Records, Single
from g2mot_ros.core.assignment import Contests, no_matches, settle, solve
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.geometry import footed
from g2mot_ros.core.kernels import kernel, packed, pinned, single
from g2mot_ros.core.overlaps import within_reach
from g2mot_ros.core.settings import Settings, setting
from g2mot_ros.core.table import Layout, Memory, TrackTable

GATE = 60.0  # squared standard deviations of the prediction, on top of half a box
SHARP_VAR = 0.01  # a prediction with this variance, in box areas, is charged nothing for vagueness
SCORE_MEMORY_S = 0.19
SCORE_VAR_RATE = 0.005
RANGE_NOISE, RANGE_SPEED_M_S = 0.05, 1.0  # a share of the range, and how fast it may change
RANGE_OUTLIER = 3.0  # standard deviations
RANGE_LIMIT = 11.0  # log-odds; the depth in a box may be an occluder's

RECENT = np.dtype([("score", float), ("at", float), ("range_m", float), ("range_at", float)])
# Of a track's score about its recent mean, relative to its size.
STEADINESS = np.dtype([("score_var", float)])
LAYOUT = Layout("g2mot.likelihood", RECENT, partial(single, STEADINESS, score_var=0.01))
Undecided: TypeAlias = tuple[Contests, Records, Floats] | None


class LikelihoodSettings(Settings):
    reward: float = setting(11.1, "The log-odds of a perfect match against a new object", low=4, high=20)
    tail: float = setting(3.5, "Degrees of freedom of the errors' Student-t distribution", low=1, high=1000)
    size_weight: float = setting(0.41, "The weight of an error in size against one in position", low=0, high=2)
    vagueness_weight: float = setting(
        0.54, "The charge on the log-determinant of a prediction's covariance", low=0, high=1.5
    )
    trust_weight: float = setting(0.56, "The weight of a detection's log-odds of being real", low=0, high=2)
    score_weight: float = setting(0.52, "The weight of a track's score staying as it was", low=0, high=2)
    doubt_sharpness: float = setting(0.56, "The power on a rival's odds in the doubt about a match", low=0.1, high=2)
    look_weight: float = setting(1.0, "The weight of appearance's log-odds; 0 embeds nothing", low=0, high=3)
    look_limit: float = setting(10.0, "The most log-odds that appearance gives or takes", low=0, high=20)
    look_memory_s: float = setting(1.5, "How long a track remembers how it looked", unit="s", low=0.05, high=30)
    look_refresh_s: float = setting(
        0.2, "A track's look is stale after this; 0 embeds every frame", unit="s", low=0, high=10
    )
    look_cover: float = setting(0.5, "No look is learnt from a box with more than this share covered", low=0, high=1)
    look_margin: float = setting(12.0, "Embed where two matches are within these log-odds", low=0, high=100)


class Likelihood:
    """Heavy-tailed likelihoods of position, size and score. It tells the motion model how doubtful each match is."""

    Settings = LikelihoodSettings

    def __init__(self, settings: LikelihoodSettings) -> None:
        self._packed = packed(settings, LikelihoodSettings)
        self._uses_looks, self._look_limit = settings.look_weight > 0, settings.look_limit

    def match(self, table: TrackTable, frame: Frame) -> Ints:
        memory, matches = table.memory(LAYOUT), no_matches(table)
        if frame.appearance and self._uses_looks:
            pairs, gains = _gains(memory, self._packed, frame.detections, frame.stamp, self._look_limit)
            gains += Resemblance(table, frame, frame.appearance, self._packed).evidence(pairs, gains)
            undecided = _decide(table.tracks, self._packed, frame.detections, pairs, gains, matches)
        else:
            undecided = _decide_on_boxes(memory, self._packed, frame.detections, frame.stamp, matches)
        if undecided:
            contests, pairs, gains = undecided
            solve(contests, matches)
            _weigh_doubts(table.tracks, len(frame.detections), pairs, gains, matches, self._packed)
        return matches

    def remember(self, table: TrackTable, frame: Frame) -> None:
        _remember(table.memory(LAYOUT), frame.detections, frame.stamp)
        if frame.appearance and self._uses_looks:
            Resemblance(table, frame, frame.appearance, self._packed).remember()


@pinned
def _decide_on_boxes(memory: Memory, settings: Single, detections: Records, stamp: float, matches: Ints) -> Undecided:
    """In one call, since a small frame's pairs cost more to hand to Python than to match."""
    pairs, gains = _gains(memory, settings, detections, stamp, 0.0)
    return _decide(memory[0], settings, detections, pairs, gains, matches)


@kernel
def _decide(
    tracks: Records, settings: Single, detections: Records, pairs: Records, gains: Floats, matches: Ints
) -> Undecided:
    contests = settle(tracks, detections, matches, pairs, gains)
    if contests is not None:
        return contests, pairs, gains
    _weigh_doubts(tracks, len(detections), pairs, gains, matches, settings)
    return None


@kernel
def _gains(memory: Memory, settings: Single, detections: Records, stamp: float, slack: float) -> tuple[Records, Floats]:
    """Each near pair's log-odds against the track being missed and the detection being new.

    `slack` is what appearance may yet add.
    """
    tracks, recent, scene = memory
    steadiness, rules = scene[0], settings[0]
    pairs = within_reach(tracks, detections, _reach(tracks, detections, rules, rules.reward + slack))
    gains, count = np.empty(len(pairs)), 0
    for pair in pairs:
        track, detection = tracks[pair.track], detections[pair.detection]
        if detection.trust > -math.inf:
            gain = (
                rules.reward + track.prior + rules.trust_weight * detection.trust - _box_cost(track, detection, rules)
            )
            if not track.misses:
                change = _score_change(recent[pair.track].score, detection.score)
                gain -= rules.score_weight * (2 * math.log(1 + change**2 / (3 * steadiness.score_var + 3e-3)) - 1)
            if detection.range_m and recent[pair.track].range_m:
                surprise = _range_surprise(recent[pair.track], detection.range_m, stamp)
                gain -= min(2.5 * math.log(1 + surprise**2 / 4), RANGE_LIMIT)
            pairs[count], gains[count] = pair, gain
            count += gain + slack > 0
    return pairs[:count], gains[:count]


@kernel
def _reach(tracks: Records, detections: Records, rules: Record, reward: float) -> Floats:
    """For a vague track, only as far as the most trusted detection could still be worth a match."""
    most_trust = 0.0
    for detection in detections:
        most_trust = max(most_trust, detection.trust)
    reach = np.empty((len(tracks), 2))
    for row, track in enumerate(tracks):
        gate = GATE
        if track.misses or track.hits == 1:
            vagueness, sharp_var = 1.0, SHARP_VAR * track.box[2] * track.box[3]
            for axis in range(4):
                vagueness *= track.box_var[axis] / sharp_var
            budget = (
                reward + track.prior + rules.trust_weight * most_trust - rules.vagueness_weight * math.log(vagueness)
            )
            gate = min(gate, rules.tail * (math.exp(budget / ((rules.tail + 4) / 2)) - 1))
        for axis in range(2):
            reach[row, axis] = (
                math.sqrt(gate * track.box_var[axis] + track.box[axis + 2] ** 2 / 4) if gate > 0 else np.nan
            )
    return reach


@kernel
def _box_cost(track: Record, detection: Record, rules: Record) -> float:
    measured, predicted = footed(detection.box), footed(track.box)
    sharp_var = SHARP_VAR * detection.box[2] * detection.box[3]
    misfit, vagueness = 0.0, 1.0
    for axis in range(4):
        variance = track.box_var[axis] + detection.noise_var[axis]
        misfit += (1.0 if axis < 2 else rules.size_weight) * (measured[axis] - predicted[axis]) ** 2 / variance
        vagueness *= variance / sharp_var
    return float(
        (rules.tail + 4) / 2 * math.log(1 + misfit / rules.tail) + rules.vagueness_weight * math.log(vagueness)
    )


@kernel
def _range_surprise(recent: Record, range_m: float, stamp: float) -> float:
    spread = RANGE_NOISE * min(range_m, recent.range_m) + RANGE_SPEED_M_S * (stamp - recent.range_at)
    return float(abs(range_m - recent.range_m) / spread)


@kernel
def _score_change(old: float, new: float) -> float:
    """As a share of the larger, which takes out the detector's scale."""
    return (new - old) / max(abs(old), abs(new), 1e-9)


@pinned
def _remember(memory: Memory, detections: Records, stamp: float) -> None:
    tracks, all_recent, scene = memory
    steadiness = scene[0]
    for row, track in enumerate(tracks):
        if not track.misses:
            recent = all_recent[row]
            if track.hits > 3:
                change = _score_change(recent.score, track.score)
                steadiness.score_var += SCORE_VAR_RATE * (change**2 - steadiness.score_var)
            kept = SCORE_MEMORY_S / (SCORE_MEMORY_S + 1.3 * (stamp - recent.at)) if track.hits > 1 else 0.0
            recent.score, recent.at = kept * recent.score + (1 - kept) * track.score, stamp
            range_m = detections[track.detection].range_m
            if range_m and (not recent.range_m or _range_surprise(recent, range_m, stamp) < RANGE_OUTLIER):
                recent.range_m, recent.range_at = range_m, stamp


@kernel
def _weigh_doubts(
    tracks: Records, detection_count: int, pairs: Records, gains: Floats, matches: Ints, settings: Single
) -> None:
    """The odds against a match: another track takes its detection, in a swap if need be, or it takes a free one."""
    rules = settings[0]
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
            odds[rival] += math.exp(rules.doubt_sharpness * (gains[index] - won[rival]))
        elif owner != rival:
            swapped = gains[index]
            for other in range(starts[owner], min(starts[owner + 1], starts[owner] + 64)):
                swapped += max(gains[other], 0.0) * (pairs[other].detection == matches[rival])
            odds[owner] += math.exp(min(rules.doubt_sharpness * (swapped - won[owner] - won[rival]), 0.0))
    for row, track in enumerate(tracks):
        track.doubt = odds[row] / (1 + odds[row]) if matches[row] != NONE else 0.0
