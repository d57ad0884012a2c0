"""The stage that gives a returning object its id back, and takes an id from a track that has passed to another."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from g2mot_ros.core.appearance import Appearance
from g2mot_ros.core.arrays import Embeddings, Floats, Ints, Mask, Records, Single
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.kernels import packed, pinned, routine, single
from g2mot_ros.core.settings import Settings, setting
from g2mot_ros.core.table import NO_ID, Layout, TrackTable
from g2mot_ros.identity import views
from g2mot_ros.identity.calibration import new_calibration
from g2mot_ros.identity.decisions import decide, release, start_entry
from g2mot_ros.identity.gallery import KNOWN_VIEWS, MEAN, Gallery, call_roll, forget, new_gallery, reproject
from g2mot_ros.identity.hypotheses import hypotheses
from g2mot_ros.identity.metric import Metric, project
from g2mot_ros.identity.sightings import sightings_in
from g2mot_ros.identity.state import CLAIM, RECENT, RECENT_UNIT, SCENE, State

REFRESH_S = 0.25  # longer than the default associator's, so that it seldom embeds a box for this stage alone
ROLL_CALL_S = 1.0
NAME = "g2mot.identity"
LAYOUT = Layout(NAME, CLAIM, partial(single, SCENE))
_NO_EMBEDDINGS: Embeddings = np.zeros((0, 0), np.float32)


class IdentitySettings(Settings):
    max_absent: int = setting(100, "How many departed objects are remembered", low=0, high=10_000)
    max_absent_s: float = setting(600.0, "How long a departed object is remembered", unit="s", low=0, high=1e7)
    min_probability: float = setting(
        0.92, "How likely a track must be to be a remembered object, to take its id", low=0.6, high=1
    )


@dataclass
class _Learnt:
    metric: Metric
    gallery: Gallery
    vectors: np.dtype[np.void]
    calibration: Single = field(default_factory=new_calibration)


class Reidentifier:
    """Remembers views of each object, learns what tells them apart here, and gives one that returns its id back.

    It keeps everything in the table, and nothing until there are embeddings.
    """

    Settings = IdentitySettings

    def __init__(self, settings: IdentitySettings) -> None:
        self._packed = packed(settings, IdentitySettings)

    def identify(self, table: TrackTable, frame: Frame) -> None:
        """Once the frame's births and deaths are settled, and before new tracks are given ids."""
        width = frame.image_size[0] if frame.image_size else 0
        self.update(table, sightings_in(table.tracks, frame.detections, width), frame.appearance, frame.stamp)

    def update(self, table: TrackTable, sightings: Records, appearance: Appearance | None, stamp: float) -> None:
        """The same from a SIGHTING for each track."""
        tracks, claims, scene = table.memory(LAYOUT)
        embeddings = _NO_EMBEDDINGS
        if appearance:
            if (wanted := _wanted(claims, sightings, appearance.known, stamp)) is not None:
                appearance.raw(wanted)
            embeddings = appearance.so_far
        if not (learnt := _learnt(table, embeddings.shape[1])):
            return
        if (room := int(scene["entries"][0]) + 2 * len(tracks)) > len(learnt.gallery.entries):
            learnt.gallery = new_gallery(2 * room, learnt.gallery.sums.shape[2], learnt.gallery)
        metric, vectors = learnt.metric, table.columns(NAME, learnt.vectors)
        state = State(claims, vectors, learnt.gallery, metric.projection, metric.samples, learnt.calibration, scene)
        _step(state, self._packed, tracks, sightings, embeddings, metric.reduction, stamp)
        if metric.is_due:
            entries = learnt.gallery.entries
            metric.fit(int(np.sum(entries["used"] & (entries["weights"][:, MEAN] > KNOWN_VIEWS))))
            _refit(state)

    def locate(self, table: TrackTable, ids: ArrayLike, positions: ArrayLike, velocities: ArrayLike) -> None:
        """Where these tracks are in a frame that stands still, in metres or NaN."""
        _, claims, scene = table.memory(LAYOUT)
        rows = table.rows_of(np.ravel(ids))
        metres, rates = _xyz("positions", positions, len(rows)), _xyz("velocities", velocities, len(rows))
        claims["located"][rows], claims["position"][rows], scene["in_metres"] = True, metres, True
        claims["speed_m_s"][rows] = np.nan_to_num(np.linalg.norm(rates, axis=1))

    def retain(self, table: TrackTable, number: int) -> None:
        """Never forget the object with this id, nor retire the id. With 0, no object is so kept."""
        table.memory(LAYOUT)[2]["followed"] = number

    def probability(self, table: TrackTable, number: int) -> float:
        """That the living track with this id is the object that the id stands for."""
        tracks, claims, _ = table.memory(LAYOUT)
        # With no view against it and no gap in it, a track is trusted as it would be on boxes alone.
        questioned = claims["on_probation"] | (claims["evidence"] < -1) | (claims["switch_odds"] > 1)
        own = claims[(tracks["id"] == number) & claims["has_entry"] & questioned]
        return float(own["probability"].min(initial=1.0))


