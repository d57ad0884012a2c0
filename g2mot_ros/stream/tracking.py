"""The whole path from serialised detections and images to serialised tracks."""

import copy
import importlib
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Image
from g2mot_ros.core.config import Config
from g2mot_ros.core.tracker import Tracker
from g2mot_ros.core.tracks import REPORT, Tracks
from g2mot_ros.grounding.tracker import GroundedTracker
from g2mot_ros.stream import own_detections
from g2mot_ros.stream.backlog import Backlog
from g2mot_ros.stream.cdr import LITTLE_ENDIAN, MessageError, Reader
from g2mot_ros.stream.detections import Detections, decode_detections
from g2mot_ros.stream.images import Decoder, decode_image
from g2mot_ros.stream.label_info import decode_label_info
from g2mot_ros.stream.own_detections import Detected, Undetected
from g2mot_ros.stream.pairing import Pairing
from g2mot_ros.stream.pixel_space import FitCheck, in_image_pixels
from g2mot_ros.stream.problems import Note, Problem, explained
from g2mot_ros.stream.settings import StreamSettings
from g2mot_ros.stream.space.places import Hints, Places
from g2mot_ros.stream.space.views import Request, View, Views
from g2mot_ros.stream.timeline import Moment, Timeline
from g2mot_ros.stream.tracks import encode_tracks

if TYPE_CHECKING:
    from g2mot_ros.stream.space.locator import Locator

__all__ = ["Answer", "Problem", "Stream"]

_EMPTY_ARRAY = LITTLE_ENDIAN + bytes(16)  # a zero stamp, no frame_id and no detections
_NO_HINTS = Hints()


class Answer(NamedTuple):
    """One processed input."""

    detections: Detections
    image: Image | None
    tracks: Tracks
    id_prefix: str
    arrival_s: float
    places: Places | None = None  # once 3D is on

    @property
    def message(self) -> bytes:
        """The serialised Detection2DArray of its tracks."""
        return encode_tracks(self.tracks, self.detections, self.id_prefix)


class _Frame(NamedTuple):
    detections: Detections
    moment: Moment
    arrival_s: float
    stamp_ns: int | None  # None if the stamp means nothing
    image: Image | None = None  # the one that our own detector saw


