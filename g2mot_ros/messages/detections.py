"""Reads a serialised vision_msgs/Detection2DArray (4.x) straight into arrays.

Detection2DArray: header, detections[]
Detection2D:      header, results[], centre x, centre y, theta, size x, size y, id
a result:         class_id, score, pose with covariance
"""

from typing import NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints
from g2mot_ros.core.kernels import kernel, pinned
from g2mot_ros.core.orientation import envelopes
from g2mot_ros.messages.cdr import Header, MessageError, Reader
from g2mot_ros.messages.payload import (
    BOX_DOUBLES,
    BROKEN,
    DOUBLE,
    WORD,
    Octets,
    Payload,
    Words,
    append_string,
    payload_of,
    read_box,
    read_length,
    skip,
    skip_string,
    texts,
)

VISION_MSGS = "vision_msgs/msg/Detection2DArray"
POSE_DOUBLES = 3 + 4 + 36  # position, orientation, covariance
ORIENTATION_W = 6
SMALLEST_DETECTION = 5 * WORD + BOX_DOUBLES * DOUBLE
SAME_PX = 1.0


class Original(NamedTuple):
    """The message itself, from which an answer copies all that the tracker has no use for."""

    type_name: str
    payload: Payload
    places: Ints  # a row for each detection, of positions that its type's codec noted


class Detections(NamedTuple):
    """One message's detections, a row each, with the best-scoring result of each."""

    header: Header
    boxes: Floats
    scores: Floats
    labels: list[str] | None
    angles: Floats | None = None  # None where all are upright
    poses: Floats | None = None  # None where none has a position; zeros for one that has none
    original: Original | None = None

    @property
    def envelopes(self) -> Floats:
        return self.boxes if self.angles is None else envelopes(self.boxes, np.nan_to_num(self.angles))


def read_start(message: bytes, smallest_detection: int) -> tuple[Reader, Header, int]:
    """An array's header and its count of detections, and the reader after them."""
    reader = Reader(message)
    header, count = reader.header(), reader.number("I")
    if count * smallest_detection > len(reader.payload):
        raise MessageError(f"it announces {count} detections in {len(reader.payload)} bytes")
    return reader, header, count


def check_whole(read: int, count: int, reader: Reader) -> None:
    if read < count:
        raise MessageError(
            f"detection {read} of {count} runs past the end of the message, at byte {len(reader.payload)}"
        )


def decode_detections(message: bytes) -> Detections:
    """Read a message, or raise MessageError. A detection without results scores 1 and has an empty label."""
    reader, header, count = read_start(message, SMALLEST_DETECTION)
    payload, places = payload_of(reader), np.empty((count, 2), np.int64)
    boxes, angles, scores, poses = (
        np.empty((count, 4)),
        np.empty(count),
        np.empty(count),
        np.zeros((count, POSE_DOUBLES)),
    )
    read, text, turned, posed = _read_detections(payload, reader.position, boxes, angles, scores, poses, places)
    check_whole(read, count, reader)
    original = Original(VISION_MSGS, payload, places)
    return Detections(
        header, boxes, scores, texts(text), angles if turned else None, poses if posed else None, original
    )


@kernel
def find_best_result(words: Words, doubles: Floats, end: int, at: int) -> tuple[int, int, int]:
    """Where the best result starts (BROKEN if there is none), its score's index, and where the results end."""
    count, at = read_length(words, end, at)
    best, best_score = BROKEN, 0
    for _ in range(count):
        start, at = at, skip(end, skip_string(words, end, at), 1 + POSE_DOUBLES, DOUBLE)
        if at == BROKEN:
            break
        score = at // DOUBLE - 1 - POSE_DOUBLES
        if best == BROKEN or np.isnan(doubles[best_score]) or doubles[score] > doubles[best_score]:
            best, best_score = start, score
    return best, best_score, at


@kernel
def _is_position(pose: Floats, box: Floats) -> bool:
    """Some 2D detectors put the box's own centre in x and y."""
    in_pixels = pose[2] == 0 and abs(pose[0] - box[0]) < SAME_PX and abs(pose[1] - box[1]) < SAME_PX
    return bool((pose[0] != 0 or pose[1] != 0 or pose[2] != 0) and not in_pixels)


@pinned
def _read_detections(
    payload: Payload, at: int, boxes: Floats, angles: Floats, scores: Floats, poses: Floats, places: Ints
) -> tuple[int, Octets, bool, bool]:
    """Fill the arrays. `places` gets where each detection's results start, and where its best one does.

    Returns how many rows were whole, their labels, and whether any has an angle and any a position.
    """
    (octets, words, doubles), end = payload, len(payload.octets)
    text, used, turned, posed = np.empty(end, np.uint8), 0, False, False
    for row in range(len(boxes)):
        after_header = skip_string(words, end, skip(end, at, 2, WORD))
        best, best_score, at = find_best_result(words, doubles, end, after_header)
        after_box = skip(end, at, BOX_DOUBLES, DOUBLE)
        at = skip_string(words, end, after_box)
        if at == BROKEN:
            return row, text[:used], turned, posed

        box = after_box // DOUBLE - BOX_DOUBLES
        places[row, 0], places[row, 1], angles[row] = after_header, best, read_box(doubles, box, boxes[row])
        scores[row], turned = 1.0 if best == BROKEN else doubles[best_score], turned or angles[row] != 0
        if best != BROKEN and _is_position(doubles[best_score + 1 :], doubles[box:]):
            posed = True
            for index in range(POSE_DOUBLES):
                poses[row, index] = doubles[best_score + 1 + index]
        length, first = read_length(words, end, best)
        used = append_string(octets, first, length, text, used)
    return len(boxes), text[:used], turned, posed
