"""Writes what a Detection2D has no field for as a serialised sensor_msgs/PointCloud2, a point for each track."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from g2mot_ros.core.tracker import Tracks
from g2mot_ros.messages.cdr import Header, Writer
from g2mot_ros.messages.places import Tracks3D

POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
POINT = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "z")),
        ("id", "<u4"),
        ("detection_index", "<i4"),
        *((name, "<f4") for name in ("vx", "vy", "vz", "std_x", "std_y", "std_z", "age")),
        ("previous_id", "<u4"),
    ]
)
_FIELDS: Mapping[str, Any] = POINT.fields or {}
_DATATYPES = {"i": 5, "u": 6, "f": 7}  # PointField's INT32, UINT32 and FLOAT32


def encode_state(tracks: Tracks, header: Header, places: Tracks3D | None = None) -> bytes:
    """In the order of the tracks. Lengths are in metres with `places`, and otherwise in pixels with 0 along z."""
    points = np.zeros(len(tracks), POINT)
    points["id"], points["detection_index"], points["age"] = tracks.ids, tracks.detection_index, tracks.ages
    points["previous_id"] = tracks.previous_ids
    if places:
        spreads = np.sqrt(places.covariances.diagonal(axis1=1, axis2=2)[:, :3])
        header, vectors = places.header, (places.positions, places.velocities, spreads)
    else:
        vectors = (tracks.boxes[:, :2] + tracks.boxes[:, 2:]) / 2, tracks.velocities, tracks.centre_std
    for prefix, vector in zip(("", "v", "std_"), vectors, strict=True):
        for axis, column in zip("xyz", vector.T, strict=False):
            points[prefix + axis] = column
    writer = Writer(header).numbers("I", 1, len(points), len(_FIELDS))
    for name, (kind, offset, *_) in _FIELDS.items():
        writer.string(name).numbers("I", offset).numbers("B", _DATATYPES[kind.kind]).numbers("I", 1)
    writer.numbers("B", False).numbers("I", POINT.itemsize, points.nbytes).octets(points.tobytes())
    return writer.numbers("B", not np.isnan(points["x"]).any()).message()
