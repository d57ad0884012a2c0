"""Answers detections in kind: with tracks in their own type of message, which keep all else that it held."""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from g2mot_ros.core.tracks import Tracks
from g2mot_ros.messages import tracks as vision
from g2mot_ros.messages import yolo
from g2mot_ros.messages.cdr import LITTLE_ENDIAN, pack_header
from g2mot_ros.messages.detections import VISION_MSGS, Detections, Original, decode_detections
from g2mot_ros.messages.payload import BOX_DOUBLES, DOUBLE, WORD, blank_payload


class Codec(NamedTuple):
    decode: Callable[[bytes], Detections]
    write_tracks: Callable[..., tuple[int, Any]]


CODECS = {
    VISION_MSGS: Codec(decode_detections, vision.write_tracks),
    yolo.YOLO_MSGS: Codec(yolo.decode_yolo, yolo.write_tracks),
}

_NO_ORIGINAL = Original("", blank_payload(DOUBLE), np.empty((0, 4), np.int64))
_ROOM = vision.ROOM_BESIDE_STRINGS + (vision.RESULT_DOUBLES + BOX_DOUBLES) * DOUBLE  # for a track of either type


class Answers:
    """For one camera. A track that is shown on prediction carries on what its last detection held."""

    def __init__(self, id_prefix: str = "") -> None:
        self._id_prefix = id_prefix
        self._previous: tuple[Tracks, Original] | None = None
        self._carried: dict[int, tuple[Original, int]] = {}  # by id, for those on prediction in the previous frame

    def encode(self, tracks: Tracks, detections: Detections, type_name: str = VISION_MSGS) -> bytes:
        original = detections.original or _NO_ORIGINAL
        rows = np.array(tracks.detection_index)  # the tracks that were seen come first
        seen = len(rows) if not len(rows) or rows[-1] >= 0 else int(np.count_nonzero(rows >= 0))
        self._carried = self._last_detections(tracks.ids[seen:].tolist()) if seen < len(rows) else {}
        self._previous = tracks, original
        runs = [(original, rows[:seen], True)]  # of tracks that draw on one message
        for _, group in groupby(self._carried.values(), lambda each: id(each[0])):
            sources, carried_rows = zip(*group, strict=True)
            runs.append((sources[0], np.array(carried_rows), False))

        header = np.frombuffer(pack_header(detections.header), np.uint8)
        strings = vision.packed_strings(tracks.labels, tracks.ids, self._id_prefix)
        numbers = np.empty((len(rows), 6))
        numbers[:, :4], numbers[:, 4], numbers[:, 5] = tracks.boxes, tracks.angles, tracks.scores
        # No detection is copied twice, and realigning it adds less than an eighth to its length.
        copied = sum({id(last): len(last.payload.octets) for last, _, _ in runs}.values())
        payload = blank_payload((len(rows) + 1) * (len(header) + _ROOM) + len(strings) + copied + copied // 8)
        at, write = len(header) + -len(header) % WORD + WORD, CODECS[type_name].write_tracks
        payload.octets[: len(header)], payload.words[at // WORD - 1] = header, len(rows)
        for (kind, source, places), own, was_seen in runs:
            usable = own if kind == type_name else np.full(len(own), -1)
            at, strings = write(payload, at, header, strings, numbers[: len(own)], source, places, usable, was_seen)
            numbers = numbers[len(own) :]
        return LITTLE_ENDIAN + payload.octets[:at].data

    def _last_detections(self, ids: list[int]) -> dict[int, tuple[Original, int]]:
        known = dict(self._carried)
        if self._previous:
            tracks, original = self._previous
            rows = zip(tracks.ids.tolist(), tracks.detection_index.tolist(), strict=True)
            known |= {number: (original, row) for number, row in rows if row >= 0}
        return {number: known.get(number, (_NO_ORIGINAL, -1)) for number in ids}


def encode_alone(tracks: Tracks, frame: Detections, id_prefix: str) -> bytes:
    """A Detection2DArray with the frame's header, which carries nothing over from any earlier message."""
    return Answers(id_prefix).encode(tracks, frame)
