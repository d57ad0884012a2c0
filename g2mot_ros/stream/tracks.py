"""Writes tracks straight from arrays to a serialised vision_msgs/Detection2DArray (4.x)."""

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints
from g2mot_ros.core.kernels import kernel
from g2mot_ros.core.tracker import Tracks
from g2mot_ros.stream.cdr import LITTLE_ENDIAN, pack_header
from g2mot_ros.stream.detections import (
    BOX_DOUBLES,
    DOUBLE,
    ORIENTATION_W,
    POSE_DOUBLES,
    WORD,
    Detections,
    Octets,
    Payload,
    aligned,
)

# A detection's numbers, and the most padding that its five alignments can add.
_ROOM_BESIDE_STRINGS = 3 * WORD + (1 + POSE_DOUBLES + BOX_DOUBLES) * DOUBLE + 5 * DOUBLE


def encode_tracks(tracks: Tracks, source: Detections, id_prefix: str) -> bytes:
    """The answer to `source`, under its header. A track carries the pose and angle of the detection it matched."""
    header = np.frombuffer(pack_header(source.header), np.uint8)
    rows = zip(tracks.labels.tolist(), tracks.ids.tolist(), strict=True)
    strings = "".join([f"{label}\0{id_prefix}{number}\0" for label, number in rows]).encode()
    room = (len(tracks) + 1) * (len(header) + _ROOM_BESIDE_STRINGS) + len(strings)
    octets = np.zeros(aligned(room, DOUBLE), np.uint8)
    size = _write_tracks(
        Payload(octets, octets.view("<u4"), octets.view("<f8")),
        header,
        np.frombuffer(strings, np.uint8),
        # Copies, so that the kernel meets one layout of array and never compiles on a live frame.
        np.array(tracks.boxes, np.float64, order="C"),
        np.array(tracks.scores, np.float64),
        np.array(tracks.detection_index, np.int64),
        source.angles,
        source.poses,
    )
    return LITTLE_ENDIAN + octets[:size].data


@kernel
def _write_word(payload: Payload, at: int, value: int) -> int:
    at = aligned(at, WORD)
    payload.words[at // WORD] = value
    return at + WORD


@kernel
def _write_octets(payload: Payload, at: int, octets: Octets) -> int:
    for index in range(len(octets)):
        payload.octets[at + index] = octets[index]
    return at + len(octets)


@kernel
def _write_next_string(payload: Payload, at: int, strings: Octets) -> tuple[int, Octets]:
    """Write the first of some NUL-ended strings. Returns the position after it, and the other strings."""
    length = 1
    while strings[length - 1] != 0:
        length += 1
    return _write_octets(payload, _write_word(payload, at, length), strings[:length]), strings[length:]


@kernel
def _write_tracks(
    payload: Payload,
    header: Octets,
    strings: Octets,
    boxes: Floats,
    scores: Floats,
    sources: Ints,
    angles: Floats,
    poses: Floats,
) -> int:
    """Fill a zeroed payload and return its length. `strings` holds each track's label and then its id."""
    at = _write_word(payload, _write_octets(payload, 0, header), len(boxes))
    for row, source in enumerate(sources):
        at = _write_word(payload, _write_octets(payload, aligned(at, WORD), header), 1)
        at, strings = _write_next_string(payload, at, strings)
        score = aligned(at, DOUBLE) // DOUBLE
        pose, box = payload.doubles[score + 1 :], payload.doubles[score + 1 + POSE_DOUBLES :]
        payload.doubles[score] = scores[row]
        left, top, right, bottom = boxes[row]
        box[0], box[1], box[3], box[4] = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        if 0 <= source < len(poses):
            box[2] = angles[source]
            for index in range(POSE_DOUBLES):
                pose[index] = poses[source, index]
        else:
            pose[ORIENTATION_W] = 1.0
        at, strings = _write_next_string(payload, (score + 1 + POSE_DOUBLES + BOX_DOUBLES) * DOUBLE, strings)
    return at
