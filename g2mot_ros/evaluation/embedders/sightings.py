"""The true boxes of a labelled sequence, with the pictures that they are in."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Floats, Image, Ints
from g2mot_ros.recordings.sequence import Sequence

MOST_BOXES = 5000  # 12.5 million pairs
_TRUTH = Path("gt", "gt.txt")


class Shot(NamedTuple):
    """One picture, with the whole-pixel boxes of the objects in it."""

    image: Image
    boxes: Ints
    ids: Ints
    stamp: float


def labelled_folders(path: Path) -> list[Path]:
    """The sequences with ground truth at or under a folder."""
    found = sorted(file.parents[1] for file in path.glob(f"**/{_TRUTH}"))
    if not found:
        raise ValueError(f"{path} has no {_TRUTH} at any depth" if path.exists() else f"{path} does not exist")
    return found


@dataclass(frozen=True)
class Sightings:
    """The boxes that count, have an identity and are visible enough, in every `every`-th frame."""

    sequence: Sequence
    every: int
    frames: Ints
    boxes: Floats
    ids: Ints

    @classmethod
    def open(cls, folder: Path, every: int, min_visibility: float) -> "Sightings":
        """`every` is raised as far as is needed to stay within `MOST_BOXES`."""
        sequence = Sequence.open(folder, detections=folder / _TRUTH)
        if not sequence.pictures:
            raise ValueError(f"{folder} has no pictures: neither img1/ nor video.mp4")
        truth = sequence.truth()
        ids = truth.others.get("id", np.full(len(truth.frames), -1.0))
        visibility = truth.others.get("visibility", np.ones(len(ids)))
        # MOT15 has -1, or a world coordinate, where later benchmarks have the visibility.
        hidden = (visibility < min_visibility) & ((visibility >= 0) & (visibility <= 1)).all()
        usable = (truth.scores != 0) & (ids >= 0) & ~hidden & np.isfinite(truth.boxes).all(axis=1)
        while (chosen := usable & (truth.frames % every == 0)).sum() > MOST_BOXES:
            every += 1
        if not chosen.any():
            raise ValueError(f"{folder} has no counted, visible box with an id in one frame of every {every}")
        return cls(sequence, every, truth.frames[chosen], truth.boxes[chosen], ids[chosen].astype(np.int64))

    def shots(self) -> Iterator[Shot]:
        """The pictures that hold at least one of the boxes, each clipped to the picture."""
        for frame in self.sequence.frames():
            rows = np.flatnonzero(self.frames == frame.number)
            if frame.image is not None and len(rows):
                boxes = np.rint(self.boxes[rows]).clip(0, frame.image.shape[1::-1] * 2).astype(np.int64)
                visible = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
                if visible.any():
                    yield Shot(frame.image, boxes[visible], self.ids[rows][visible], frame.stamp)
