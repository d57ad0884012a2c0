"""The demo's story: identical fish cross under a panning camera that drops frames, seen by a noisy detector."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from g2mot_ros.core.arrays import Floats, Image, Ints
from g2mot_ros.demo import pond

WIDTH, HEIGHT = 640, 360
RATE_HZ = 30
LENGTH = 10 * RATE_HZ  # camera frames, counting the dropped ones
FISH = 8
LABEL = "koi"
CLUTTER = -1

_PAN_PX_S = 42.0
_MARGIN_PX = 60
_LEAD_IN = 2 * RATE_HZ  # steps swum before the first frame, so that every body has a path to lie along
_MAX_TURN_RAD_S = 2.4


@dataclass(frozen=True)
class Frame:
    """One picture, what the detector made of it, and the truth."""

    number: int  # from 1; a gap is a dropped frame
    stamp: float  # seconds, from 0
    image: Image  # BGR
    boxes: Floats  # the detector's, as corners
    scores: Floats
    labels: list[str]
    true_ids: Ints  # which fish each detection is, from 1, or CLUTTER
    true_boxes: Floats  # every fish, detected or not: row i is fish i + 1


def frames(seed: int = 0) -> Iterator[Frame]:
    """The frames that reach the tracker. The same seed gives the same scene."""
    look, motion, detector = np.random.default_rng(seed).spawn(3)
    bed = pond.paint_bed(look, WIDTH + round(_PAN_PX_S * LENGTH / RATE_HZ) + 2 * _MARGIN_PX, HEIGHT + 2 * _MARGIN_PX)
    paths = _swim(motion)
    for index in _delivered(seed):
        stamp = index / RATE_HZ
        left, top = _camera(stamp).round().astype(int)
        image = bed[top : top + HEIGHT, left : left + WIDTH].copy()
        spines = np.array([_spine(path[: _LEAD_IN + index + 1]) for path in paths]) - (left, top)
        pond.paint_fish(image, spines)
        outlines = np.array([pond.outline(spine) for spine in spines])
        true_boxes = np.hstack([outlines.min(axis=1), outlines.max(axis=1)])
        boxes, scores, true_ids = _detect(detector, true_boxes)
        yield Frame(index + 1, stamp, image, boxes, scores, [LABEL] * len(boxes), true_ids, true_boxes)


def frame_count(seed: int = 0) -> int:
    """How many frames `frames` yields."""
    return len(_delivered(seed))


def overlap_areas(first: Floats, second: Floats) -> Floats:
    """The area that each box of `first` shares with each box of `second`."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared: Floats = sides.clip(0).prod(axis=2)
    return shared


def areas(boxes: Floats) -> Floats:
    """Each box's area."""
    sides: Floats = boxes[:, 2:] - boxes[:, :2]
    return sides[:, 0] * sides[:, 1]


def _camera(stamp: float) -> Floats:
    """The view's top left corner on the pond's bed: an uneven pan to the right, with some sway."""
    pan, sway = _PAN_PX_S * stamp + 34 * np.sin(1.5 * stamp), 12 * np.sin(1.1 * stamp)
    return np.array([_MARGIN_PX + pan, _MARGIN_PX + sway])


def _delivered(seed: int) -> list[int]:
    """The camera frames that are not lost, singly or in one of three bursts."""
    rng = np.random.default_rng(seed)
    kept = rng.random(LENGTH) > 0.03
    for start in np.arange(1, 4) * LENGTH // 4 + rng.integers(-15, 15, 3):
        kept[start : start + rng.integers(4, 8)] = False
    kept[[0, -1]] = True
    return [int(index) for index in np.flatnonzero(kept)]


def _swim(rng: np.random.Generator) -> Floats:
    """Each nose's path, (fish, step, xy). A fish steers for a goal of its own that circles within the view."""
    phase = 2 * np.pi * (np.arange(FISH) + rng.uniform(0, 0.5, FISH)) / FISH
    pace = rng.uniform(0.38, 0.55, FISH)
    bob, bob_phase = rng.uniform(0.6, 1.0, FISH), rng.uniform(0, 2 * np.pi, FISH)

    def goals(stamp: float) -> Floats:
        offsets = np.column_stack([245 * np.cos(phase + pace * stamp), 110 * np.sin(bob_phase + bob * stamp)])
        centre = _MARGIN_PX + np.array([WIDTH / 2 + _PAN_PX_S * stamp, HEIGHT / 2])
        return np.asarray(centre + offsets)

    noses = [goals(-_LEAD_IN / RATE_HZ - 0.5)]
    heading = np.arctan2(*(goals(-_LEAD_IN / RATE_HZ) - noses[0]).T[::-1])
    for step in range(1 - _LEAD_IN, LENGTH):
        ahead = goals(step / RATE_HZ + 0.5) - noses[-1]
        error = (np.arctan2(ahead[:, 1], ahead[:, 0]) - heading + np.pi) % (2 * np.pi) - np.pi
        heading = heading + np.clip(4 * error, -_MAX_TURN_RAD_S, _MAX_TURN_RAD_S) / RATE_HZ
        speed_px_s = np.clip(1.4 * np.linalg.norm(ahead, axis=1) * np.cos(error / 2), 45, 150)
        noses.append(noses[-1] + np.column_stack([np.cos(heading), np.sin(heading)]) * speed_px_s[:, None] / RATE_HZ)
    return np.stack(noses, axis=1)


def _spine(path: Floats) -> Floats:
    """A body laid back along the path that its nose took, with a beat that grows towards the tail."""
    swum = np.concatenate([[0], np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()])
    joints = swum[-1] - pond.FISH_LENGTH_PX * pond.SPINE
    spine = np.column_stack([np.interp(joints, swum, axis) for axis in path.T])
    across = (spine[0] - spine[-1])[::-1] * (-1, 1)
    spine += 0.06 * (pond.SPINE**2 * np.sin(joints / 9))[:, None] * across
    return spine


def _detect(rng: np.random.Generator, true_boxes: Floats) -> tuple[Floats, Floats, Ints]:
    """Jittered boxes in no order. A covered fish scores lower and is missed more, and a pebble is sometimes a fish."""
    covered = np.triu(overlap_areas(true_boxes, true_boxes), 1).max(axis=1) / areas(true_boxes)
    seen = np.flatnonzero(rng.random(FISH) > 0.03 + 0.5 * covered**2)
    boxes = true_boxes + rng.standard_t(5, (FISH, 4)).clip(-3, 3) * (0.8 + covered[:, None])
    scores = rng.normal(0.88 - 0.4 * covered, 0.05).clip(0.1, 0.99)
    count = rng.poisson(0.15)
    corner = rng.uniform(0, (WIDTH - 50, HEIGHT - 50), (count, 2))
    clutter = np.hstack([corner, corner + rng.uniform(18, 50, (count, 2))])
    order = rng.permutation(len(seen) + count)
    return (
        np.vstack([boxes[seen], clutter])[order],
        np.concatenate([scores[seen], rng.uniform(0.1, 0.5, count)])[order],
        np.concatenate([seen + 1, np.full(count, CLUTTER)])[order],
    )
