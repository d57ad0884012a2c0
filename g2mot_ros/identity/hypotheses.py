"""Who each track may be, and how probably, given that no two are the same object.

A track is its entry's object; or that entry duplicates an absent one's (a return); or it has passed to another known
object (a switch); or to an unknown one, which has log-odds 0.
"""

import math

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Ints, Record, Records
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.kernels import kernel, routine
from g2mot_ros.core.marginals import marginals
from g2mot_ros.identity.calibration import is_dependable, log_likelihood_ratio, return_odds
from g2mot_ros.identity.gallery import (
    KNOWN_VIEWS,
    MEAN,
    PROBATION_VIEWS,
    is_followed,
    lookalike,
    seen_together,
    similarity,
)
from g2mot_ros.identity.metric import blend, project
from g2mot_ros.identity.state import PENDING, RECENT_UNIT, State

SETTLED = 3.0  # with this much evidence for its own entry, a track is no rival for others, nor they for its entry
LEAST_EVIDENCE = -3.0  # of a hypothesis that is worth weighing
LONG_GAP_ODDS = 2.0  # of a switch; with more, motion is no guide
ABSENCE_S = 20.0  # the chance of a return falls as 1 / (1 + t / this)
YOUNG_S = 1.0
# Half the time an object is anywhere in the scene, and otherwise near where it was last seen.
SCENE_SIZES2, NEAR_SIZES, SIZES_PER_S = 25.0, 0.2, 0.5  # in its own size
SCENE_M2, NEAR_M, LEAST_M_PER_S, OUT_OF_REACH = 100.0, 0.5, 1.0, 4.0  # the last is in standard deviations
SWITCH_S = 1.0  # how long ago it may have changed places with a present object
MOST_HYPOTHESES = 12

HYPOTHESIS = np.dtype(
    [
        ("track", np.int64),
        ("entry", np.int64),
        ("odds", float),  # not their logarithm
        ("prior", float),  # log-odds before any view
        ("evidence", float),
        ("probability", float),
        ("is_return", bool),
    ],
    align=True,
)


@kernel
def hypotheses(state: State, tracks: Records, sightings: Records, stamp: float) -> Records:
    """In the order of the tracks, each one's own entry first. A settled track is judged only when it has a new view."""
    entries, free, count = state.gallery.entries, _free_entries(state, sightings), 0
    total = 0.0
    for index in free:
        total += _readiness(entries[index], stamp) * (not entries[index].present)
    base = return_odds(state.calibration[0]) - math.log(max(total, 1.0))
    found = np.empty(len(tracks) * MOST_HYPOTHESES, HYPOTHESIS)
    whole = np.zeros((2, state.vectors.shape[2]), np.float32)
    for row, claim in enumerate(state.claims):
        if _is_viewed(claim, sightings[row]) and (claim.fresh or claim.evidence <= SETTLED):
            own = found[count : count + MOST_HYPOTHESES]
            count += _of_track(state, row, tracks[row].label, sightings[row], free, base, stamp, whole, own)
    _marginalise(found[:count], len(tracks), len(entries))
    return found[:count]


@kernel
def _is_viewed(claim: Record, sighting: Record) -> bool:
    return bool(claim.has_entry and sighting.present and claim.recent_views > 0)


@kernel
def _free_entries(state: State, sightings: Records) -> Ints:
    """Those that another track may take. It brings each track's evidence for its own up to date."""
    free, count = np.empty(len(state.gallery.entries), np.int64), 0
    for index, entry in enumerate(state.gallery.entries):
        if entry.used and entry.weights[MEAN] > 0:
            free[count], taken = index, False
            if entry.track != NONE and _is_viewed(state.claims[entry.track], sightings[entry.track]):
                claim = state.claims[entry.track]
                if claim.fresh or claim.evidence <= SETTLED:
                    claim.evidence = evidence_for(
                        state, index, state.vectors[entry.track, RECENT_UNIT], claim.recent_views
                    )
                taken = not is_in_doubt(claim, state.calibration[0])
            count += not taken
    return free[:count]


@kernel
def is_in_doubt(claim: Record, calibration: Record) -> bool:
    """Whether the track may lose its entry. Until the scene is known, motion is the better guide, if there is any."""
    unguided = claim.on_probation or claim.switch_odds > LONG_GAP_ODDS
    return bool(claim.evidence <= SETTLED and (unguided or is_dependable(calibration)))


@routine
def evidence_for(state: State, index: int, unit: Embeddings, views: float) -> float:
    score, known = similarity(state.gallery, index, unit), state.gallery.entries[index].weights[MEAN]
    return log_likelihood_ratio(state.calibration[0], score, lookalike(state.gallery, index), views, known)


@kernel
def _readiness(entry: Record, stamp: float) -> float:
    """How likely it is to be the next to return. A brief track was often no object at all."""
    return float(entry.weights[MEAN] / (entry.weights[MEAN] + KNOWN_VIEWS) / (1 + (stamp - entry.seen_at) / ABSENCE_S))


