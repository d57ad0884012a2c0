"""What one update returns."""

import math

import numpy as np
from numpy.typing import NDArray

from g2mot_ros.core.arrays import Floats, Ints, Mask, Record, Records, Single
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.geometry import corners_of, four, put
from g2mot_ros.core.kernels import kernel, pinned
from g2mot_ros.core.orientation import envelopes
from g2mot_ros.core.table import NO_ID

MAX_HORIZON_S = 10.0  # no track is predicted further than this from its detections

REPORT = np.dtype(
    [
        ("id", np.int64),
        ("previous_id", np.int64),
        ("corners", float, 4),
        ("angle", float),
        ("score", float),
        ("label", np.int64),
        ("velocity", float, 2),
        ("centre_std", float, 2),
        ("age_s", float),
        ("detection_index", np.int64),
    ]
)
TALLY = np.dtype([(name, np.int64) for name in ("frames", "boxes", "invalid", "unused", "unconfirmed", "ids")])


class Tracks:
    """The confirmed tracks of one frame, in the order of their detections, then those shown on prediction."""

    __slots__ = ("_names", "_rows")

    def __init__(self, rows: Records, label_names: dict[int, str]) -> None:
        self._rows = rows
        self._names = label_names

    def __len__(self) -> int:
        return len(self._rows)

    def relabelled(self, codes: Ints, names: dict[int, str]) -> "Tracks":
        """With these labels, and without the tracks whose code is negative."""
        rows = self._rows[codes >= 0]
        rows["label"] = codes[codes >= 0]
        return Tracks(rows, names)

    def where(self, kept: Mask) -> "Tracks":
        return Tracks(self._rows[kept], self._names)

    def __repr__(self) -> str:
        return f"Tracks(ids={self.ids.tolist()})"

    @property
    def ids(self) -> Ints:
        """(N,), from 1."""
        return self._rows["id"]

    @property
    def previous_ids(self) -> Ints:
        """(N,), an id that turned out to be of the same object and is never used again, or 0."""
        return self._rows["previous_id"]

    @property
    def boxes(self) -> Floats:
        """(N, 4) corners x1, y1, x2, y2; of an oriented box, before it is rotated about its centre."""
        return self._rows["corners"]

    @property
    def angles(self) -> Floats:
        """(N,) radians, from the image's x axis towards its y axis; zero for upright boxes."""
        return self._rows["angle"]

    @property
    def envelopes(self) -> Floats:
        """(N, 4) upright corners round each box, which are `boxes` unless it is rotated."""
        return envelopes(self.boxes, self.angles) if np.count_nonzero(self.angles) else self.boxes

    @property
    def scores(self) -> Floats:
        """(N,), of each track's latest detection."""
        return self._rows["score"]

    @property
    def labels(self) -> NDArray[np.object_]:
        """(N,) strings: each track's vote, or "" if it has had no label."""
        return np.array([self._names[code] for code in self._rows["label"].tolist()], object)

    @property
    def velocities(self) -> Floats:
        """(N, 2), of the box's centre in px/s."""
        return self._rows["velocity"]

    @property
    def centre_std(self) -> Floats:
        """(N, 2), the standard deviation of the centre's estimate in px."""
        return self._rows["centre_std"]

    @property
    def ages(self) -> Floats:
        """(N,), seconds since each track's first detection."""
        return self._rows["age_s"]

    @property
    def detection_index(self) -> Ints:
        """(N,), the caller's row that each track took in this frame, or -1 where it is shown on prediction."""
        return self._rows["detection_index"]


NO_TRACKS = Tracks(np.empty(0, REPORT), {})


@pinned
def report(
    tracks: Records, detections: Records, given: int, share: float, anchor: float, stamp: float, totals: Single
) -> Records:
    """The rows of a `Tracks`. Hands out ids, and counts what became of the `given` boxes.

    `share` of a box is its detection's, and `anchor` is the motion model's.
    """
    tally = totals[0]
    tally.frames += 1
    tally.boxes += given
    tally.invalid += given - len(detections)
    rows = np.empty(len(tracks), REPORT)
    count = 0
    for detection in detections:
        if detection.track == NONE:
            tally.unused += 1
        elif not tracks[detection.track].shown:
            tally.unconfirmed += 1
        else:
            _describe(rows[count], tracks[detection.track], anchor, stamp, tally)
            _blend(rows[count], detection, share)
            _reshape(rows[count], tracks[detection.track].shape)
            count += 1
    for track in tracks:
        if track.shown and track.detection == NONE and _is_solid(track.box):
            _describe(rows[count], track, anchor, stamp, tally)
            _reshape(rows[count], track.shape)
            count += 1
    return rows[:count]


@pinned
def describe(tracks: Records, stamp: float) -> Records:
    """Rows for tracks that have their ids, where they are predicted to be."""
    rows, tally = np.empty(len(tracks), REPORT), np.zeros(1, TALLY)
    for row, track in enumerate(tracks):
        _describe(rows[row], track, 0.0, stamp, tally[0])
        _reshape(rows[row], track.shape)
    return rows


@kernel
def _is_solid(box: Floats) -> bool:
    return bool(math.isfinite(box[0] + box[1] + box[2] + box[3]) and box[2] > 0 and box[3] > 0)


@kernel
def _describe(row: Record, track: Record, anchor: float, stamp: float, tally: Record) -> None:
    if track.id == NO_ID:
        tally.ids += 1
        track.id = tally.ids
    row.id, row.score, row.label, row.age_s = track.id, track.score, track.label, stamp - track.born_at
    row.previous_id, row.detection_index = track.previous_id, NONE
    put(row.corners, corners_of(track.box))
    row.velocity[0], row.velocity[1] = track.velocity[0], track.velocity[1]
    row.centre_std[0] = math.sqrt(track.box_var[0])
    row.centre_std[1] = math.sqrt(track.box_var[1] + anchor**2 * track.box_var[3])


@kernel
def _blend(row: Record, detection: Record, share: float) -> None:
    row.detection_index = detection.index
    corners = row.corners
    for side in range(4):
        corners[side] = share * detection.corners[side] + (1 - share) * corners[side]
    if not (0 < corners[2] - corners[0] < math.inf and 0 < corners[3] - corners[1] < math.inf):
        put(corners, four(detection.corners))


@kernel
def _reshape(row: Record, shape: Floats) -> None:
    row.angle = 0.0
    if shape[0] > 0 and shape[1] > 0:
        x, y = (row.corners[0] + row.corners[2]) / 2, (row.corners[1] + row.corners[3]) / 2
        put(row.corners, (x - shape[0] / 2, y - shape[1] / 2, x + shape[0] / 2, y + shape[1] / 2))
        row.angle = shape[2]
