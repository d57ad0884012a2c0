"""A video of the demo's tracks, and their score against the scene's truth."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from g2mot_ros.core.arrays import Floats, Image, Ints
from g2mot_ros.demo import scene
from g2mot_ros.drawing import Drawing, draw_tag
from g2mot_ros.recordings.files import written_atomically
from g2mot_ros.recordings.video import video_writer

_MIN_IOU = 0.5  # CLEAR MOT's threshold
_WHITE, _AMBER = (235, 235, 235), (70, 200, 255)


class Film:
    """A context manager that writes `path`, an MP4 in real time, when its block succeeds."""

    def __init__(self, path: Path | str) -> None:
        self._path = Path(path)
        self._drawing = Drawing()
        self._latest: Image | None = None
        self._frames = self._dropped = self._number = 0
        self._true_boxes = self._found = self._switches = self._objects = 0
        self._ids: set[int] = set()
        self._id_of: dict[int, int] = {}  # the id that each fish had when it was last tracked

    def __enter__(self) -> "Film":
        with ExitStack() as stack:
            scratch = stack.enter_context(written_atomically(self._path))
            self._video = stack.enter_context(video_writer(stack.enter_context(scratch.open("wb")), scene.RATE_HZ))
            self._open = stack.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._open.__exit__(kind, error, traceback)

    def add(self, frame: scene.Frame, ids: ArrayLike, boxes: ArrayLike, labels: Iterable[str]) -> None:
        """Add a frame and its tracks, whose boxes are corners. Over dropped frames the picture freezes."""
        track_ids, corners = np.asarray(ids, np.int64), np.asarray(boxes, np.float64).reshape(-1, 4)
        if self._latest is not None:
            draw_tag(self._latest, "frame dropped", 52, scene.HEIGHT - 6, _AMBER)
            for _ in range(self._number + 1, frame.number):
                self._video.add(self._latest)
                self._dropped += 1
        picture = self._drawing.draw(frame.image, track_ids, corners, labels)
        draw_tag(picture, f"{frame.stamp:.1f} s", 6, scene.HEIGHT - 6, _WHITE)
        self._video.add(picture)
        self._latest, self._number = picture.copy(), frame.number
        self._score(frame.true_boxes, track_ids, corners)

    def summary(self) -> str:
        """One line on how well the frames added so far were tracked."""
        return (
            f"{self._frames} frames ({self._dropped} more dropped), {self._objects} objects, {len(self._ids)} ids, "
            f"{self._switches} id switches, {self._found / max(self._true_boxes, 1):.0%} of true boxes tracked"
        )

    def _score(self, true_boxes: Floats, ids: Ints, boxes: Floats) -> None:
        """Count id switches as CLEAR MOT does: a fish keeps its track for as long as the two overlap enough."""
        shared = scene.overlap_areas(true_boxes, boxes)
        iou = shared / (scene.areas(true_boxes)[:, None] + scene.areas(boxes) - shared)
        kept = np.array([self._id_of.get(fish, -1) for fish in range(len(true_boxes))])[:, None] == ids
        worth = np.where(iou >= _MIN_IOU, iou + len(true_boxes) * kept, 0)
        for fish, track in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
            if worth[fish, track]:
                self._found += 1
                self._switches += self._id_of.get(fish, int(ids[track])) != int(ids[track])
                self._id_of[int(fish)] = int(ids[track])
        self._frames += 1
        self._true_boxes += len(true_boxes)
        self._objects = max(self._objects, len(true_boxes))
        self._ids.update(ids.tolist())
