"""Boxes with identities over a whole recording: ground truth, or tracks. They come from a file or a topic."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from g2mot_ros.core.arrays import Floats, Ints, Mask
from g2mot_ros.messages.cdr import Header, Reader
from g2mot_ros.recordings import kitti
from g2mot_ros.recordings.bags.bag import Bag
from g2mot_ros.recordings.bags.limits import PastLimitError, check_box_count
from g2mot_ros.recordings.bags.messages import Box, read_boxes
from g2mot_ros.recordings.bags.salvage import LOST
from g2mot_ros.recordings.boxes import BoxRows

EVERY_FRAME = -1


class FrameTime(NamedTuple):
    """One frame's place in its recording."""

    number: int
    stamp_ns: int
    received_ns: int | None
    frame_id: str = ""


class Role(IntEnum):
    """What a row of ground truth means to a score."""

    COUNTED = 0
    DISTRACTOR = 1  # a track on it is neither right nor wrong
    UNCOUNTED = 2  # need not be found, but a track on it is wrong
    IGNORE_REGION = 3  # an unmatched track that lies mostly inside is not judged
    TOO_SMALL = 4  # an unmatched track no taller than this box is not judged

    @property
    def class_id(self) -> str:
        """What marks this role on a truth topic."""
        return f"g2mot/{self.name.lower()}"


# The classes that each benchmark treats as distractors. Anywhere else, every uncounted box is one.
_DISTRACTORS = {"MOT15": (), "MOT16": (2, 7, 8, 12), "MOT17": (2, 7, 8, 12), "MOT20": (2, 6, 7, 8, 12)}
_KITTI_TOO_SMALL = [0.0, 0.0, 1.0, 25.0]
_MARKS = {role.class_id: role for role in Role if role is not Role.COUNTED}


