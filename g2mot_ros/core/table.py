"""The living tracks, as rows with named columns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from g2mot_ros.core.arrays import Ints, Records, Single
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.geometry import four, put
from g2mot_ros.core.kernels import kernel, pinned
from g2mot_ros.core.labels import VOTE_COLUMNS, vote

State = TypeVar("State")

MAX_TRACKS = 30_000
NO_ID = 0
# The tracks, and the memory of a `Layout`, go by keys that are not strings, so that no plugin's name can replace them.
TRACKS = ("tracks",)

TRACK = np.dtype(
    [
        # The motion model's estimate, which it keeps up to date.
        ("box", float, 4),
        ("box_var", float, 4),
        ("velocity", float, 4),  # px/s
        ("shape", float, 3),  # as a detection's, filtered by the tracker
        ("turn_rate", float),  # rad/s
        # The last sighting. While a frame is being matched and corrected, that is still the previous one.
        ("seen_box", float, 4),
        ("seen_at", float),
        ("score", float),
        ("hits", np.int64),
        ("misses", np.int64),  # frames without a match since the last sighting
        ("born_at", float),
        ("detection", np.int64),  # the frame's row once matching is over, or NONE
        ("doubt", float),  # 1 - the association probability of this match, where the associator says
        # The lifecycle's verdict.
        ("prior", float),  # log-odds for or against a match to this track; 0 is neutral
        ("confirmed", bool),
        ("shown", bool),
        ("standing", bool),  # it had stood still for a while when last seen, and so waits in its place
        ("id", np.int64),  # NO_ID until first shown
        ("previous_id", np.int64),  # an id that turned out to be of the same object and was retired, or NO_ID
        *VOTE_COLUMNS,
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Layout:
    """What a compiled plugin keeps: a row for each track, and one record for the scene."""

    name: str
    row: np.dtype[Any]
    new_scene: Callable[[], Single]


Memory: TypeAlias = tuple[Records, Records, Single]  # the tracks, a plugin's rows, and its scene


class _Store:
    """Rows of one type with room to spare. The spare rows are zero."""

    def __init__(self, dtype: np.dtype[Any], capacity: int, count: int) -> None:
        self.dtype = dtype
        self._allocate(capacity)
        self.rows: Records = self.room[:count]

    def __reduce__(self) -> tuple[Any, ...]:
        """Copied one by one, the arrays would no longer be views of the same memory."""
        return _Store, (self.dtype, len(self.room), len(self.rows)), self.rows

    def __setstate__(self, rows: Records) -> None:
        self.rows[...] = rows

    def _allocate(self, capacity: int) -> None:
        self.room: Records = np.zeros(capacity, self.dtype)
        if self.room.dtype.hasobject:
            raise ValueError(f"a track's columns cannot hold Python objects; got {self.dtype}")
        self._bytes = self.room.view(np.uint8).reshape(capacity, -1)

    def grow(self, count: int) -> None:
        if count > len(self.room):
            self._allocate(2 * count)
            self.room[: len(self.rows)] = self.rows
        self.rows = self.room[:count]

    def remove(self, rows: Ints) -> None:
        self.rows = self.room[: _close_gaps(self._bytes, len(self.rows), rows)]


class TrackTable:
    """Everything that a tracker remembers. A track's row may change between frames, never within one."""

    def __init__(self) -> None:
        self._stores: dict[Hashable, _Store] = {TRACKS: _Store(TRACK, 64, 0)}
        self._states: dict[Hashable, Any] = {}
        self._memories: dict[Layout, Memory] = {}
        self.tracks = self._stores[TRACKS].rows

    def __getstate__(self) -> tuple[dict[Hashable, _Store], dict[Hashable, Any]]:
        return self._stores, self._states

    def __setstate__(self, state: tuple[dict[Hashable, _Store], dict[Hashable, Any]]) -> None:
        self._stores, self._states = state
        self._memories = {}
        self._rows_moved()

    def __len__(self) -> int:
        return len(self.tracks)

    def columns(self, name: Hashable, dtype: np.dtype[Any]) -> Records:
        """A plugin's own rows, one for each track: zero at birth, gone at death. Ask again on every call.

        Asking with another dtype starts them afresh. All plugins share the names, and ours begin with `g2mot.`.
        """
        store = self._stores.get(name)
        if store is None or (store.dtype is not dtype and store.dtype != dtype):
            store = self._stores[name] = _Store(dtype, len(self._stores[TRACKS].room), len(self.tracks))
        return store.rows

    def state(self, name: Hashable, create: Callable[[], State]) -> State:
        """What a plugin learns about the whole scene, created on first use and again after a reset."""
        if name not in self._states:
            self._states[name] = create()
        found: State = self._states[name]
        return found

    def memory(self, layout: Layout) -> Memory:
        """The tracks with a plugin's `columns` and `state`, in one look-up."""
        try:
            return self._memories[layout]
        except KeyError:
            rows, scene = self.columns((layout.name,), layout.row), self.state((layout.name,), layout.new_scene)
            return self._memories.setdefault(layout, (self.tracks, rows, scene))

    def rows_of(self, ids: Ints) -> Ints:
        """Raises ValueError for an id that no living track has."""
        known, order = self.tracks["id"], np.argsort(self.tracks["id"])
        places = np.searchsorted(known, ids, sorter=order)
        if (places == len(known)).any() or (known[order[places]] != ids).any():
            raise ValueError(f"not all of the ids {ids} are those of living tracks")
        return order[places]

    def checked(self, matches: Ints) -> Ints:
        """A plugin's matches, in the one form that kernels take."""
        rows = np.ascontiguousarray(matches, np.int64)
        if rows.shape != self.tracks.shape:
            raise ValueError(f"a plugin must return one match for each of {len(self)} tracks; got {matches!r}")
        return rows

    def link(self, frame: Frame, matches: Ints) -> None:
        """Make `checked` matches final."""
        if not _link(self.tracks, frame.detections, matches):
            raise ValueError(
                f"a plugin must match each of {len(self)} tracks to -1 or to a detection of its own, "
                f"below {len(frame.detections)}; got {matches!r}"
            )

    def add(self, frame: Frame, detections: Ints) -> None:
        """Start a track on each of these rows of the frame."""
        first = len(self.tracks)
        count = min(first + len(detections), MAX_TRACKS)
        for store in self._stores.values():
            store.grow(count)
        self._rows_moved()
        _start(self.tracks, first, frame.detections, detections, frame.stamp)

    def remove(self, rows: Ints) -> None:
        """`rows` ascend."""
        for store in self._stores.values():
            store.remove(rows)
        self._rows_moved()

    def _rows_moved(self) -> None:
        self.tracks = self._stores[TRACKS].rows
        for layout, (_, _, scene) in self._memories.items():
            self._memories[layout] = self.tracks, self._stores[(layout.name,)].rows, scene


