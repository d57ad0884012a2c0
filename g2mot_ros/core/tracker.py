"""The tracker: one step of compensate the camera, predict, match, correct, and births and deaths."""

import copy
import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from g2mot_ros.core import panorama, plugins
from g2mot_ros.core.arrays import Floats, Ints
from g2mot_ros.core.camera_motion import compensate
from g2mot_ros.core.config import Config, read_file, resolve, tracker_keys
from g2mot_ros.core.guard import GuardedAssociator, GuardedMotion, is_built_in
from g2mot_ros.core.intake import NO_LABELS, Intake, bgr, seconds
from g2mot_ros.core.kernels import single
from g2mot_ros.core.labels import Vocabulary
from g2mot_ros.core.lifecycle.base import Lifecycle
from g2mot_ros.core.orientation import filter_shapes
from g2mot_ros.core.protocols import Associator, Embedder, MotionModel
from g2mot_ros.core.table import NO_ID, TrackTable
from g2mot_ros.core.tracks import TALLY, Tracks, report
from g2mot_ros.core.warm_up import WARM_UP_DELAY_S, warm_up_frames
from g2mot_ros.identity.reidentifier import Reidentifier
from g2mot_ros.identity.target import Following, Target, parse_wish

if TYPE_CHECKING:
    from g2mot_ros.core.prediction.predictor import Predictor

__all__ = ["Counts", "Tracker", "Tracks"]


@dataclass(frozen=True)
class Counts:
    """Totals over a tracker's life, which say why a box did not come back as a track."""

    frames: int
    boxes: int
    invalid: int  # not finite, or empty
    unused: int  # matched no track and started none
    unconfirmed: int  # went to a track that was not shown
    ids: int


