"""A tracker that follows everything and reports what was asked for."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from g2mot_ros.core.config import Config, resolve, tracker_keys
from g2mot_ros.core.protocols import Found
from g2mot_ros.core.tracker import Tracker, Tracks
from g2mot_ros.grounding.queries import parse_queries
from g2mot_ros.grounding.questions import Questions
from g2mot_ros.grounding.selection import Selection
from g2mot_ros.grounding.settings import Grounding, GroundingSettings, resolve_grounding


class GroundedTracker(Tracker):
    """With no query it is a plain `Tracker`. With `live`, it never waits for the text model to load."""

    def __init__(self, config: Config | None = None, grounding: Grounding | None = None, *, live: bool = False) -> None:
        self.grounding = grounding or resolve_grounding({})
        self.questions = Questions(self.grounding.settings, live=live)
        self.superset: Tracks | None = None  # all the latest frame's tracks, if a query chose among them
        super().__init__(config)
        self.questions.ask(self.grounding.queries)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "GroundedTracker":
        """From the node's parameters, such as `{"query": "white car", "detector.plugin": "detr"}`."""
        return cls(resolve(tracker_keys(settings)), resolve_grounding(settings))

    def ask(self, query: object) -> None:
        """Change the query from the next frame on. Tracks keep their ids."""
        self.questions.ask(parse_queries(query))

    def load_detector(self) -> None:
        """From now on, labels are taken to be this detector's."""
        if (detector := self.grounding.detector.create()) is None:
            raise ValueError("there is no detector, since detector.plugin is none")
        self.questions.use(detector)

    def detect(self, image: ArrayLike) -> Found:
        """Run the detector on a BGR image. The first call loads it. Its result is for `update`."""
        picture = np.asarray(image)
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
            raise ValueError(f"the detector takes uint8 with shape (H, W, 3); got {picture.dtype} {picture.shape}")
        if self.questions.detector is None:
            self.load_detector()
        return self.questions.detect(picture)

    def update(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        *,
        stamp: float,
        labels: Iterable[str] | None = None,
        image: ArrayLike | None = None,
        **others: Any,
    ) -> Tracks:
        """As `Tracker.update`, but only the tracks that answer a query come back, each with that query as its label."""
        questions, self.superset = self.questions, None
        if not (questions.current or questions.open_vocabulary):
            return super().update(boxes, scores, stamp=stamp, labels=labels, image=image, **others)
        if isinstance(labels, Iterable) and not isinstance(labels, str | bytes):
            labels = list(map(str, labels))
        given = labels
        if questions.open_vocabulary and isinstance(labels, list):
            given = [""] * len(labels)  # a new phrase for an old object must not make it a new object
        self.superset = tracks = super().update(boxes, scores, stamp=stamp, labels=given, image=image, **others)
        corners = np.asarray(boxes, float).reshape(-1, 4)
        names = list(labels or [""] * len(corners))
        questions.meet([*names, *tracks.labels.tolist()])
        picture = None if image is None else np.atleast_3d(np.asarray(image))[..., :3]
        return self._selection.choose(tracks, corners, names, picture, float(stamp))

    def reset(self, *, restart_ids: bool = False) -> None:
        super().reset(restart_ids=restart_ids)
        self._selection = Selection(self.questions)

    def warm_up(self, *, images: bool = True) -> None:
        unasked = copy.copy(self)
        unasked.questions = Questions(GroundingSettings())
        Tracker.warm_up(unasked, images=images)

    @property
    def uses_images(self) -> bool:
        return super().uses_images or self.questions.needs_images

    @property
    def choices(self) -> list[str]:
        """How each query that can be answered was understood."""
        return [question.account for question in self.questions.current if question.criteria]

    @property
    def complaints(self) -> list[str]:
        """Why a query gives no tracks."""
        questions, handicap = self.questions, self._selection.handicap
        if not questions.current:
            return ["the detector finds only what a query describes, and there is no query"] * questions.open_vocabulary
        return [each.account for each in questions.current if not each.criteria] + [handicap] * bool(handicap)
