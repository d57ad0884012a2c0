"""The library's tracker with queries: a `Tracker`, and the stage that selects among its tracks."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from g2mot_ros.core.arrays import Floats, Ints
from g2mot_ros.core.config import Config, tracker_keys
from g2mot_ros.core.driver_settings import OF_NODE, OF_PIPELINE, unread_notice
from g2mot_ros.core.protocols import Found, OrientedFound
from g2mot_ros.core.tracker import Counts, Tracker, Tracks, configured
from g2mot_ros.grounding.active_queries import ActiveQueries
from g2mot_ros.grounding.queries import parse_queries
from g2mot_ros.grounding.selection import Selection
from g2mot_ros.grounding.settings import Grounding, resolve_grounding
from g2mot_ros.identity.target import Following, Target, parse_wish


class GroundedTracker:
    """Follows everything, and reports what was asked for. With no query it gives what a `Tracker` gives."""

    def __init__(self, config: Config | None = None, grounding: Grounding | None = None) -> None:
        self.grounding = grounding or resolve_grounding({})
        self.tracker, self.queries = Tracker(config), ActiveQueries(self.grounding.settings)
        self._selection = Selection(self.queries)
        self._following: Following | None = None
        self.queries.ask(self.grounding.queries)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "GroundedTracker":
        """From the node's parameters, such as `{"query": "white car", "detector.plugin": "detr"}`."""
        notice = unread_notice(settings, cls.__name__, (*OF_NODE, *OF_PIPELINE))
        return cls(configured(tracker_keys(settings), notice), resolve_grounding(settings))

    def ask(self, query: object) -> None:
        """Change the query from the next frame on. Tracks keep their ids."""
        self.queries.ask(parse_queries(query))

    def detect(self, image: ArrayLike) -> Found | OrientedFound:
        """Run the detector on a BGR image. The first call loads it. Its result is for `update`."""
        picture = np.asarray(image)
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
            raise ValueError(f"the detector takes uint8 with shape (H, W, 3); got {picture.dtype} {picture.shape}")
        if self.queries.detector is None:
            if (detector := self.grounding.detector.create()) is None:
                raise ValueError("there is no detector, since detector.plugin is none")
            self.queries.use(detector)
        return self.queries.detect(picture)

    def update(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        *,
        stamp: float,
        labels: Any = None,
        image: ArrayLike | None = None,
        **others: Any,
    ) -> Tracks:
        """As `Tracker.update`, but only the tracks that answer a query come back, each with that query as its label."""
        tracked = labels
        if isinstance(labels, Iterable) and not isinstance(labels, str | bytes):  # the tracker refuses any other
            tracked = self._selection.tracked_labels(labels := list(map(str, labels)))
        tracks = self.tracker.update(boxes, scores, stamp=stamp, labels=tracked, image=image, **others)
        picture = None if image is None else np.atleast_3d(np.asarray(image))[..., :3]
        chosen = self._selection.select(tracks, np.asarray(boxes, float).reshape(-1, 4), labels, picture, float(stamp))
        if self._following:
            size = others.get("image_size") if picture is None else (picture.shape[1], picture.shape[0])
            self._following.update(self.tracker, tracks, chosen, size, others.get("ranges"))
        return chosen

    def follow(self, which: int | str | None) -> None:
        """As `Tracker.follow`, choosing among the tracks that answer a query."""
        self._following = None if (wish := parse_wish(which)) is None else Following(wish)
        self.tracker.follow(None)
        if isinstance(wish, int):  # an absent target that is asked for again must not expire before the next frame
            self.tracker.retain(wish)

    def locate(self, ids: Ints, positions: Floats, velocities: Floats) -> None:
        self.tracker.locate(ids, positions, velocities)

    def predict(self, now: float, image: ArrayLike | None = None) -> Tracks:
        """As `Tracker.predict`, for the tracks that answer a query."""
        return self._selection.reselect(self.tracker.predict(now, image))

    def reset(self, *, restart_ids: bool = False) -> None:
        self.tracker.reset(restart_ids=restart_ids)
        if self._following:
            self._following.abandon()
        self._selection = Selection(self.queries)

    def reconfigure(self, config: Config) -> None:
        self.tracker.reconfigure(config)

    def warm_up(self, *, images: bool = True, predict: bool = True) -> None:
        self.tracker.warm_up(images=images, predict=predict)

    @property
    def target(self) -> Target | None:
        return self._following.target if self._following else None

    @property
    def config(self) -> Config:
        return self.tracker.config

    @property
    def counts(self) -> Counts:
        return self.tracker.counts

    @property
    def provider(self) -> str:
        return self.tracker.provider

    @property
    def uses_images(self) -> bool:
        return self.tracker.uses_images or self.queries.needs_images

    @property
    def choices(self) -> list[str]:
        return self._selection.choices

    @property
    def complaints(self) -> list[str]:
        return self._selection.complaints
