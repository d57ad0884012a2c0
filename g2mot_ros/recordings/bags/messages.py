"""The messages that bags are made of, as rosbags' objects. Our own codec, which is faster, knows no ids."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from g2mot_ros.core.arrays import Floats, Image
from g2mot_ros.core.orientation import envelopes
from g2mot_ros.messages.cdr import NANOSECONDS, Header
from g2mot_ros.messages.detections_3d import VISION_MSGS_3D
from g2mot_ros.messages.yolo import YOLO_MSGS

DETECTIONS = "vision_msgs/msg/Detection2DArray"
DETECTIONS_3D = VISION_MSGS_3D
ARRAYS = (DETECTIONS, YOLO_MSGS)  # the types that hold detections or tracks
RAW_IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"

_JPEG_QUALITY = 95


class Box(NamedTuple):
    """One entry of a Detection2DArray."""

    id: str
    corners: list[float]
    score: float
    label: str


@cache
def bundled(layout: str = "current") -> Typestore:
    """ROS 2's standard types, with one layout of vision_msgs: current, foxy or noetic."""
    store = get_typestore(Stores.ROS2_JAZZY)
    definition = Path(__file__).with_name(f"{layout}.msg").read_text(encoding="utf-8")
    store.register(get_types_from_msg(definition, DETECTIONS))
    return store


@cache
def with_yolo() -> Typestore:
    """ROS 2's standard types, with yolo_msgs."""
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg(Path(__file__).with_name("yolo.msg").read_text(encoding="utf-8"), YOLO_MSGS))
    return store


def header_at(stamp_ns: int, frame_id: str) -> Header:
    return Header(*divmod(stamp_ns, NANOSECONDS), frame_id)


def boxes_message(header: Header, boxes: Iterable[Box]) -> bytes:
    """A serialised Detection2DArray."""
    stamped, nowhere = _header(header), _no_pose()
    entries = []
    for name, (left, top, right, bottom), score, label in boxes:
        place = ((left + right) / 2, (top + bottom) / 2, 0.0, right - left, bottom - top)
        entries.append(_detection(stamped, [(label, score, nowhere)], place, name))
    return _serialised(DETECTIONS, stamped, entries)


def as_boxes(ids: Iterable[object], corners: Floats, scores: Floats, labels: Iterable[str]) -> Iterable[Box]:
    """Columns as rows. `ids` and `labels` may be endless."""
    return map(Box, map(str, ids), corners.tolist(), scores.tolist(), labels)


def read_boxes(message: bytes, kind: str = DETECTIONS) -> list[Box]:
    """A serialised array's entries, each with its best result and its upright envelope."""
    if kind == YOLO_MSGS:
        yolo: Any = with_yolo().deserialize_cdr(message, kind)
        return [
            Box(x.id, _envelope(x.bbox.center, x.bbox.size.x, x.bbox.size.y), x.score, x.class_name or str(x.class_id))
            for x in yolo.detections
        ]
    array: Any = bundled().deserialize_cdr(message, DETECTIONS)
    found = []
    for entry in array.detections:
        best = max((result.hypothesis for result in entry.results), key=lambda each: each.score, default=None)
        corners = _envelope(entry.bbox.center, entry.bbox.size_x, entry.bbox.size_y)
        found.append(Box(entry.id, corners, best.score if best else 1.0, best.class_id if best else ""))
    return found


def _envelope(pose: Any, width: float, height: float) -> list[float]:
    x, y = pose.position.x, pose.position.y
    corners = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return list(envelopes(np.array([corners]), np.array([pose.theta]))[0]) if pose.theta else corners


def modernised(array: Any) -> bytes:
    """A Detection2DArray of any distribution, serialised in today's layout."""
    entries = []
    for old in array.detections:
        results = []
        for result in old.results:
            guess = getattr(result, "hypothesis", result)
            results.append((str(guess.class_id if hasattr(guess, "class_id") else guess.id), guess.score, result.pose))
        box = old.bbox
        centre = getattr(box.center, "position", box.center)
        place = (centre.x, centre.y, box.center.theta, box.size_x, box.size_y)
        entries.append(_detection(old.header, results, place, getattr(old, "id", getattr(old, "tracking_id", ""))))
    return _serialised(DETECTIONS, array.header, entries)


def raw_image_message(header: Header, bgr: Image) -> bytes:
    height, width = bgr.shape[:2]
    return _serialised(RAW_IMAGE, _header(header), height, width, "bgr8", 0, 3 * width, bgr.ravel())


def compressed_image_message(header: Header, bgr: Image) -> bytes:
    import cv2

    data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].ravel()
    return _serialised(COMPRESSED_IMAGE, _header(header), "bgr8; jpeg compressed bgr8", data)


def _make(kind: str, *fields: Any) -> Any:
    return bundled().types[kind](*fields)


def _serialised(kind: str, *fields: Any) -> bytes:
    return bytes(bundled().serialize_cdr(_make(kind, *fields), kind))


def _header(header: Header) -> Any:
    stamp = _make("builtin_interfaces/msg/Time", header.sec, header.nanosec)
    return _make("std_msgs/msg/Header", stamp, header.frame_id)


def _no_pose() -> Any:
    origin, upright = _make("geometry_msgs/msg/Point", 0, 0, 0), _make("geometry_msgs/msg/Quaternion", 0, 0, 0, 1)
    return _make("geometry_msgs/msg/PoseWithCovariance", _make("geometry_msgs/msg/Pose", origin, upright), np.zeros(36))


def _detection(header: Any, results: list[tuple[str, float, Any]], place: tuple[float, ...], name: str) -> Any:
    x, y, theta, width, height = place
    centre = _make("vision_msgs/msg/Pose2D", _make("vision_msgs/msg/Point2D", x, y), theta)
    guesses = [
        _make("vision_msgs/msg/ObjectHypothesisWithPose", _make("vision_msgs/msg/ObjectHypothesis", label, score), pose)
        for label, score, pose in results
    ]
    box = _make("vision_msgs/msg/BoundingBox2D", centre, width, height)
    return _make("vision_msgs/msg/Detection2D", header, guesses, box, name)
