"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from g2mot_ros.core.arrays import Image, Ints
from g2mot_ros.grounding.settings import Grounding
from g2mot_ros.parameters import Parameters
from g2mot_ros.pipeline import Pipeline, Result
from g2mot_ros.recordings.bags.bag import Bag, bag_files
from g2mot_ros.recordings.bags.messages import ARRAYS, DETECTIONS
from g2mot_ros.recordings.boxes import read_identified
from g2mot_ros.recordings.detectors import start_detector
from g2mot_ros.recordings.objects import FrameTime, Objects, from_topic, tracks_from_rows
from g2mot_ros.recordings.replay_options import Delivery
from g2mot_ros.sync.events import LIVE, Event
from g2mot_ros.sync.problems import Problem, Problems


class Playback:
    """Something that is replayed, and what the user should know of it."""

    path: Path
    length: int
    rate_hz: float
    has_pictures: bool
    files: list[Path]  # what no output may overwrite
    fatal: tuple[Problem, ...] = ()  # any other problem costs one frame at most, and a note
    _number = 0  # of the latest frame, for a fatal problem

    def __init__(self) -> None:
        self._notes: list[str] = []

    @property
    def notes(self) -> list[str]:
        """What was assumed or went wrong so far, for the user to see."""
        return list(dict.fromkeys(self._notes))

    def note(self, text: str) -> None:
        self._notes.append(text)

    @contextmanager
    def _noting(self, problems: Problems, frames_tracked: Callable[[], int]) -> Iterator[None]:
        """A note for each kind of problem in the block. Raises ValueError if they left no frame."""
        first_details: dict[Problem, str] = {}

        def on_problem(problem: Problem, detail: str) -> None:
            if problem in self.fatal:
                raise ValueError(f"{self.path}, frame {self._number}: {detail}")
            first_details.setdefault(problem, detail)

        problems.listener = on_problem
        yield
        for problem, detail in first_details.items():
            count = problems[problem]
            self.note(f"{problem.value} ({count} in all){'; the first' * (count > 1)}: {detail}")
        if first_details and not frames_tracked():
            raise ValueError(f"{self.path}: no frame could be tracked. {self._notes[-1]}")


class Recording(Playback, ABC):
    """Frames numbered from 1, with detections, and perhaps pictures and truth."""

    detects: bool  # a detector plugin gives the detections
    type_name = DETECTIONS  # of the messages of its detections, and so of its tracks
    has_live_frames = True  # to number live tracks by, which a bag with no camera lacks

    def replay(self, pipeline: Pipeline, delivery: Delivery, *, pictures: bool = False) -> Iterator[Result]:
        """Track the delivered frames, and predict every frame if the delivery is `live`.

        With `pictures`, results have their images even if the tracker uses none.
        """

        def events() -> Iterator[Event]:
            for event in self.events(pipeline.parameters, delivery, pictures or pipeline.uses_images or delivery.live):
                self._number = event.number
                yield pipeline.detect(event) if self.detects else event

        if self.detects:
            start_detector(pipeline.queries, pipeline.parameters.grounding.detector)
        self._note_idle_settings(pipeline.parameters.grounding)
        if "live_rate_hz" in pipeline.parameters.driver.model_dump(exclude_defaults=True) and (
            self.has_live_frames or not delivery.live
        ):
            self.note("live_rate_hz acts only with --live, on a bag that has no camera")
        with self._noting(pipeline.problems, lambda: pipeline.tracker.counts.frames):
            yield from pipeline.replay(delivery.delayed(events()) if delivery.delay_s else events())
            yield from pipeline.flush()
            self._notes += chain(*pipeline.findings)

    def _note_idle_settings(self, grounding: Grounding) -> None:
        for prefix, settings, acts, needs in (
            ("grounding", grounding.settings, grounding.queries, "a query"),
            ("detector", grounding.detector.settings, self.detects, "our own detector"),
        ):
            if not acts and (names := settings.model_dump(exclude_defaults=True).keys() - {"device"}):
                self.note(f"without {needs}, {', '.join(f'{prefix}.{name}' for name in sorted(names))} has no effect")

    @abstractmethod
    def events(self, parameters: Parameters, delivery: Delivery, images: bool) -> Iterator[Event]:
        """What the node would have received. Where it `detects`, the frames are images and not detections."""

    @abstractmethod
    def times(self) -> Iterator[FrameTime]:
        """Every frame's number and stamp."""

    @abstractmethod
    def pictures(self, times: Iterable[FrameTime]) -> Iterator[tuple[int, Image]]:
        """The pictures of these frames, by number, where they have one."""

    @abstractmethod
    def truth(self) -> tuple[Objects, Ints] | None:
        """The ground truth if there is any, and the frames that it speaks for."""

    @abstractmethod
    def canvas_size(self) -> tuple[int, int]:
        """The width and height to draw on where there are no pictures."""

    def tracks(self, given: str, *, live: bool = False) -> tuple[Objects, Ints]:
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
            name = LIVE if live else "tracks"
            if len(topics := bag.ending(name, ARRAYS)) != 1:
                raise ValueError(f"{path} must have one topic named {name}, but has {bag.contents()}")
            found = from_topic(bag, topics[0].name, self.times())
            self._notes += bag.notes
            return found

    def require_live_frames(self) -> None:
        if not self.has_live_frames:
            raise ValueError(f"{self.path} has no camera to number live tracks by; they can go only to an .mcap")

    def every_frame(self) -> Ints:
        return np.arange(1, self.length + 1)
