"""What one update of the world tracker returns."""

import math

import numpy as np
from numpy.typing import NDArray

from g2mot_ros.core.arrays import Floats, Ints, Records, Single
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.kernels import pinned
from g2mot_ros.core.table import NO_ID
from g2mot_ros.world.imm import STATE

UNKNOWN_YAW_STD = math.pi / math.sqrt(3)
HEADING_SPEED_M_S = 0.3  # an object that has had no 3D box faces the way that it moves, if faster than this
# An error that no averaging removes: of where in an object its centre lies, as a share of its length.
CENTRE_BIAS, ROUND_CENTRE_BIAS = 0.03, 0.15

ROW = np.dtype(
    [
        ("id", np.int64),
        ("previous_id", np.int64),
        ("box", float, 7),
        ("velocity", float, 3),
        ("cov", float, (STATE, STATE)),
        ("yaw_std", float),
        ("score", float),
        ("label", np.int64),
        ("age_s", float),
        ("detection_index", np.int64),
    ]
)


class WorldTracks:
    """Every current track, in the world's frame at `stamp`."""

    __slots__ = ("_names", "_rows", "stamp")

    def __init__(self, rows: Records, label_names: dict[int, str], stamp: float) -> None:
        self._rows, self._names, self.stamp = rows, label_names, stamp

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"WorldTracks(ids={self.ids.tolist()})"

    @property
    def ids(self) -> Ints:
        """(N,), from 1."""
        return self._rows["id"]

    @property
    def previous_ids(self) -> Ints:
        """(N,), an id that was merged into this one, or 0."""
        return self._rows["previous_id"]

    @property
    def boxes(self) -> Floats:
        """(N, 7): x, y and z of the centre, length, width, height and yaw."""
        return self._rows["box"]

    @property
    def velocities(self) -> Floats:
        """(N, 3), in m/s."""
        return self._rows["velocity"]

    @property
    def covariances(self) -> Floats:
        """(N, 6, 6), of position and velocity."""
        return self._rows["cov"]

    @property
    def yaw_std(self) -> Floats:
        """(N,) radians."""
        return self._rows["yaw_std"]

    @property
    def scores(self) -> Floats:
        """(N,), of each track's latest detection, on its sensor's own scale."""
        return self._rows["score"]

    @property
    def ages(self) -> Floats:
        """(N,), seconds since each track's first detection."""
        return self._rows["age_s"]

    @property
    def detection_index(self) -> Ints:
        """(N,), the row of this call's boxes that each track took, or -1."""
        return self._rows["detection_index"]

    @property
    def labels(self) -> NDArray[np.object_]:
        """(N,) strings, by the vote of all sensors."""
        return np.array(list(map(self._names.__getitem__, self._rows["label"].tolist())), object)


@pinned
def report(tracks: Records, bodies: Records, detections: Records, given: int, stamp: float, totals: Single) -> Records:
    """Hands out ids, and counts what became of the `given` boxes."""
    rows, count, tally = np.empty(len(tracks), ROW), 0, totals[0]
    tally.frames, tally.boxes = tally.frames + 1, tally.boxes + given
    tally.invalid += given - len(detections)
    for detection in detections:
        tally.unused += detection.track == NONE
        tally.unconfirmed += detection.track != NONE and not tracks[detection.track].shown
    for index, track in enumerate(tracks):
        if not track.shown:
            continue
        if track.id == NO_ID:
            track.id = tally.ids = tally.ids + 1
        row, body, count = rows[count], bodies[index], count + 1
        row.id, row.previous_id, row.score, row.label = track.id, track.previous_id, track.score, track.label
        row.age_s = stamp - track.born_at
        row.detection_index = detections[track.detection].index if 0 <= track.detection < len(detections) else NONE
        for i in range(STATE):
            for j in range(STATE):
                row.cov[i, j] = body.cov[i, j]
        for axis in range(3):
            row.box[axis], row.box[3 + axis], row.velocity[axis] = body.mean[axis], body.size[axis], body.mean[3 + axis]
            row.cov[axis, axis] += ((CENTRE_BIAS if body.is_cuboid else ROUND_CENTRE_BIAS) * body.size[0]) ** 2
        row.box[6], row.yaw_std = body.yaw, math.sqrt(body.yaw_var)
        if not body.is_cuboid:
            moves = math.hypot(body.mean[3], body.mean[4]) > HEADING_SPEED_M_S
            row.box[6], row.yaw_std = math.atan2(body.mean[4], body.mean[3]) * moves, UNKNOWN_YAW_STD
    return rows[:count]