class Stream:
    """Answers come in the order of their inputs. Bad input never raises: it is counted in `problems`.

    Replay calls `add_*`, `tick` and `flush`, which track all that is ready, so it never skips a frame. A live driver
    calls `receive_*` for all that has come and then `step`, which tracks one frame and skips when it is behind.

    `now_s` is the driver's time, on any clock that only goes forward.
    """

    def __init__(
        self,
        tracker: Tracker,
        settings: StreamSettings | None = None,
        *,
        id_prefix: str = "",
        fixed_frame: str = "",
        decode: Decoder = decode_image,
        on_problem: Note | None = None,
    ) -> None:
        self.tracker = tracker
        self.settings = settings or StreamSettings()
        self.problems: Counter[Problem] = Counter()
        self.uses_images = tracker.uses_images
        self._id_prefix = id_prefix
        self._decode = decode
        self._on_problem = on_problem
        self._timeline = Timeline(self.settings, self.note)
        self._pairing = Pairing[_Frame](self.settings, self.note)
        self.views = Views[tuple[_Frame, bytes | None]](self.settings, fixed_frame, self.note)
        self._locator: Locator | None = None
        self._may_compile, self._images_ready = True, False
        self._backlog = Backlog[tuple[_Frame, bytes | None, View | None]](self.note)
        self._fit = FitCheck(self.note)
        self._now_s = 0.0
        self._received: _Frame | None = None
        self._tracked_era: int | None = None
        self._before_jump: tuple[int, Tracker] | None = None

    @property
    def deadline_s(self) -> float | None:
        """When `step` next has work even if nothing arrives."""
        if self._backlog.busy:
            return self._now_s
        return min(
            (each for each in (self._pairing.deadline_s, self.views.deadline_s) if each is not None), default=None
        )

    def warm_up(self, *, images: bool = True) -> None:
        """Compile the tracker and the codec. No frame compiles after this, so 3D is off until `prepare_space`.

        Without `images`, give it none until `prepare_images`.
        """
        self._may_compile = False
        self.tracker.warm_up(images=images)
        self._images_ready = images
        encode_tracks(Tracks(np.empty(0, REPORT), {}), decode_detections(_EMPTY_ARRAY), "")

    def prepare_images(self) -> None:
        """Load what images need, on any thread."""
        importlib.import_module("cv2")
        self.tracker.warm_up()
        self._images_ready = True

    def prepare_space(self) -> None:
        """Load and compile 3D. Call it once, on any thread: meanwhile, frames go on in pixels."""
        from g2mot_ros.stream.space.locator import prepared_locator

        self._locator = prepared_locator(transforms=bool(self.views.fixed_frame))

    def show_images(self, wanted: bool) -> None:
        """Whether answers should carry their image even if the tracker has no use for it."""
        self.uses_images = wanted or self.tracker.uses_images
        if not self.uses_images:
            self._pairing.forget_camera()

    def forget_camera(self) -> None:
        """Say that images now go to `detect`, so that no frame waits for one."""
        self._pairing.forget_camera()

    def expect_images(self, now_s: float) -> None:
        """Say that there is a camera, so that detections wait even for its first image."""
        if self.uses_images:
            self._pairing.expect_images(now_s)

    def reconfigure(self, config: Config, settings: StreamSettings) -> None:
        """Apply changed settings, with tracks kept. Raises ValueError, and changes nothing, if that cannot be done."""
        settings.check_frame(self.views.fixed_frame)
        if config != self.tracker.config:
            self.tracker.reconfigure(config)
            if not self._may_compile:  # a switch may turn on code or a network that no frame has needed yet
                self.tracker.warm_up(images=self._images_ready)
            self._before_jump = None
        self.settings = self._timeline.settings = self._pairing.settings = settings
        self.views.configure(settings)

    def reset(self, *, restart_ids: bool = False) -> None:
        """Forget the tracks, the time and the kept images. Call `flush` first, to answer what is waiting."""
        self.tracker.reset(restart_ids=restart_ids)
        self._timeline.restart()
        self._pairing.forget_images()
        self.views.forget()
        if self._locator:
            self._locator.reset()
        self._received = self._tracked_era = self._before_jump = None

    def add_detections(self, message: bytes, now_s: float) -> list[Answer]:
        self.receive_detections(message, now_s)
        return self.tick(now_s)

    def add_image(self, message: bytes, now_s: float) -> list[Answer]:
        self.receive_image(message, now_s)
        return self.tick(now_s)

    def add_space(self, topic: str, message: bytes, now_s: float) -> list[Answer]:
        """A message of depth, camera_info, /tf or /tf_static."""
        self.views.receive(topic, message, now_s)
        return self.tick(now_s)

    def tick(self, now_s: float) -> list[Answer]:
        """Answer the detections that need wait no longer."""
        self._release(now_s)
        return self._answer_all()

    def flush(self) -> list[Answer]:
        """Answer all the detections that are waiting, as at the end of a recording."""
        self._release(self._now_s, wait=False)
        return self._answer_all()

    def receive_detections(self, message: bytes, now_s: float) -> None:
        try:
            detections = in_image_pixels(decode_detections(message), self.settings)
        except MessageError as error:
            self.note(Problem.BAD_DETECTIONS, str(error))
            return
        self._admit(detections, None, now_s, now_s)

    def detect(self, message: bytes, arrival_s: float) -> Detected | Undetected:
        """Run a grounded tracker's detector on an image. This alone may run on another thread."""
        assert isinstance(self.tracker, GroundedTracker)
        return own_detections.detect(message, arrival_s, self._decode, self.tracker.questions.detect)

    def receive_detected(self, result: Detected | Undetected, now_s: float) -> None:
        if isinstance(result, Undetected):
            self.note(*result)
        else:
            self._admit(*result, now_s)

    def receive_label_info(self, message: bytes) -> None:
        try:
            if isinstance(self.tracker, GroundedTracker):
                self.tracker.questions.name_classes(decode_label_info(message))
        except MessageError as error:
            self.note(Problem.BAD_LABEL_INFO, str(error))

    def receive_image(self, message: bytes, now_s: float) -> None:
        """Only the header is read now. The pixels are decoded if detections come for them."""
        if not self.uses_images:
            return
        try:
            self._pairing.add_image(Reader(message).header().stamp_ns, message, now_s)
        except MessageError as error:
            self.note(Problem.BAD_IMAGE, str(error))
        self._release(now_s)

    def step(self, now_s: float) -> Answer | None:
        """Track one frame, if one is ready."""
        self._release(now_s)
        pair = self._backlog.take(now_s, self.settings.max_backlog_s)
        return self._track(*pair) if pair else None

    def note(self, problem: Problem, detail: str, count: int = 1) -> None:
        self.problems[problem] += count
        if self._on_problem:
            self._on_problem(problem, detail)

    def _admit(self, detections: Detections, image: Image | None, arrival_s: float, now_s: float) -> None:
        stamp_ns = detections.header.stamp_ns
        if (moment := self._timeline.place(stamp_ns, arrival_s)) is None:
            return
        if self._received and self._received.moment.era != moment.era:
            self._release(now_s, wait=False)
            self._pairing.follow_jump(self._received.detections.header.stamp_ns, stamp_ns)
            self.views.follow_jump(self._received.detections.header.stamp_ns, stamp_ns)
        else:
            self._pairing.confirm_jump()
            self.views.confirm_jump()
        self.views.notice_poses(detections)
        stamped = moment.stamped and self.settings.time_source == "stamp"
        self._received = _Frame(detections, moment, arrival_s, stamp_ns if stamped else None, image)
        self._pairing.add_frame(self._received.stamp_ns, self._received, now_s)
        self._release(now_s)

    def _release(self, now_s: float, *, wait: bool = True) -> None:
        self._now_s = now_s
        for frame, image in self._pairing.release(now_s, wait=wait):
            if self.views.wanted and self._space_is_ready():
                self.views.add(Request((frame, image), frame.detections, frame.stamp_ns, frame.arrival_s))
            else:
                self._backlog.add((frame, image, None), now_s)
        for pair, view in self.views.release(now_s, wait=wait) if self.views.wanted else ():
            self._backlog.add((*pair, view), now_s)

    def _space_is_ready(self) -> bool:
        if not self._locator and self._may_compile:
            self.prepare_space()
        if not (locator := self._locator):
            self.note(
                Problem.SPACE_NOT_READY, "its inputs appeared after the start; with fixed_frame, it is ready first"
            )
        return bool(locator)

    def _answer_all(self) -> list[Answer]:
        pairs = iter(lambda: self._backlog.take(self._now_s, self.settings.max_backlog_s), None)
        return [answer for pair in pairs if (answer := self._track(*pair))]

    def _track(self, frame: _Frame, image_message: bytes | None, view: View | None) -> Answer | None:
        detections, moment, arrival_s, _, image = frame
        image = image if image_message is None else self._pixels(image_message, detections)
        locator = self._locator
        try:
            self._enter(moment.era)
            hints = locator.look(detections, view, self.settings) if view and locator else _NO_HINTS
            tracks = self.tracker.update(
                detections.boxes,
                detections.scores,
                stamp=moment.seconds,
                labels=detections.labels,
                image=image,
                camera_move=hints.camera_move,
                ranges=hints.ranges,
            )
            places = self._place(locator, tracks, frame, view) if view and locator else None
        except Exception as error:  # a plugin may raise anything, and the next frame may be fine
            self.note(Problem.TRACKER_FAILED, explained(error))
            return None
        return Answer(detections, image, tracks, self._id_prefix, arrival_s, places)

    def _place(self, locator: "Locator", tracks: Tracks, frame: _Frame, view: View) -> Places | None:
        """Every track is placed, so that one that comes to answer a query has its velocity at once."""
        superset = self.tracker.superset if isinstance(self.tracker, GroundedTracker) else None
        places = locator.place(superset or tracks, frame.detections, view, frame.moment.seconds)
        return places.among(superset.ids, tracks.ids) if places and superset else places

    def _enter(self, era: int) -> None:
        """Start afresh in a new era, but keep the old tracks for one frame, in case its stamp was a stray."""
        before_jump, self._before_jump = self._before_jump, None
        if self._locator and self._tracked_era != era:
            self._locator.reset()
        if before_jump and before_jump[0] == era:
            self.tracker = before_jump[1]
        elif self._tracked_era is not None and self._tracked_era != era:
            # A reset replaces the tracker's state and leaves its count of ids, which the copy therefore shares.
            self._before_jump = self._tracked_era, copy.copy(self.tracker)
            self.tracker.reset()
        self._tracked_era = era

    def _pixels(self, message: bytes, detections: Detections) -> Image | None:
        try:
            image = self._decode(message)
        except MessageError as error:
            self.note(Problem.BAD_IMAGE, str(error))
            return None
        self._fit.add(detections.boxes, image)
        return image
