"""The tracker's edge: checks what the caller passed, keeps the clock, and makes a `Frame`."""

import math
import warnings
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from g2mot_ros.core import panorama
from g2mot_ros.core.appearance import Appearance, embed_visible
from g2mot_ros.core.arrays import Embeddings, Floats, Image, Ints
from g2mot_ros.core.frame import Frame, valid_detections
from g2mot_ros.core.orientation import rotate
from g2mot_ros.core.protocols import Embedder

MAX_BOXES = 10_000
MAX_IMAGE_SIDE = 16_384
FIRST_PERIOD_S = 1 / 30  # stands in until there are two stamps
PERIOD_RANGE_S = (1e-4, 10.0)
INTERVALS_KEPT = 9
INTERVALS_TO_WARN = 3
NO_LABELS: Ints = np.empty(0, np.int64)


class Intake:
    def __init__(self, wrap_width: int = 0) -> None:
        self.wrap_width = wrap_width
        self._oriented = False  # once a frame has had angles, one without them is at zero
        self._warned = False
        self._number = 0
        self._stamp = -math.inf
        self._intervals: deque[float] = deque(maxlen=INTERVALS_KEPT)
        self._period_s = FIRST_PERIOD_S

    def frame(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        stamp: float,
        labels: Ints,
        image: ArrayLike | None,
        embeddings: ArrayLike | None,
        camera_move: ArrayLike | None,
        ranges: ArrayLike | None,
        angles: ArrayLike | None,
        image_size: tuple[int, int] | None,
        embedder: Embedder | None,
    ) -> Frame:
        """Raises ValueError before anything has changed."""
        corners, scores = real(boxes, "boxes"), real(scores, "scores")
        if corners.shape[1:] != (4,) and (corners.ndim == 0 or len(corners)):
            raise ValueError(f"boxes must have shape (N, 4), as x1, y1, x2, y2; got {corners.shape}")
        if (count := len(corners)) > MAX_BOXES:
            raise ValueError(f"{count} boxes in one frame; the limit is {MAX_BOXES}")
        if scores.shape != (count,) and (count or scores.size):
            raise ValueError(f"scores must have shape ({count},), one for each box; got {scores.shape}")
        if labels is not NO_LABELS and len(labels) != count:
            raise ValueError(f"labels must have one entry for each of the {count} boxes; got {len(labels)}")
        picture = None if image is None else bgr(image)
        given = None if embeddings is None or not count else _embeddings(embeddings, count)
        camera = None if camera_move is None else homography(camera_move)
        metres = None if ranges is None else _ranges(ranges, count)
        turns = None if angles is None else _angles(angles, count)
        size = None if image_size is None else _size(image_size)
        if picture is not None:
            size = picture.shape[1], picture.shape[0]
        previous_stamp = self._stamp
        stamp, interval_s = self._tick(stamp)

        if not count:
            corners, scores = corners.reshape(0, 4), scores.reshape(0)
        detections = valid_detections(corners, scores, labels)
        if metres is not None:
            detections["range_m"] = metres[detections["index"]]
        valid = len(detections)
        if self.wrap_width:
            detections, size = panorama.joined(detections, self.wrap_width), None  # no border cuts a box
        if turns is not None or self._oriented:
            rotate(detections, np.zeros(count) if turns is None else turns)
            self._oriented = True
        frame = Frame(detections, count, self._number, stamp, interval_s, self._period_s, picture, None, camera, size)
        frame.oriented, frame.previous_stamp, frame.joined = self._oriented, previous_stamp, valid - len(detections)
        if given is not None:
            frame.appearance = Appearance(len(detections), lambda rows: given[detections["index"][rows]])
        elif picture is not None and embedder is not None:
            crops = detections["corners"].copy() if self.wrap_width else detections["corners"]  # before they unwrap
            frame.appearance = Appearance(len(crops), lambda rows: embed_visible(embedder.embed, picture, crops[rows]))
        return frame

    def _tick(self, given: float) -> tuple[float, float]:
        stamp = seconds("stamp", given, self._stamp)
        interval_s = stamp - self._stamp if self._number else 0.0
        self._number += 1
        self._stamp = stamp
        if interval_s > 0:
            self._intervals.append(interval_s)
            median = sorted(self._intervals)[(len(self._intervals) - 1) // 2]
            shortest, longest = PERIOD_RANGE_S
            self._period_s = shortest if median < shortest else longest if median > longest else median
            if median > longest and len(self._intervals) >= INTERVALS_TO_WARN and not self._warned:
                self._warned = True
                cause = "stamp is in seconds, and these may be in milliseconds or nanoseconds"
                warnings.warn(f"frames are {median:.3g} s apart, too far to keep ids; {cause}", stacklevel=4)
        return stamp, interval_s


def seconds(name: str, given: float, previous: float) -> float:
    try:
        value = float(given)
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number of seconds; got {given!r}")
    if value < previous:
        raise ValueError(f"{name} {value!r} is earlier than the previous one, {previous!r}")
    return value


def real(values: ArrayLike, name: str, precision: type[np.floating[Any]] = np.float64) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "fiu" and array.size:
        raise ValueError(f"{name} must hold real numbers; got {type(values).__name__} of dtype {array.dtype}")
    return array.astype(precision, "C", copy=False)


def _embeddings(embeddings: ArrayLike, count: int) -> Embeddings:
    array = real(embeddings, "embeddings", np.float32)
    if array.ndim != 2 or len(array) != count or not array.size:
        raise ValueError(f"embeddings must have shape ({count}, D), a row for each box; got {array.shape}")
    return array


def _ranges(ranges: ArrayLike, count: int) -> Floats:
    metres = real(ranges, "ranges")
    if metres.shape != (count,):
        raise ValueError(f"ranges must have shape ({count},), one for each box; got {metres.shape}")
    return np.where(np.isfinite(metres) & (metres > 0), metres, 0.0)


def _angles(angles: ArrayLike, count: int) -> Floats:
    turns = real(angles, "angles")
    if turns.shape != (count,):
        raise ValueError(f"angles must have shape ({count},), in radians for each box; got {turns.shape}")
    return np.where(np.isfinite(turns), turns, 0.0)


def _size(image_size: ArrayLike) -> tuple[int, int]:
    sides = real(image_size, "image_size")
    if sides.shape != (2,) or not ((sides >= 1) & (sides <= MAX_IMAGE_SIDE)).all():
        raise ValueError(f"image_size must be a width and a height, from 1 to {MAX_IMAGE_SIDE}; got {sides.tolist()}")
    return int(sides[0]), int(sides[1])


def homography(camera_move: ArrayLike) -> Floats:
    matrix = real(camera_move, "camera_move")
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all() or not (volume := np.linalg.det(matrix)):
        raise ValueError(f"camera_move must be a finite, invertible 3x3 matrix; got {matrix.tolist()}")
    return np.asarray(matrix / np.cbrt(volume))  # its sign tells what is behind the camera


def bgr(image: ArrayLike) -> Image:
    """Grey and BGRA images become BGR."""
    array = np.asarray(image)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)) or not array.size:
        raise ValueError(f"image must be uint8 with shape (H, W, 3), or grey; got {array.dtype} {array.shape}")
    if max(array.shape) > MAX_IMAGE_SIDE:
        raise ValueError(f"the image is {array.shape[1]}x{array.shape[0]}; the limit is {MAX_IMAGE_SIDE} a side")
    channels = np.atleast_3d(array)
    return channels.repeat(3, axis=2) if channels.shape[2] == 1 else np.ascontiguousarray(channels[..., :3])