@pinned
def _link(tracks: Records, detections: Records, matches: Ints) -> bool:
    for row in range(len(tracks)):
        match = matches[row]
        if match != NONE:
            if not 0 <= match < len(detections) or detections[match].track != NONE:
                return False
            detections[match].track = row
        tracks[row].detection = match
    return True


@pinned
def _start(tracks: Records, first: int, detections: Records, chosen: Ints, stamp: float) -> None:
    for row in range(first, len(tracks)):
        track, detection = tracks[row], detections[chosen[row - first]]
        track.detection, track.born_at, detection.track = chosen[row - first], stamp, row
        put(track.box, four(detection.box))
        put(track.box_var, four(detection.noise_var))


@pinned
def _close_gaps(rows: NDArray[np.uint8], count: int, gaps: Ints) -> int:
    """Move the last rows into the gaps, so that a death costs one row's copy however many tracks there are."""
    for gap in gaps[::-1]:
        count -= 1
        target, last = rows[gap], rows[count]
        for byte in range(len(last)):
            target[byte] = last[byte]
        last[:] = 0
    return count


@kernel
def note_sightings(tracks: Records, detections: Records, stamp: float) -> None:
    for track in tracks:
        if track.detection == NONE:
            track.misses += 1
            continue
        detection = detections[track.detection]
        put(track.seen_box, four(detection.box))
        track.seen_at, track.score, track.misses = stamp, detection.score, 0
        track.hits += 1
        if vote(track, detection.label, stamp):
            track.id, track.previous_id, track.born_at = NO_ID, NO_ID, stamp
