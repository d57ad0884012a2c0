"""Acts on the hypotheses that are probable enough: a track takes another entry, and so its id, or gives up its own."""

import numpy as np

from g2mot_ros.core.arrays import Record, Records
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.kernels import kernel, routine
from g2mot_ros.core.table import NO_ID
from g2mot_ros.identity.calibration import is_dependable, note_arrival
from g2mot_ros.identity.gallery import MEAN, PROBATION_VIEWS, absorb, enrol, is_followed, seen_together
from g2mot_ros.identity.hypotheses import LONG_GAP_ODDS, SETTLED
from g2mot_ros.identity.metric import blend, dot, project
from g2mot_ros.identity.state import PENDING, RECENT, RECENT_UNIT, State

DISPROVED = 0.5  # the probability below which a track gives up its entry
DECISIVE_EVIDENCE = 1.0  # place and time alone neither give an id nor take it
DUPLICATE_SIMILARITY, LEAST_SHARE = 0.5, 0.2
SEVERAL_VIEWS = 2.0
ARRIVAL_VIEWS = 4.0  # a track with fewer was often no object, and says nothing of how many return
SWITCH_ODDS_AFTER = 0.1
STAY, LEAVE = -1, -2


@kernel
def decide(state: State, tracks: Records, found: Records, min_probability: float, stamp: float) -> None:
    choices, first, moved = np.empty(len(tracks), np.int64), 0, False
    choices[:] = STAY
    for end in range(1, len(found) + 1):
        if end == len(found) or found[end].track != found[first].track:
            place = _choose(state, found[first:end], min_probability)
            choices[found[first].track], moved = place + first * (place >= 0), moved or place != STAY
            first = end
    if not moved:
        return
    for row, choice in enumerate(choices):
        if choice != STAY:
            release(state, row)
            if not (state.claims[row].on_probation or (choice >= 0 and found[choice].is_return)):
                state.claims[row].pending_views = 0.0  # they may be of both objects
                state.vectors[row, PENDING] = 0
    for row, choice in enumerate(choices):
        if choice >= 0 and state.gallery.entries[found[choice].entry].used:
            _take(state, tracks, row, found[choice])
    for row, claim in enumerate(state.claims):
        if not claim.has_entry and (choices[row] != STAY or tracks[row].id != NO_ID):
            tracks[row].id, tracks[row].previous_id, tracks[row].shown = NO_ID, NO_ID, tracks[row].shown > claim.missed
            if tracks[row].shown:
                start_entry(state, row, stamp)
            claim.counted = choices[row] == STAY


@routine
def _choose(state: State, own: Records, min_probability: float) -> int:
    """The place among one track's hypotheses of the one to act on, or STAY or LEAVE."""
    claim, best, returned = state.claims[own[0].track], _likeliest(own), 0.0
    for each in own:
        returned += each.probability * each.is_return
    claim.probability, choice = own[0].probability + returned, STAY
    if best and own[best].evidence > DECISIVE_EVIDENCE:
        best, probability = _pooled(state, own, best)
        choice = best if probability > min_probability else STAY
    if choice == STAY and _is_contradicted(claim, state.calibration[0]) and claim.probability < DISPROVED:
        choice = LEAVE
    if not claim.counted and (choice >= 0 or state.gallery.entries[claim.entry].weights[MEAN] >= ARRIVAL_VIEWS):
        claim.counted = True
        if _any_absent(state.gallery.entries):
            note_arrival(state.calibration[0], returned)
    return choice


@kernel
def _is_contradicted(claim: Record, calibration: Record) -> bool:
    """An unbroken track needs several good views against it, since something undetected may be passing in front."""
    if claim.on_probation:
        return True
    if claim.switch_odds > LONG_GAP_ODDS:
        return bool(claim.evidence < -DECISIVE_EVIDENCE)
    return bool(is_dependable(calibration) and claim.evidence < -SETTLED and claim.recent_views > SEVERAL_VIEWS)


@routine
def _likeliest(own: Records) -> int:
    best = 0
    for index, each in enumerate(own):
        best = index if each.probability > own[best].probability else best
    return best


@routine
def _pooled(state: State, own: Records, best: int) -> tuple[int, float]:
    """An object that once went unrecognised has two entries. They are no rivals, and a followed one is preferred."""
    (entries, _, units), chosen, probability = state.gallery, best, own[best].probability
    leader = own[best].entry
    for index in range(1, len(own) if probability > LEAST_SHARE else 0):
        other = own[index].entry
        alike = dot(units[leader, MEAN], units[other, MEAN]) > DUPLICATE_SIMILARITY
        if index != best and alike and not seen_together(entries[leader], entries[other]):
            probability += own[index].probability
            if is_followed(entries[other], state.scene[0].followed) and own[index].probability > LEAST_SHARE:
                chosen = index
    return chosen, probability


@routine
def _any_absent(entries: Records) -> bool:
    found = False
    for entry in entries:
        found |= entry.used and not entry.present and entry.weights[MEAN] > 1
    return found


@routine
def _take(state: State, tracks: Records, row: int, choice: Record) -> None:
    claim, track, entry = state.claims[row], tracks[row], state.gallery.entries[choice.entry]
    if entry.track != NONE:
        release(state, entry.track)
    former, track.previous_id = claim.entry, NO_ID
    claim.on_probation, claim.prior, claim.switch_odds = True, choice.prior, SWITCH_ODDS_AFTER
    if choice.is_return and state.gallery.entries[former].track == NONE:
        track.previous_id = _merge(state, row, former, choice.entry)
    claim.entry, claim.has_entry, claim.probability, claim.evidence = choice.entry, True, choice.probability, 0.0
    entry.track, entry.present, track.id = row, True, entry.id


@routine
def _merge(state: State, row: int, former: int, index: int) -> int:
    """Join the track's `former` entry to the one at `index`. Returns the id that is retired."""
    claim, vectors, entries = state.claims[row], state.vectors[row], state.gallery.entries
    gone, entry, followed = entries[former], entries[index], state.scene[0].followed
    is_senior = gone.born_at < entry.born_at and gone.weights[MEAN] > entry.weights[MEAN]
    if is_followed(gone, followed) or (is_senior and not is_followed(entry, followed)):
        gone.id, entry.id, entry.born_at = entry.id, gone.id, gone.born_at
    if gone.weights[MEAN] >= PROBATION_VIEWS:
        claim.on_probation = False
    elif gone.weights[MEAN]:  # these views stay with the track, so that it can still be undone
        blend(vectors[PENDING], 1.0, state.gallery.sums[former, MEAN], 1.0)
        blend(vectors[RECENT], 0.0, vectors[PENDING], 1.0)
        claim.recent_views = claim.pending_views = claim.pending_views + gone.weights[MEAN]
        project(state.projection, vectors[RECENT], claim.recent_views, vectors[RECENT_UNIT])
        gone.weights[:] = 0
    absorb(state.gallery, index, former, state.projection)
    return int(gone.id)


@routine
def release(state: State, row: int) -> None:
    claim = state.claims[row]
    entry = state.gallery.entries[claim.entry]
    claim.has_entry, entry.track, entry.present = False, NONE, False


@routine
def start_entry(state: State, row: int, stamp: float) -> None:
    claim, scene = state.claims[row], state.scene[0]
    claim.entry = scene.last_enrolled = enrol(state.gallery, scene.last_enrolled, row, stamp)
    claim.has_entry, claim.on_probation, claim.counted = True, False, False
    claim.probability, claim.evidence, claim.switch_odds = 1.0, 0.0, 0.0