def _xyz(name: str, given: ArrayLike, count: int) -> Floats:
    """With NaN for whatever is not finite."""
    vectors = np.asarray(given, float)
    if vectors.shape != (count, 3) and (count or vectors.size):
        raise ValueError(f"{name} must have shape ({count}, 3), with x, y and z for each id; got {vectors.shape}")
    return np.where(np.isfinite(vectors), vectors, np.nan).reshape(count, 3)


def _learnt(table: TrackTable, dimensions: int) -> _Learnt | None:
    """Embeddings of another length cannot be compared with the gallery's, so it then starts afresh."""
    holder: list[_Learnt] = table.state(NAME, list)
    if dimensions and not (holder and holder[0].metric.dimensions == dimensions):
        _, claims, scene = table.memory(LAYOUT)
        claims[:], scene["entries"], scene["fitted"] = 0, 0, False
        size = len((metric := Metric(dimensions)).projection.centre)
        holder[:] = [_Learnt(metric, new_gallery(1, size), np.dtype((np.float32, (3, size))))]
        table.columns(NAME, holder[0].vectors)[:] = 0
    return holder[0] if holder else None


@pinned
def _wanted(claims: Records, sightings: Records, known: Mask, stamp: float) -> Ints | None:
    """The detections that are due a view and have no embedding yet."""
    wanted, count = np.empty(len(claims), np.int64), 0
    for row, claim in enumerate(claims):
        wanted[count] = view = sightings[row].embedding
        count += view != NONE and not known[view] and (not claim.recent_views or stamp - claim.viewed_at >= REFRESH_S)
    return wanted[:count] if count else None


@pinned
def _step(
    state: State,
    packed: Single,
    tracks: Records,
    sightings: Records,
    embeddings: Embeddings,
    reduction: Embeddings,
    stamp: float,
) -> None:
    settings, scene, entries = packed[0], state.scene[0], state.gallery.entries
    _link_entries(state, tracks, sightings)
    view, any_fresh = np.zeros(state.vectors.shape[2], np.float32), False
    for row, claim in enumerate(state.claims):
        sighting, claim.fresh = sightings[row], False
        if not sighting.present:
            views.note_miss(state, row)
            continue
        views.note_hit(state, row, sighting.hazard, stamp)
        if tracks[row].shown and not claim.has_entry:
            start_entry(state, row, stamp)
            entries[claim.entry].id = tracks[row].id
        if (
            sighting.embedding != NONE
            and embeddings.size
            and views.read_view(embeddings[sighting.embedding], reduction, view)
        ):
            views.note_view(state, row, sighting, view, stamp)
            any_fresh = True
    if any_fresh and scene.fitted:
        decide(state, tracks, hypotheses(state, tracks, sightings, stamp), settings.min_probability, stamp)
    views.commit(state, tracks, sightings, stamp)
    if not scene.roll_calls or stamp - scene.roll_called_at >= ROLL_CALL_S:
        call_roll(entries, scene.roll_calls)
        scene.roll_calls, scene.roll_called_at = scene.roll_calls + 1, stamp
    scene.entries = forget(entries, scene.followed, settings.max_absent, stamp - settings.max_absent_s)


@routine
def _link_entries(state: State, tracks: Records, sightings: Records) -> None:
    """Rows move between frames, new tracks get their ids, and a track whose label has changed loses its own."""
    for entry in state.gallery.entries:
        entry.track, entry.present = NONE, False
    for row, claim in enumerate(state.claims):
        if claim.has_entry:
            entry = state.gallery.entries[claim.entry]
            entry.track, entry.present = row, sightings[row].present
            if entry.id == NO_ID:
                entry.id = tracks[row].id
            if tracks[row].id == NO_ID:
                release(state, row)
                claim.recent_views = claim.pending_views = 0.0
                state.vectors[row] = 0


@pinned
def _refit(state: State) -> None:
    state.scene[0].fitted = True
    reproject(state.gallery, state.projection)
    for row, claim in enumerate(state.claims):
        project(state.projection, state.vectors[row, RECENT], claim.recent_views, state.vectors[row, RECENT_UNIT])