class Tracker:
    camera_move: Floats | None  # in the latest frame, as it was given or measured
    _predictor: "Predictor | None"
    _identifying: bool  # since there have been embeddings
    _latest: tuple[bytes, float, float, tuple[int, int] | None] | None  # what a first `predict` starts from

    def __init__(
        self, config: Config | None = None, *, motion: Any = None, associator: Any = None, embedder: Any = None
    ) -> None:
        """Without a config, the `auto` preset. A plugin object takes the place of the config's."""
        config = config or resolve({})
        if not isinstance(config, Config):
            raise TypeError(f"expected a Config; for {config!r}, use Tracker.from_preset or Tracker.from_config")
        given = {"motion": motion, "associator": associator, "embedder": embedder}
        self._given = {section: plugin for section, plugin in given.items() if plugin is not None}
        for section, plugin in self._given.items():
            if isinstance(plugin, type | str):
                raise TypeError(f"{section} must be a plugin object, not its class or its name; got {plugin!r}")
            plugins.check(section, plugin, type(plugin).__name__)
        self._adopt(config, self._plugin(config, "embedder"))
        self._tally = single(TALLY)
        self._following: Following | None = None
        self.reset()

    @classmethod
    def from_preset(cls, name: str, settings: Mapping[str, Any] | None = None, **objects: Any) -> "Tracker":
        """`settings` are dotted keys, such as `{"motion.alpha": 2}`."""
        return cls(configured({**(settings or {}), "preset": name}, replaced=objects), **objects)

    @classmethod
    def from_config(cls, path: str | PathLike[str], **objects: Any) -> "Tracker":
        """From a YAML file of settings, or the node's parameter file."""
        from g2mot_ros.core.driver_settings import OF_NODE, OF_PIPELINE, OF_QUERIES, unread_notice

        flat = read_file(path)
        notice = unread_notice(flat, "Tracker", (*OF_NODE, *OF_PIPELINE, *OF_QUERIES))
        return cls(configured(tracker_keys(flat), notice, objects), **objects)

    def update(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        *,
        stamp: float,
        labels: Iterable[str] | None = None,
        image: ArrayLike | None = None,
        embeddings: ArrayLike | None = None,
        camera_move: ArrayLike | None = None,
        ranges: ArrayLike | None = None,
        angles: ArrayLike | None = None,
        image_size: tuple[int, int] | None = None,
    ) -> Tracks:
        """Take one frame's detections, as pixel corners x1, y1, x2, y2 at `stamp` seconds, and return its tracks.

        Wrong shapes and a stamp that goes backwards raise ValueError and leave the tracker as it was.
        """
        table = self._table
        codes = NO_LABELS if labels is None else self._vocabulary.encode(labels, table.tracks)
        frame = self._intake.frame(
            boxes, scores, stamp, codes, image, embeddings, camera_move, ranges, angles, image_size, self._embedder
        )

        self._latest = None  # in case a plugin fails
        self._lifecycle.begin(table, frame)
        wrap_width, predictor = self._intake.wrap_width, self._predictor
        guides = predictor and predictor.guides(table, frame)
        frame.guided = bool(guides)
        self.camera_move = compensate(table, frame, self._motion.uses_images)
        if self.camera_move is not None:
            self._motion.move(table, self.camera_move)
        if wrap_width:
            panorama.unwrap(frame.detections, table.tracks, wrap_width, frame.interval_s)
        self._motion.predict(table, frame)
        if guides:
            self._motion.guide(table, *guides)
        matches = table.checked(self._associator.match(table, frame))
        table.link(frame, table.checked(self._motion.recover(table, frame, matches)))
        self._motion.correct(table, frame)
        first_newborn = len(table.tracks)
        self._lifecycle.advance(table, frame)
        if len(table.tracks) > first_newborn:
            self._motion.start(table, frame, first_newborn)
        if frame.oriented:
            filter_shapes(table.tracks, frame.detections, frame.interval_s)
        self._associator.remember(table, frame)
        if self._reidentifier and (frame.appearance or self._identifying):
            self._identifying = True
            self._reidentifier.identify(table, frame)

        share, anchor = self._lifecycle.detection_share, self._motion.anchor
        rows = report(table.tracks, frame.detections, frame.given, share, anchor, frame.stamp, self._tally)
        if wrap_width:
            panorama.wrap(rows, wrap_width)
            self._tally["invalid"] -= frame.joined
            self._tally["unused"] += frame.joined
        # The caller may edit the rows, and bytes are the quickest copy.
        self._latest = rows.tobytes(), frame.stamp, frame.period_s * (frame.number > 1), frame.image_size
        if predictor:
            predictor.note_update(table, self.camera_move, *self._latest)
        tracks = Tracks(rows, self._vocabulary.names)
        if self._following:
            self._following.update(self, tracks, tracks, frame.image_size, ranges)
        return tracks

    def follow(self, which: int | str | None) -> None:
        """From the next `update` on, `target` is one object: an id, `nearest` or `centre`. None stops it."""
        self._following = None if (wish := parse_wish(which)) is None else Following(wish)
        self.retain(wish if isinstance(wish, int) else NO_ID)

    def retain(self, number: int) -> None:
        """Keep this id's object in the gallery for good, in place of the one before."""
        if self._reidentifier:
            self._reidentifier.retain(self._table, number)

    def probability(self, number: int) -> float:
        """That the track with this id is still the object that the id stands for. It is 1 without appearance."""
        return self._reidentifier.probability(self._table, number) if self._reidentifier else 1.0

    def locate(self, ids: Ints, positions: Floats, velocities: Floats) -> None:
        """Say where the latest tracks are in a fixed frame, in metres or NaN, so that a return must be within reach."""
        if self._reidentifier and self._identifying:
            self._reidentifier.locate(self._table, ids, positions, velocities)

    def predict(self, now: float, image: ArrayLike | None = None) -> Tracks:
        """Where the tracks are at `now` seconds, following their pixels if this is a camera's frame.

        It is no sighting and no miss. `now` may not go backwards, but a later `update` may have an earlier stamp.
        """
        now, picture = seconds("now", now, self.predicted_at), None if image is None else bgr(image)
        wrap_width = self._intake.wrap_width
        if not self._predictor:
            from g2mot_ros.core.prediction.predictor import Predictor

            self._predictor = Predictor(now, wrap_width)
            if self._latest:
                self._predictor.note_update(self._table, None, *self._latest)
        rows = self._predictor.predict(self._table, now, picture)
        if wrap_width:
            panorama.wrap(rows, wrap_width)
        return Tracks(rows, self._vocabulary.names)

    def rewind(self) -> None:
        """Forget the frames that `predict` was given, so that its time may go back."""
        if self._predictor:
            self._predictor.rewind()

    def reconfigure(self, config: Config) -> None:
        """Change numbers and switches between frames, keeping the tracks. Any other change raises ValueError."""
        old, new = self.config.flat(), config.flat()
        for key, value in old.items():
            if (isinstance(value, str) or key == "wrap_width") and new.get(key) != value:
                raise ValueError(f"{key} cannot change while tracks are kept; only numbers and switches can")
        changed = [section for section, choice in config.sections.items() if choice != self.config.sections[section]]
        for section in self._given.keys() & changed:
            raise ValueError(f"{section}.* cannot change, since this tracker was given its {section} as an object")
        self._adopt(config, self._plugin(config, "embedder") if "embedder" in changed else self._embedder)

    def reset(self, *, restart_ids: bool = False) -> None:
        """Forget the tracks, the time and all that was learnt. Ids go on counting, unless asked to start from 1."""
        if restart_ids:
            self._tally["ids"] = 0
        self._table = TrackTable()
        self._vocabulary = Vocabulary()
        self._intake = Intake(self.config.general.wrap_width)
        self._predictor = self._latest = None
        self._identifying = False
        if self._following:
            self._following.abandon()
        self.camera_move = None

    def sibling(self) -> "Tracker":
        """A fresh tracker for another camera. The two share the embedder and `counts`, so their ids never collide.

        In place of a motion model or an associator of your own, which may keep state, it has the config's.
        """
        other = copy.copy(self)
        other._given = {name: each for name, each in self._given.items() if is_built_in(each)}
        other._following = None
        other._adopt(self.config, self._embedder)
        other.reset()
        return other

    def warm_up(self, *, images: bool = True, predict: bool = True) -> None:
        """Compile and load everything now, so that no live frame waits. The tracker's own state is untouched.

        Without `images`, it prepares only for frames that have neither an image nor embeddings. Without `predict`,
        it prepares only `update`.
        """
        spare = self._spare()
        scenes = [warm_up_frames(images=False, embeddings=False)]
        if images:
            scenes.append(warm_up_frames(images=self.uses_images, embeddings=self._embedder is None))
        for frames in scenes:
            spare.reset()
            for frame in frames:
                spare.update(**frame)
        if predict:
            self.warm_up_predict(images=images)

    def warm_up_predict(self, *, images: bool = True) -> None:
        """That part of `warm_up`. It leaves the embedder alone, so another thread may be tracking meanwhile."""
        spare = self._spare()
        spare._embedder = None
        for frame in warm_up_frames(images=images, embeddings=False):
            spare.predict(frame["stamp"] - WARM_UP_DELAY_S, frame["image"])
            spare.predict(frame["stamp"], frame["image"])
            spare.update(**frame)

    @property
    def target(self) -> Target | None:
        """The followed object as of the latest `update`, or None if none is followed."""
        return self._following.target if self._following else None

    @property
    def predicted_at(self) -> float:
        """The latest `now` of `predict`, or minus infinity."""
        return self._predictor.now if self._predictor else -math.inf

    @property
    def is_overdue(self) -> bool:
        """Whether the latest `predict` gave no tracks because detections had stopped."""
        return bool(self._predictor and self._predictor.is_overdue)

    @property
    def uses_images(self) -> bool:
        """Whether passing an image can change the result."""
        return self._embedder is not None or self.measures_camera

    @property
    def measures_camera(self) -> bool:
        """Whether it takes the camera's move from the images."""
        return self._motion.uses_images

    @property
    def provider(self) -> str:
        """ONNX Runtime's name for where the embedder runs, or "" if no network has been opened."""
        return str(getattr(self._embedder, "provider", ""))

    @property
    def counts(self) -> Counts:
        return Counts(*self._tally[0].item())

    def _spare(self) -> "Tracker":
        spare = self.sibling()
        spare._tally = single(TALLY)
        return spare

    def _plugin(self, config: Config, section: str) -> Any:
        return self._given[section] if section in self._given else config.sections[section].create()

    def _adopt(self, config: Config, embedder: Embedder | None) -> None:
        motion, associator, lifecycle = [self._plugin(config, name) for name in ("motion", "associator", "lifecycle")]
        self.config = config
        self._motion: MotionModel = motion if is_built_in(motion) else GuardedMotion(motion)
        self._associator: Associator = associator if is_built_in(associator) else GuardedAssociator(associator)
        self._lifecycle: Lifecycle = lifecycle
        self._reidentifier: Reidentifier | None = config.sections["identity"].create()
        self._embedder = embedder


def configured(flat: Mapping[str, Any], notice: str = "", replaced: Iterable[str] = ()) -> Config:
    """`resolve` for the library, which logs what it leaves unread. Objects have `replaced` some of the plugins."""
    for key in flat:
        if (section := key.partition(".")[0]) in replaced:
            raise ValueError(f"{key} cannot act, since the {section} is given as an object")
    config = resolve(flat)
    for line in filter(None, (config.notice, notice)):
        logging.getLogger("g2mot_ros").warning(line)
    return config
