"""Births, confirmation and deaths by the odds that a track is a real object that is still there."""

import math
from functools import partial

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints, Record, Records, Single
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.geometry import corners_of, four, put, shared_area, touching
from g2mot_ros.core.kernels import kernel, pinned, single
from g2mot_ros.core.lifecycle.base import Lifecycle, LifecycleSettings, is_coasting, is_sound, lost_s, marked
from g2mot_ros.core.lifecycle.habits import (
    HABITS,
    brief_share,
    churn,
    is_established,
    note_births,
    note_death,
    note_miss,
    note_return,
)
from g2mot_ros.core.lifecycle.scores import SCALE, learn_scores, rate_scores
from g2mot_ros.core.odds import chance
from g2mot_ros.core.settings import setting
from g2mot_ros.core.table import Layout, Memory, TrackTable, note_sightings

ABSENCE_SCALE_S = 0.08  # absence counts as log(1 + t / this), since misses in a row have one cause
FRESH_EVIDENCE_S = 0.1  # sightings closer than this repeat each other's errors
CLEAR = 0.2  # a box less covered than this stands alone
STEADY_EVIDENCE_PER_S = 2.5  # for standing alone and never being missed, whatever the score
COASTING_KEPT = 0.85  # the chance that one more miss in a row is still the detector's fault

LIFE = np.dtype([("odds", float), ("misses", np.int64), ("absence", float)])
SCENE = np.dtype([("scores", SCALE), ("habits", HABITS)])
LAYOUT = Layout("g2mot.existence", LIFE, partial(single, SCENE))


class ExistenceSettings(LifecycleSettings):
    even_score: float = setting(
        0.55, "The share of the usual score at which a box is as likely false as real", low=0.2, high=0.9
    )
    score_slope: float = setting(9.5, "Log-odds gained from a score of zero to the usual one", low=2, high=30)
    most_trust: float = setting(5.0, "The highest log-odds that a score can earn", low=1, high=8)
    score_patience: float = setting(
        31.0, "The weight of that guess against the detector's record", unit="boxes", low=1, high=1e9
    )
    birth_trust: float = setting(-0.55, "The least log-odds for a birth on top of another box", low=-3, high=3)
    birth_odds: float = setting(-0.78, "A newborn's log-odds, before its score counts", low=-5, high=3)
    overlap_penalty: float = setting(2.4, "Log-odds off a newborn that lies within a tracked box", low=0, high=6)
    hit_evidence: float = setting(0.74, "Log-odds for a sighting, before its score counts", low=-1, high=3)
    trust_evidence: float = setting(0.73, "The share of a sighting's log-odds that its track gains", low=0.1, high=2)
    overlap_evidence: float = setting(1.0, "Log-odds off a sighting that lies within a tracked box", low=0, high=4)
    miss_evidence: float = setting(0.8, "The weight of absence against existence", low=0.1, high=5)
    most_odds: float = setting(8.2, "The highest log-odds that a track can reach", low=2, high=15)
    confirm_odds: float = setting(
        1.0, "The log-odds that confirm a track; -10 shows every track at once", low=-10, high=5
    )
    death_odds: float = setting(-3.7, "The log-odds that end a track", low=-9, high=-1)
    max_lost_s: float = setting(3.9, "The longest that a track is kept unseen", unit="s", low=0, high=60)
    absence_weight: float = setting(2.0, "How fast a lost track's claim on a box fades", low=0, high=5)
    newcomer_penalty: float = setting(1.8, "How much weaker an unconfirmed track's claim is", low=0, high=5)
    turnover_weight: float = setting(1.5, "How far frequent births weaken every track's claim", low=0, high=3)
    coast_chance: float = setting(
        0.51, "Show a missed track where it is this likely to be right; 1 never does", low=0.2, high=1
    )
    coast_spread: float = setting(
        0.36, "The uncertainty at which that likelihood has fallen to 37%", unit="box sizes", low=0.05, high=2
    )


class Existence(Lifecycle):
    """Each track carries log-odds of being real, from what this detector's scores have turned out to mean."""

    Settings = ExistenceSettings

    def _review(self, table: TrackTable, frame: Frame) -> Ints | None:
        return _review(table.memory(LAYOUT), self._packed, frame.detections, frame.stamp, frame.period_s)

    def _born(self, frame: Frame) -> Ints | None:
        return _unclaimed(frame.detections)

    def _judge(self, table: TrackTable, frame: Frame) -> None:
        times = frame.stamp, frame.interval_s, frame.period_s
        _judge(table.memory(LAYOUT), self._packed, frame.detections, frame.number == 1, times)


