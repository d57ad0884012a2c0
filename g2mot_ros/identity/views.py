"""Gathers each track's views, and passes the clear ones on to its entry once it is sure to be that object."""

import math

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Record, Records
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.kernels import kernel, routine
from g2mot_ros.identity.calibration import note_similarity
from g2mot_ros.identity.gallery import KNOWN_VIEWS, MEAN, PROBATION_VIEWS, add_views, is_followed
from g2mot_ros.identity.hypotheses import LONG_GAP_ODDS, evidence_for
from g2mot_ros.identity.metric import BETWEEN, VIEW, WITHIN, blend, dot, normalise, project
from g2mot_ros.identity.state import PENDING, RECENT, RECENT_UNIT, State

INDEPENDENT_S = 0.3  # views that are closer in time share one view's weight
RECENT_S, PROBATION_RECENT_S = 1.0, 4.0
# The odds that a track passes to another object, for each second that it is missed.
SWITCHES_PER_S, MOST_SWITCH_ODDS = 1.0, 5.0
LONGEST_INTERVAL_S = 1.0  # a longer pause between frames is as bad as misses
FADING_IF_FITS, FADING_IF_NOT = 0.3, 0.1  # of those odds, for each view
BATCH_VIEWS = 2.0
SURE = 0.7  # the probability with which a track's views may go to its entry


@routine
def note_miss(state: State, row: int) -> None:
    """The followed object is remembered even by poor views, if it gave no others."""
    claim = state.claims[row]
    if claim.has_entry and not claim.missed:
        entry = state.gallery.entries[claim.entry]
        if is_followed(entry, state.scene[0].followed) and not entry.weights[MEAN] + claim.pending_views:
            blend(state.vectors[row, PENDING], 0.0, state.vectors[row, RECENT], 1.0)
            claim.pending_views = claim.recent_views
    _hand_over(state, row)
    claim.missed = True


@routine
def note_hit(state: State, row: int, hazard: float, stamp: float) -> None:
    claim = state.claims[row]
    if claim.has_entry:
        unseen_s = stamp - state.gallery.entries[claim.entry].seen_at
        if claim.missed or unseen_s > LONGEST_INTERVAL_S:
            claim.hazard += SWITCHES_PER_S * unseen_s
            _hand_over(state, row)
        claim.hazard += hazard
    claim.missed = False


@routine
def read_view(embedding: Embeddings, reduction: Embeddings, view: Embeddings) -> bool:
    """Write it at unit length. False for a row of zeros, which is no embedding."""
    if len(reduction):
        view[:] = 0
        for index in range(len(embedding)):
            blend(view, 1.0, reduction[index], embedding[index])
    else:
        blend(view, 0.0, embedding, 1.0)
    return normalise(view)


@routine
def note_view(state: State, row: int, sighting: Record, view: Embeddings, stamp: float) -> None:
    claim, vectors = state.claims[row], state.vectors[row]
    interval_s = stamp - claim.viewed_at if claim.recent_views > 0 else math.inf
    weight = sighting.quality * min(max(interval_s / INDEPENDENT_S, sighting.novelty), 1.0)
    kept = math.exp(-sighting.quality * interval_s / (PROBATION_RECENT_S if claim.on_probation else RECENT_S))
    if claim.has_entry and claim.recent_views > 0:
        kept *= _continuity(state, row, view, sighting, weight)
    blend(vectors[RECENT], kept, view, weight)
    claim.recent_views, claim.viewed_at, claim.fresh = kept * claim.recent_views + weight, stamp, True
    project(state.projection, vectors[RECENT], claim.recent_views, vectors[RECENT_UNIT])
    claim.switch_odds *= math.exp(-(FADING_IF_FITS if claim.evidence >= 0 else FADING_IF_NOT) * weight)
    if sighting.clear and weight > 0:
        if claim.has_entry and claim.probability > SURE and not _is_unlike_after_gap(state, row):
            _sample(state, row, view, weight)
        blend(vectors[PENDING], 1.0, view, weight)
        claim.pending_views += weight


@routine
def _continuity(state: State, row: int, view: Embeddings, sighting: Record, weight: float) -> float:
    """The chance that the recent views are of the same object as this one. It also updates the odds of a switch."""
    claim, unit, odds = state.claims[row], state.vectors[row, RECENT_UNIT], 0.0
    hazard, claim.hazard = claim.hazard + sighting.switch_odds * weight, 0.0
    claim.switch_odds = min(claim.switch_odds + hazard, MOST_SWITCH_ODDS)
    if claim.evidence > 0:
        project(state.projection, view, 1.0, unit)
        odds = claim.switch_odds * max(math.exp(-evidence_for(state, claim.entry, unit, sighting.quality)) - 1, 0.0)
    return float(1 / (1 + hazard) / (1 + odds))


