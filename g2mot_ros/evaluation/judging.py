"""Lays tracks beside truth, frame by frame, and takes out what a benchmark does not judge."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import linear_sum_assignment

from g2mot_ros.core.arrays import Floats, Ints, Mask
from g2mot_ros.recordings.objects import EVERY_FRAME, Objects, Role

MATCH_IOU = 0.5  # of CLEAR MOT and the identity measures
MAX_PAIRS = 500_000_000  # TrackEval holds every frame's IoUs: 4 GB
MAX_FRAME_PAIRS = 25_000_000  # and makes several copies of each

Similarity: TypeAlias = Callable[[Floats, Floats], Floats]  # of each true box with each track's, from 0 to 1


class Judged(NamedTuple):
    """One frame: the rows of the truth and of the tracks that count, and their IoUs."""

    number: int
    truth: Ints
    tracks: Ints
    iou: Floats


def areas(boxes: Floats) -> Floats:
    return np.maximum((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]), 1e-9)


def shared_areas(first: Floats, second: Floats) -> Floats:
    if len(first) * len(second) > MAX_FRAME_PAIRS:
        counts = f"{len(first):,} boxes against {len(second):,}"
        raise ValueError(f"{counts} in one frame are past the limit of {MAX_FRAME_PAIRS:,} pairs")
    return _shared_lengths(first[:, ::2], second[:, ::2]) * _shared_lengths(first[:, 1::2], second[:, 1::2])


def _shared_lengths(first: Floats, second: Floats) -> Floats:
    lengths: Floats = np.minimum(first[:, 1:], second[:, 1])
    lengths -= np.maximum(first[:, :1], second[:, 0])
    return np.maximum(lengths, 0, out=lengths)


def ious(first: Floats, second: Floats) -> Floats:
    shared = shared_areas(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared)


def judge(truth: Objects, tracks: Objects, frames: Ints, similarity: Similarity = ious) -> list[Judged]:
    """The MOTChallenge and KITTI rules: a track goes if it matches a distractor, or nothing in an ignored place."""
    solid, marks = np.flatnonzero(truth.roles < Role.IGNORE_REGION), truth.where(truth.roles >= Role.IGNORE_REGION)
    objects = truth.where(solid)
    spans = list(zip(objects.spans(frames), tracks.spans(frames), strict=True))
    if sum((own.stop - own.start) * (shown.stop - shown.start) for own, shown in spans) > MAX_PAIRS:
        raise ValueError(f"there are more than the limit of {MAX_PAIRS:,} pairs of a true box and a track's")
    judged = []
    for number, (own, shown), local in zip(frames.tolist(), spans, _marks_by_frame(marks, frames), strict=True):
        boxes, roles = tracks.boxes[shown], objects.roles[own]
        iou, counted = similarity(objects.boxes[own], boxes), roles == Role.COUNTED
        dropped = np.zeros(len(boxes), bool) if local is None else _unjudged(boxes, local)
        if dropped.any() or not counted.all():
            rows, columns = linear_sum_assignment(np.where(iou >= MATCH_IOU, iou, 0), maximize=True)
            matched = iou[rows, columns] >= MATCH_IOU
            dropped[columns[matched]] = roles[rows[matched]] == Role.DISTRACTOR
        kept = np.flatnonzero(~dropped)
        judged.append(Judged(number, solid[own][counted], shown.start + kept, iou[counted][:, kept]))
    return judged


def _marks_by_frame(marks: Objects, frames: Ints) -> Iterator[Objects | None]:
    (always,) = marks.spans([EVERY_FRAME])
    for span in marks.spans(frames):
        yield marks.where(np.r_[always, span]) if len(marks.frames) else None


def _unjudged(boxes: Floats, marks: Objects) -> Mask:
    regions, smallest = marks.boxes[marks.roles == Role.IGNORE_REGION], marks.boxes[marks.roles == Role.TOO_SMALL]
    inside = (shared_areas(boxes, regions) > areas(boxes)[:, None] / 2).any(axis=1)
    return np.asarray(inside | (boxes[:, 3] - boxes[:, 1] <= (smallest[:, 3] - smallest[:, 1]).max(initial=-1)))