@routine
def _of_track(
    state: State,
    row: int,
    label: int,
    sighting: Record,
    free: Ints,
    base: float,
    stamp: float,
    whole: Embeddings,
    found: Records,
) -> int:
    """Write its likeliest, and return how many. A return is judged on all its views, and a switch on recent ones."""
    claim, entries, scene = state.claims[row], state.gallery.entries, state.scene[0]
    own, recent = entries[claim.entry], state.vectors[row, RECENT_UNIT]
    stays = math.log(1 + math.exp(return_odds(state.calibration[0]))) - math.log(claim.switch_odds + 1e-9)
    stays = (claim.prior if claim.on_probation else stays) + claim.evidence
    may_switch = own.weights[MEAN] > 0 and is_in_doubt(claim, state.calibration[0])
    count = 1
    found[0].track, found[0].entry, found[0].odds, found[0].is_return = row, claim.entry, math.exp(stays), False
    young = stamp - own.born_at <= YOUNG_S
    if young and scene.in_metres and not claim.located:  # it waits for its position, which may never be given
        return count
    all_views, views = recent, claim.recent_views
    if own.weights[MEAN]:
        all_views, views = whole[1], own.weights[MEAN] + claim.pending_views
        blend(whole[0], 0.0, state.gallery.sums[claim.entry, MEAN], 1.0)
        blend(whole[0], 1.0, state.vectors[row, PENDING], 1.0)
        project(state.projection, whole[0], views, all_views)
    # Where returns are rare, an id that has long been shown is harder to change.
    lateness = claim.counted * min(return_odds(state.calibration[0]), 0.0)
    # A merge hands the followed id to the other entry, where it would stay if the track then let go.
    may_return = not (claim.on_probation or (is_followed(own, scene.followed) and own.weights[MEAN] < PROBATION_VIEWS))
    for index in free:
        entry = entries[index]
        if index == claim.entry or (label and entry.label and label != entry.label):
            continue
        returned = switched = -math.inf
        if may_return and _may_be_one(own, entry):
            returned = evidence_for(state, index, all_views, views) + min(claim.evidence, 0.0)
        if may_switch:
            switched = evidence_for(state, index, recent, claim.recent_views)
        if max(returned, switched) > LEAST_EVIDENCE:
            anywhere = base + math.log(_readiness(entry, stamp))
            here = anywhere + _place_odds(entry, claim, sighting, stamp)
            by_return = math.exp(stays + returned + (here if young else min(here, anywhere) + lateness))
            by_switch = math.exp(switched + here)
            each = found[count if count < len(found) else _weakest(found)]
            if count < len(found) or by_return + by_switch > each.odds:
                each.track, each.entry, each.odds, each.prior = row, index, by_return + by_switch, here
                each.is_return, count = by_return > by_switch, min(count + 1, len(found))
                each.evidence = returned if each.is_return else switched
    return count


@kernel
def _may_be_one(own: Record, other: Record) -> bool:
    gone = other.seen_at < own.born_at or other.track == NONE
    return bool(gone and not other.present and not seen_together(own, other))


@routine
def _place_odds(entry: Record, claim: Record, sighting: Record, stamp: float) -> float:
    """From where and when the entry was last seen: in metres where both have them, and otherwise in the picture."""
    away_s = stamp - entry.seen_at + SWITCH_S * entry.present
    squared = 0.0
    for axis in range(3):
        squared += (claim.position[axis] - entry.position[axis]) ** 2
    if claim.located and not math.isnan(squared):
        variance, scene = (NEAR_M + max(entry.speed_m_s, LEAST_M_PER_S) * away_s) ** 2, SCENE_M2
        if squared > OUT_OF_REACH**2 * variance:
            return -math.inf
    else:
        size = (entry.place[2] + sighting.place[2]) / 2
        squared = ((entry.place[0] - sighting.place[0]) ** 2 + (entry.place[1] - sighting.place[1]) ** 2) / size**2
        variance, scene = (NEAR_SIZES + SIZES_PER_S * away_s) ** 2, SCENE_SIZES2
    return math.log((1 + max(scene / (2 * math.pi * variance), 1.0) * math.exp(-squared / variance / 2)) / 2)


@routine
def _weakest(found: Records) -> int:
    """Of the hypotheses after the first."""
    weakest = 1
    for index in range(2, len(found)):
        weakest = index if found[index].odds < found[weakest].odds else weakest
    return weakest


@kernel
def _marginalise(found: Records, tracks: int, entries: int) -> None:
    rows, columns, odds = np.empty(len(found), np.int64), np.empty(len(found), np.int64), np.empty(len(found))
    for index, each in enumerate(found):
        rows[index], columns[index], odds[index] = each.track, each.entry, each.odds
    for index, probability in enumerate(marginals(rows, columns, odds, tracks, entries)):
        found[index].probability = probability
