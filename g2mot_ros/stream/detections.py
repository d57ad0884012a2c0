"""Reads a serialised vision_msgs/Detection2DArray (4.x) straight into arrays.

    Detection2DArray: header, detections[]
    Detection2D:      header, results[], centre x, centre y, theta, size x, size y, id
    a result:         class_id, score, pose with covariance

The kernels read bytes from the network without bounds checks of Numba's, so they check every length themselves.
A position of BROKEN passes through every step unchanged.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from g2mot_ros.core.arrays import Floats
from g2mot_ros.core.kernels import kernel
from g2mot_ros.stream.cdr import Header, MessageError, Reader

Octets: TypeAlias = NDArray[np.uint8]

WORD, DOUBLE = 4, 8
BOX_DOUBLES = 5
POSE_DOUBLES = 3 + 4 + 36  # position, orientation, covariance
ORIENTATION_W = 6
SMALLEST_DETECTION = 5 * WORD + BOX_DOUBLES * DOUBLE
BROKEN = -1


@dataclass(frozen=True)
class Detections:
    """One message's detections, a row each, with the best-scoring result of each."""

    header: Header
    boxes: Floats
    angles: Floats
    scores: Floats
    labels: list[str]
    poses: Floats


class Payload(NamedTuple):
    """The same bytes at each width of number: CDR's alignment makes every number an element of one of these."""

    octets: Octets
    words: NDArray[np.uint32]
    doubles: Floats


def decode_detections(message: bytes) -> Detections:
    """Read a message, or raise MessageError. A detection without results scores 1 and has an empty label."""
    reader = Reader(message)
    header, count = reader.header(), reader.number("I")
    size = len(reader.payload)
    if count * SMALLEST_DETECTION > size:
        raise MessageError(f"it announces {count} detections in {size} bytes")
    octets = np.frombuffer(reader.payload, np.uint8).copy()
    words = np.frombuffer(octets, reader.byte_order + "u4", size // WORD).astype(np.uint32, copy=False)
    doubles = np.frombuffer(octets, reader.byte_order + "f8", size // DOUBLE).astype(np.float64, copy=False)
    boxes, angles, scores = np.empty((count, 4)), np.empty(count), np.ones(count)
    poses = np.zeros((count, POSE_DOUBLES))
    read, text = _read_detections(Payload(octets, words, doubles), reader.position, boxes, angles, scores, poses)
    if read < count:
        raise MessageError(f"detection {read} of {count} runs past the end of the message, at byte {size}")
    return Detections(header, boxes, angles, scores, text.tobytes().decode(errors="replace").split("\0")[:-1], poses)


@kernel
def aligned(at: int, size: int) -> int:
    return (at + size - 1) // size * size


@kernel
def _skip(payload: Payload, at: int, count: int, size: int) -> int:
    """The position after `count` numbers of `size` bytes."""
    end = aligned(at, size) + count * size
    return BROKEN if at == BROKEN or end > len(payload.octets) else end


@kernel
def _read_length(payload: Payload, at: int) -> tuple[int, int]:
    """A string's or sequence's length, and the position after that number."""
    at = _skip(payload, at, 1, WORD)
    return (0 if at == BROKEN else int(payload.words[at // WORD - 1])), at


@kernel
def _skip_string(payload: Payload, at: int) -> int:
    length, at = _read_length(payload, at)
    return _skip(payload, at, length, 1)


@kernel
def _find_best_result(payload: Payload, at: int) -> tuple[int, int, int]:
    """Where the best result starts (BROKEN if there is none), its score's index, and where the results end."""
    count, at = _read_length(payload, at)
    best, best_score = BROKEN, 0
    for _ in range(count):
        start = at
        at = _skip(payload, _skip_string(payload, at), 1 + POSE_DOUBLES, DOUBLE)
        if at == BROKEN:
            break
        score = at // DOUBLE - 1 - POSE_DOUBLES
        rival = payload.doubles[best_score]
        if best == BROKEN or np.isnan(rival) or payload.doubles[score] > rival:
            best, best_score = start, score
    return best, best_score, at


@kernel
def _copy_string(payload: Payload, at: int, text: Octets, used: int) -> int:
    """Append a string that `_skip_string` accepted to `text`, up to its first NUL. Returns the new length."""
    length, at = _read_length(payload, at)
    for index in range(at, at + length):
        if payload.octets[index] == 0:
            break
        text[used] = payload.octets[index]
        used += 1
    return used


@kernel
def _read_detections(
    payload: Payload, at: int, boxes: Floats, angles: Floats, scores: Floats, poses: Floats
) -> tuple[int, Octets]:
    """Fill the arrays. Returns how many rows were whole, and their labels, each ended by a NUL."""
    text, used = np.zeros(len(payload.octets), np.uint8), 0
    for row in range(len(boxes)):
        after_header = _skip_string(payload, _skip(payload, at, 2, WORD))
        result, score, after_results = _find_best_result(payload, after_header)
        after_box = _skip(payload, after_results, BOX_DOUBLES, DOUBLE)
        at = _skip_string(payload, after_box)
        if at == BROKEN:
            return row, text[:used]
        x, y, angles[row], width, height = payload.doubles[after_box // DOUBLE - BOX_DOUBLES : after_box // DOUBLE]
        boxes[row, 0], boxes[row, 2] = x - width / 2, x + width / 2
        boxes[row, 1], boxes[row, 3] = y - height / 2, y + height / 2
        used = _copy_string(payload, result, text, used) + 1
        if result == BROKEN:
            poses[row, ORIENTATION_W] = 1.0
        else:
            scores[row] = payload.doubles[score]
            for index in range(POSE_DOUBLES):
                poses[row, index] = payload.doubles[score + 1 + index]
    return len(boxes), text[:used]
