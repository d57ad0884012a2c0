"""Reads a serialised vision_msgs/Detection3DArray (4.x) straight into arrays.

Detection3DArray: header, detections[]
Detection3D:      header, results[], centre, orientation, size, id
"""

import math
from typing import NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Floats
from g2mot_ros.core.kernels import kernel, pinned
from g2mot_ros.messages.cdr import Header
from g2mot_ros.messages.detections import check_whole, find_best_result, read_start
from g2mot_ros.messages.payload import (
    BROKEN,
    DOUBLE,
    WORD,
    Octets,
    Payload,
    append_string,
    payload_of,
    read_length,
    skip,
    skip_string,
    texts,
)

VISION_MSGS_3D = "vision_msgs/msg/Detection3DArray"
ORIENTATION, SIZE, CUBOID_DOUBLES = 3, 7, 10  # where they start in a cuboid, and its length
SMALLEST_DETECTION = 5 * WORD + CUBOID_DOUBLES * DOUBLE


class Detections3D(NamedTuple):
    """One message's detections, a row each, with the best-scoring result of each."""

    header: Header
    cuboids: Floats  # the centre, a quaternion, and the size along the box's own axes
    scores: Floats
    labels: list[str]
    ids: list[str]

    def boxes(self, turn: Floats | None = None) -> Floats:
        """(N, 7) x, y, z, length, width, height and yaw, in the header's frame or in one that `turn` leads to."""
        return _upright_boxes(self.cuboids, np.eye(3) if turn is None else np.ascontiguousarray(turn))


def decode_detections_3d(message: bytes) -> Detections3D:
    """Read a message, or raise MessageError. A detection without results scores 1 and has an empty label."""
    reader, header, count = read_start(message, SMALLEST_DETECTION)
    cuboids, scores = np.empty((count, CUBOID_DOUBLES)), np.empty(count)
    read, text = _read_detections(payload_of(reader), reader.position, cuboids, scores)
    check_whole(read, count, reader)
    strings = texts(text)
    return Detections3D(header, cuboids, scores, strings[::2], strings[1::2])


@pinned
def _read_detections(payload: Payload, at: int, cuboids: Floats, scores: Floats) -> tuple[int, Octets]:
    """Fill the arrays. Returns how many rows were whole, and each one's label and id."""
    (octets, words, doubles), end = payload, len(payload.octets)
    text, used = np.empty(end, np.uint8), 0
    for row in range(len(cuboids)):
        after_header = skip_string(words, end, skip(end, at, 2, WORD))
        best, best_score, at = find_best_result(words, doubles, end, after_header)
        after_box = skip(end, at, CUBOID_DOUBLES, DOUBLE)
        at = skip_string(words, end, after_box)
        if at == BROKEN:
            return row, text[:used]

        for index in range(CUBOID_DOUBLES):
            cuboids[row, index] = doubles[after_box // DOUBLE - CUBOID_DOUBLES + index]
        scores[row] = 1.0 if best == BROKEN else doubles[best_score]
        for string in (best, after_box):
            length, first = read_length(words, end, string)
            used = append_string(octets, first, length, text, used)
    return len(cuboids), text[:used]


@kernel
def _fill_axes(quaternion: Floats, turn: Floats, axes: Floats) -> None:
    """A row for each of a box's axes. A quaternion of zeros, which nobody filled in, is the identity."""
    x, y, z, w = quaternion[0], quaternion[1], quaternion[2], quaternion[3]
    squared_norm = x * x + y * y + z * z + w * w
    scale = 0.0 if squared_norm == 0 else 2 / squared_norm
    own = (
        (1 - scale * (y * y + z * z), scale * (x * y + z * w), scale * (x * z - y * w)),
        (scale * (x * y - z * w), 1 - scale * (x * x + z * z), scale * (y * z + x * w)),
        (scale * (x * z + y * w), scale * (y * z - x * w), 1 - scale * (x * x + y * y)),
    )
    for axis in range(3):
        for part in range(3):
            axes[axis, part] = _turned(turn, part, own[axis][0], own[axis][1], own[axis][2])


@kernel
def _turned(turn: Floats, part: int, x: float, y: float, z: float) -> float:
    return float(turn[part, 0] * x + turn[part, 1] * y + turn[part, 2] * z)


@pinned
def _upright_boxes(cuboids: Floats, turn: Floats) -> Floats:
    """The height is along whichever of a box's axes is nearest to z, and the length along the first of the others."""
    boxes, axes = np.empty((len(cuboids), 7)), np.empty((3, 3))
    for row in range(len(cuboids)):
        cuboid, box = cuboids[row], boxes[row]
        _fill_axes(cuboid[ORIENTATION:SIZE], turn, axes)
        up = 2
        for axis in range(2):
            up = axis if abs(axes[axis, 2]) > abs(axes[up, 2]) else up
        along = 1 if up == 0 else 0
        for part in range(3):
            box[part] = _turned(turn, part, cuboid[0], cuboid[1], cuboid[2])
        box[3], box[4], box[5] = cuboid[SIZE + along], cuboid[SIZE + 3 - along - up], cuboid[SIZE + up]
        box[6] = math.atan2(axes[along, 1], axes[along, 0])
    return boxes