@routine
def _is_unlike_after_gap(state: State, row: int) -> bool:
    """The track has yet to be judged on this view. One sample across two objects would teach that they are alike."""
    claim, recent = state.claims[row], state.vectors[row, RECENT_UNIT]
    return bool(claim.switch_odds > LONG_GAP_ODDS and evidence_for(state, claim.entry, recent, claim.recent_views) < 0)


@routine
def _sample(state: State, row: int, view: Embeddings, weight: float) -> None:
    """For the metric's next fit."""
    claim, (entries, sums, _), count = state.claims[row], state.gallery, state.samples.filled[0]
    own, known = sums[claim.entry, MEAN], entries[claim.entry].weights[MEAN]
    other = _neighbour(state, row, count) if known else NONE
    if not known:
        own, known = state.vectors[row, PENDING], claim.pending_views
    if not known or count == len(state.samples.weights):
        return
    vectors, weights = state.samples.vectors[count], state.samples.weights[count]
    vectors[:] = 0
    weights[VIEW], weights[WITHIN], weights[BETWEEN] = weight, weight * known / (known + 1), weight * (other != NONE)
    blend(vectors[VIEW], 0.0, view, 1.0)
    blend(vectors[WITHIN], 0.0, view, 1.0)
    blend(vectors[WITHIN], 1.0, own, -1 / known)
    if other != NONE:
        blend(vectors[BETWEEN], 0.0, own, 1 / known)
        blend(vectors[BETWEEN], 1.0, sums[other, MEAN], -1 / entries[other].weights[MEAN])
    state.samples.filled[0] += 1


@routine
def _neighbour(state: State, row: int, turn: int) -> int:
    """The entry of another object that is present, or NONE. Each `turn` gives another."""
    for step in range(len(state.claims)):
        other = (row + 1 + turn + step) % len(state.claims)
        if other != row and state.claims[other].has_entry:
            entry = state.gallery.entries[state.claims[other].entry]
            if entry.present and entry.weights[MEAN] > 0:
                return int(state.claims[other].entry)
    return NONE


@kernel
def commit(state: State, tracks: Records, sightings: Records, stamp: float) -> None:
    """Bring the entries of the present tracks up to date."""
    unit = np.empty(state.vectors.shape[2], np.float32)
    for row, claim in enumerate(state.claims):
        if claim.has_entry and sightings[row].present:
            entry = state.gallery.entries[claim.entry]
            entry.seen_at, entry.label, entry.speed_m_s = stamp, tracks[row].label, claim.speed_m_s
            for axis in range(3):
                entry.place[axis] = sightings[row].place[axis]
                entry.position[axis] = claim.position[axis] if claim.located else math.nan
            if is_followed(entry, state.scene[0].followed) and not entry.weights[MEAN]:
                _hand_over(state, row)  # the target may be gone by the next frame
            if claim.pending_views >= (PROBATION_VIEWS if claim.on_probation else BATCH_VIEWS):
                if state.scene[0].fitted and claim.probability > SURE and not claim.on_probation:
                    _calibrate(state, row, unit)
                claim.on_probation &= claim.probability <= SURE
                _hand_over(state, row)


@routine
def _calibrate(state: State, row: int, unit: Embeddings) -> None:
    """Score views that are in no entry yet, as a newcomer's would be, against their own entry and another's."""
    claim, (entries, _, units), calibration = state.claims[row], state.gallery, state.calibration[0]
    project(state.projection, state.vectors[row, PENDING], claim.pending_views, unit)
    if entries[claim.entry].weights[MEAN] > KNOWN_VIEWS:
        note_similarity(calibration.same, dot(unit, units[claim.entry, MEAN]))
    other = _neighbour(state, row, state.samples.filled[0])
    if other != NONE:
        note_similarity(calibration.different, dot(unit, units[other, MEAN]))


@routine
def _hand_over(state: State, row: int) -> None:
    claim, pending = state.claims[row], state.vectors[row, PENDING]
    if claim.pending_views:
        if claim.has_entry and claim.probability > SURE:
            add_views(state.gallery, claim.entry, state.projection, pending, claim.pending_views)
        claim.pending_views = 0.0
        pending[:] = 0