@dataclass(frozen=True)
class Objects:
    """Columns, in order of frame. `names` gives the ids as a topic spelt them, where they are not the numbers."""

    frames: Ints
    ids: Ints
    boxes: Floats
    labels: NDArray[np.object_]  # a string dtype would give every row the room of the longest
    roles: Ints
    names: NDArray[np.object_]

    @classmethod
    def of(cls, frames: Any, ids: Any, boxes: Any, labels: Any, roles: Any = None, names: Any = ()) -> "Objects":
        frames = np.asarray(frames, np.int64)
        roles = np.zeros(len(frames), np.int64) if roles is None else np.asarray(roles, np.int64)
        corners = np.asarray(boxes, np.float64).reshape(-1, 4)
        columns = frames, np.asarray(ids, np.int64), corners, np.asarray(labels, object), roles
        return cls(*columns, np.asarray(names, object)).where(np.argsort(frames, kind="stable"))

    def where(self, rows: Mask | Ints) -> "Objects":
        return Objects(
            self.frames[rows], self.ids[rows], self.boxes[rows], self.labels[rows], self.roles[rows], self.names
        )

    def counted(self) -> "Objects":
        return self.where(self.roles == Role.COUNTED)

    def spans(self, frames: Sequence[int] | Ints) -> list[slice]:
        """The rows of each of these frames."""
        return list(map(slice, *(np.searchsorted(self.frames, frames, side).tolist() for side in ("left", "right"))))

    def name(self, identity: int) -> str:
        return str(self.names[identity] if len(self.names) else identity)

    def columns(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def as_entries(self, frame: int) -> list[Box]:
        """One frame, as the entries of a message on a truth topic."""
        rows = [row for span in self.spans([frame, EVERY_FRAME]) for row in range(span.start, span.stop)]
        entries = []
        for row in rows:
            role = Role(self.roles[row])
            label = str(self.labels[row]) if role is Role.COUNTED else role.class_id
            entries.append(Box(self.name(self.ids[row]), self.boxes[row].tolist(), 1.0, label))
        return entries


def tracks_from_rows(rows: BoxRows) -> Objects:
    return Objects.of(rows.frames, rows.others["id"], rows.boxes, rows.labels or [""] * len(rows.frames))


def truth_from_rows(rows: BoxRows, benchmark: str = "", regions: tuple[Ints, Floats] | None = None) -> Objects:
    """A file's truth under a benchmark's rules. `regions` are the frames and corners of what is to be ignored."""
    benchmark = benchmark or rows.benchmark
    classes = rows.others.get("class", np.full(len(rows.frames), -1.0))
    whole = bool((classes == np.floor(classes)).all())  # MOT15 has a world coordinate in this column
    labels = rows.labels or [f"{each:.0f}" if whole and each >= 0 else "" for each in classes.tolist()]
    distracting = _DISTRACTORS.get(benchmark.upper())
    roles = np.where(rows.scores != 0, Role.COUNTED, Role.DISTRACTOR if distracting is None else Role.UNCOUNTED)
    roles[np.isin(classes, distracting or ())] = Role.DISTRACTOR
    frames, boxes = (column.tolist() for column in regions or (np.empty(0), np.empty(0)))
    marks = [Role.IGNORE_REGION] * len(frames)
    if benchmark.upper() == kitti.BENCHMARK:
        roles[np.asarray(labels, object) == kitti.DONT_CARE] = Role.IGNORE_REGION
        frames, boxes, marks = [*frames, EVERY_FRAME], [*boxes, _KITTI_TOO_SMALL], [*marks, Role.TOO_SMALL]
    return Objects.of(
        np.append(rows.frames, frames),
        np.append(rows.others["id"], [-1] * len(frames)),
        np.append(rows.boxes, boxes),
        [*labels, *[""] * len(frames)],
        np.append(roles, marks),
    )


def from_topic(bag: Bag, topic: str, times: Iterable[FrameTime]) -> tuple[Objects, Ints]:
    """A topic's boxes, each in the frame that has its stamp, and the frames that had a message."""
    return paired_with_frames(_entries(bag, topic), bag, topic, times)


def _entries(bag: Bag, topic: str) -> Iterator[tuple[str, Header, list[Box]]]:
    for index, (_, _, message) in enumerate(bag.messages([topic]), 1):
        where = f"{bag.path}: message {index} of {topic}"
        if message == LOST and bag.is_damaged:  # the bag's notes count it, and its frame is not scored
            continue
        try:
            check_box_count(message)
            header, entries = Reader(message).header(), read_boxes(message, bag.topics[topic].kind)
        except PastLimitError as error:
            raise ValueError(f"{where}: {error}") from None
        except Exception as error:  # rosbags' generated code fails in any way on a damaged message
            raise ValueError(f"{where} cannot be read as {bag.topics[topic].kind}") from error
        yield where, header, entries


def paired_with_frames(
    messages: Iterable[tuple[str, Header, list[Box]]], bag: Bag, topic: str, times: Iterable[FrameTime]
) -> tuple[Objects, Ints]:
    """Each message comes with its place, for an error.

    Where stamps repeat, they pair by frame_id, as for several cameras, and then in order, as for a bag that loops.
    """
    waiting: defaultdict[int, deque[FrameTime]] = defaultdict(deque)
    for time in times:
        waiting[time.stamp_ns].append(time)
    covered, rows = [], []
    names: dict[str, int] = {}
    for where, header, entries in messages:
        _check(entries, where)
        if at_stamp := waiting[header.stamp_ns]:
            frame = next((time for time in at_stamp if time.frame_id == header.frame_id), at_stamp[0])
            at_stamp.remove(frame)
            covered.append(number := frame.number)
            for name, corners, _, label in entries:
                rows.append((number, names.setdefault(name, len(names)), corners, label, _MARKS.get(label, 0)))
    if not covered:
        raise ValueError(f"{bag.path}: no message of {topic} has the stamp of a frame; copy the image's header to both")
    frames, ids, boxes, labels, roles = zip(*rows, strict=True) if rows else ([],) * 5
    return Objects.of(frames, ids, boxes, labels, roles, list(names)), np.sort(covered)


def _check(entries: list[Box], where: str) -> None:
    names = [entry.id for entry in entries if entry.label not in _MARKS]
    if "" in names:
        raise ValueError(f"{where} has a box with no id, so it holds detections rather than truth or tracks")
    if len(set(names)) < len(names):
        raise ValueError(f"{where} has the id {Counter(names).most_common(1)[0][0]!r} twice")
    if not np.isfinite([entry.corners for entry in entries]).all():
        raise ValueError(f"{where} has a box that is not finite")
    if any(right < left or bottom < top for _, (left, top, right, bottom), _, _ in entries):
        raise ValueError(f"{where} has a box with a negative width or height")
