"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from g2mot_ros.core.arrays import Image, Ints
from g2mot_ros.core.tracker import Tracker
from g2mot_ros.grounding.tracker import GroundedTracker
from g2mot_ros.recordings.bags.bag import Bag, bag_files
from g2mot_ros.recordings.bags.messages import DETECTIONS
from g2mot_ros.recordings.boxes import read_identified
from g2mot_ros.recordings.objects import Objects, from_topic, tracks_from_rows
from g2mot_ros.recordings.steps import Delivery, Moment, Setup, Step


class Recording(ABC):
    """Frames numbered from 1, with detections, and perhaps pictures and truth."""

    path: Path
    length: int
    rate_hz: float
    has_pictures: bool
    detects: bool  # a detector plugin gives the detections
    files: list[Path]  # what no output may overwrite

    def __init__(self) -> None:
        self._notes: list[str] = []

    @property
    def notes(self) -> list[str]:
        """What was assumed or went wrong so far, for the user to see."""
        return list(dict.fromkeys(self._notes))

    def note(self, text: str) -> None:
        self._notes.append(text)

    def note_queries(self, tracker: Tracker) -> None:
        """After a replay: how each query was understood, or why it gave nothing."""
        if isinstance(tracker, GroundedTracker):
            self._notes += [*tracker.choices, *tracker.complaints]

    @abstractmethod
    def replay(self, tracker: Tracker, setup: Setup, delivery: Delivery, *, pictures: bool = False) -> Iterator[Step]:
        """Track the delivered frames. With `pictures`, steps have their images even if the tracker uses none."""

    @abstractmethod
    def moments(self) -> Iterator[Moment]:
        """Every frame's number and stamp."""

    @abstractmethod
    def pictures(self, moments: Iterable[Moment]) -> Iterator[tuple[int, Image]]:
        """The pictures of these frames, by number, where they have one."""

    @abstractmethod
    def truth(self) -> tuple[Objects, Ints] | None:
        """The ground truth if there is any, and the frames that it speaks for."""

    @abstractmethod
    def canvas_size(self) -> tuple[int, int]:
        """The width and height to draw on where there are no pictures."""

    def tracks(self, given: str) -> tuple[Objects, Ints]:
        """Tracks that were made earlier, from a text file or another bag, and the frames that they speak for."""
        path = Path(given)
        if not path.exists():
            raise ValueError(f"the tracks {path} do not exist")
        self.files.append(path)
        if not bag_files(path):
            rows = read_identified(path, self.length, truth=False)
            self._notes += rows.notes
            return tracks_from_rows(rows), self.every_frame()
        with ExitStack() as stack:
            bag = Bag(path, stack)
            if len(topics := bag.ending("tracks", [DETECTIONS])) != 1:
                raise ValueError(f"{path} must have one topic named tracks, but has {bag.contents()}")
            found = from_topic(bag, topics[0].name, self.moments())
            self._notes += bag.notes
            return found

    def every_frame(self) -> Ints:
        return np.arange(1, self.length + 1)