@pinned
def _review(memory: Memory, settings: Single, detections: Records, stamp: float, period_s: float) -> Ints | None:
    tracks, lives, scene = memory
    habits, rules = scene[0].habits, settings[0]
    rate_scores(scene[0].scores, detections, rules)
    for_all = -rules.turnover_weight * churn(habits)
    dead = np.empty(len(tracks), np.bool_)
    for row, track in enumerate(tracks):
        life = lives[row]
        track.prior = for_all + math.log(chance(life.odds)) - rules.newcomer_penalty * (not track.confirmed)
        if track.misses:
            track.prior -= rules.absence_weight * life.absence
        unlikely = life.odds < rules.death_odds or (track.misses > 0 and not track.confirmed)
        dead[row] = unlikely or lost_s(track, stamp, period_s) > rules.max_lost_s + period_s / 2 or not is_sound(track)
        if dead[row]:
            note_death(habits, track)
    return marked(dead)


@pinned
def _unclaimed(detections: Records) -> Ints | None:
    unclaimed = np.empty(len(detections), np.bool_)
    for row, detection in enumerate(detections):
        unclaimed[row] = detection.track == NONE and detection.trust > -math.inf
    return marked(unclaimed)


@kernel
def _covers(tracks: Records, lives: Records, detections: Records, rules: Record) -> Floats:
    """The largest share of each track that lies within another track's detection. Only unsure tracks need it."""
    windows, targets = np.full((len(tracks), 4), np.nan), np.empty((len(detections), 4))
    owners, count = np.empty(len(detections), np.int64), 0
    for row, track in enumerate(tracks):
        if not track.misses and lives[row].odds < rules.most_odds - 1:
            put(windows[row], corners_of(track.box))
        if not track.misses and track.hits > 1:
            put(targets[count], four(detections[track.detection].corners))
            owners[count] = row
            count += 1
    covers = np.zeros(len(tracks))
    for pair in touching(windows, targets[:count]):
        if owners[pair.detection] != pair.track:
            box = tracks[pair.track].box
            share = shared_area(windows[pair.track], targets[pair.detection]) / (box[2] * box[3])
            covers[pair.track] = max(covers[pair.track], share)
    return covers


@pinned
def _judge(
    memory: Memory, settings: Single, detections: Records, opening: bool, times: tuple[float, float, float]
) -> None:
    (tracks, lives, scene), (stamp, interval_s, period_s) = memory, times
    habits, rules = scene[0].habits, settings[0]
    note_sightings(tracks, detections, stamp)
    covers = _covers(tracks, lives, detections, rules)
    step_s = max(interval_s, period_s / 2)
    freshness = math.sqrt(min(step_s / FRESH_EVIDENCE_S, 1.0))
    confirmed = followed = 0
    for row, track in enumerate(tracks):
        life, cover = lives[row], covers[row]
        if track.misses:
            _miss(track, life, habits, rules, max(stamp - track.seen_at, track.misses * period_s / 2))
            track.shown = is_coasting(track, rules.coast_s, stamp) or _worth_showing(track, life, habits, rules)
            continue
        trust = detections[track.detection].trust
        if track.hits == 1:
            life.odds = _first_odds(trust, cover, rules, opening)
        else:
            evidence = freshness * (rules.hit_evidence + rules.trust_evidence * trust - rules.overlap_evidence * cover)
            if cover < CLEAR and not life.misses:
                evidence = max(evidence, STEADY_EVIDENCE_PER_S * min(step_s, 2 * FRESH_EVIDENCE_S))
            life.odds = min(life.odds + evidence, rules.most_odds)
            note_return(habits, track, life.misses)
            life.misses, life.absence = 0, 0.0
            followed += 1
        if not track.confirmed and life.odds > rules.confirm_odds:
            track.confirmed = True
            confirmed += not opening
        track.shown = track.confirmed
    note_births(habits, confirmed, followed, interval_s)
    if not opening:
        learn_scores(scene[0].scores, tracks, interval_s)


@kernel
def _first_odds(trust: float, cover: float, rules: Record, opening: bool) -> float:
    """In the first frame a box is no less likely for being unmatched."""
    if trust < rules.birth_trust and cover > CLEAR:
        return -math.inf
    odds = trust if opening else rules.birth_odds + trust - rules.overlap_penalty * cover
    return float(max(odds, rules.death_odds))


@kernel
def _miss(track: Record, life: Record, habits: Record, rules: Record, lost_s: float) -> None:
    absence = math.log(1 + lost_s / ABSENCE_SCALE_S)
    life.odds -= rules.miss_evidence * (absence - life.absence)
    life.misses, life.absence = track.misses, absence
    note_miss(habits, track)


@kernel
def _worth_showing(track: Record, life: Record, habits: Record, rules: Record) -> bool:
    """Whether a missed track is probably there, and near its prediction."""
    spread = (track.box_var[0] / track.box[2] ** 2 + track.box_var[1] / track.box[3] ** 2) / rules.coast_spread**2
    there = brief_share(habits) * chance(life.odds - 2) * COASTING_KEPT ** (track.misses - 1)
    return bool(is_established(track) and there * math.exp(-spread) > rules.coast_chance)
