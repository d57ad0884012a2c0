"""Writes what a Detection2D has no field for as a serialised sensor_msgs/PointCloud2, a point for each track."""

import numpy as np

from g2mot_ros.core.tracker import Tracks
from g2mot_ros.stream.cdr import Header, Writer

POINT = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "z")),
        ("id", "<u4"),
        ("detection_index", "<i4"),
        *((name, "<f4") for name in ("vx", "vy", "vz", "std_x", "std_y", "std_z", "age")),
    ]
)
_DATATYPES = {"i": 5, "u": 6, "f": 7}  # PointField's INT32, UINT32 and FLOAT32


def encode_state(tracks: Tracks, header: Header) -> bytes:
    """In the order of the tracks. Lengths are in pixels, and everything along z is 0."""
    points = np.zeros(len(tracks), POINT)
    points["id"], points["detection_index"], points["age"] = tracks.ids, tracks.detection_index, tracks.ages
    centres = (tracks.boxes[:, :2] + tracks.boxes[:, 2:]) / 2
    for prefix, pairs in (("", centres), ("v", tracks.velocities), ("std_", tracks.centre_std)):
        points[f"{prefix}x"], points[f"{prefix}y"] = pairs.T
    fields = POINT.fields or {}
    writer = Writer(header).numbers("I", 1, len(points), len(fields))
    for name, (kind, offset, *_) in fields.items():
        writer.string(name).numbers("I", offset).numbers("B", _DATATYPES[kind.kind]).numbers("I", 1)
    writer.numbers("B", False).numbers("I", POINT.itemsize, points.nbytes).octets(points.tobytes())
    return writer.numbers("B", True).message()
