"""What is done with one camera's synchronised frames: track, locate, select. Live tracks are predicted."""

import copy
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from g2mot_ros.core.config import Config
from g2mot_ros.core.driver_settings import StreamSettings
from g2mot_ros.core.tracker import Tracker
from g2mot_ros.core.tracks import MAX_HORIZON_S, NO_TRACKS, Tracks
from g2mot_ros.grounding.active_queries import ActiveQueries
from g2mot_ros.grounding.selection import Selection
from g2mot_ros.identity.target import Following, Target, Wish
from g2mot_ros.messages.cdr import NANOSECONDS, Header
from g2mot_ros.messages.detections import Detections
from g2mot_ros.messages.places import Tracks3D
from g2mot_ros.sync.events import LIVE, Event, LazyImage
from g2mot_ros.sync.frames import NO_CUES, Cues, SyncedFrame
from g2mot_ros.sync.live_clock import LiveClock
from g2mot_ros.sync.pixel_space import FitCheck
from g2mot_ros.sync.problems import Note, Problem
from g2mot_ros.sync.timeline import Moment

if TYPE_CHECKING:
    from g2mot_ros.world.locator import Locator


class Result(NamedTuple):
    """One frame, and what became of it."""

    event: Event  # that brought the detections, or asked for live tracks
    detections: Detections
    moment: Moment
    cues: Cues
    tracks: Tracks
    places: Tracks3D | None  # once 3D is on
    camera: int
    target: Target | None = None  # while one is followed, unless it is another camera's
    target_place: Tracks3D | None = None

    @property
    def is_live(self) -> bool:
        """Whether the tracks are predicted for a camera frame or a tick. It then has a header, but no detections."""
        return self.event.channel == LIVE


def unanswered(request: Event, camera: int, note: Note) -> Result:
    """For a camera that has had no detections."""
    header = request.value.header or Header(*divmod(request.received_ns or 0, NANOSECONDS), "")
    return Result(request, _no_detections(header), Moment(0, 0.0), _live_cues(request, note), NO_TRACKS, None, camera)


def _no_detections(header: Header) -> Detections:
    return Detections(header, np.empty((0, 4)), np.empty(0), None)


def _live_cues(request: Event, note: Note) -> Cues:
    return Cues(request.value.picture.loaded(note)) if request.value.picture else NO_CUES


class Stages:
    def __init__(self, tracker: Tracker, queries: ActiveQueries, note: Note, *, in_fixed_frame: bool) -> None:
        self.tracker, self.selection = tracker, Selection(queries)
        self.following: Following | None = None
        self._queries, self._note, self._in_fixed_frame = queries, note, in_fixed_frame
        self._locator: Locator | None = None
        self._fit = FitCheck(note)
        self._segment: int | None = None
        self._clock: LiveClock | None = None
        self._origin_ns: int | None = None  # the stamp of the first live frame, until detections come
        self._offset_ns = 0  # from then to their time
        self._before_jump: tuple[int, Tracker, Selection, Following | None] | None = None

    def process(self, frame: SyncedFrame, settings: StreamSettings) -> Result:
        """Raises what a plugin raises."""
        assert isinstance(frame.detections, Detections)
        detections, moment, view = frame.detections, self._tracker_time(frame), frame.view
        stamp = moment.seconds
        cues = self._with_image(frame.picture, detections, frame.cues) if frame.picture else frame.cues
        if frame.moment.segment != self._segment or self._before_jump:
            self._enter(frame.moment.segment)
        if view:
            camera_move, ranges = self._located().measure(detections, cues.image, view, settings)
            cues = cues._replace(camera_move=camera_move, ranges=ranges)
        tracks = self.tracker.update(
            detections.boxes,
            detections.scores,
            stamp=stamp,
            labels=self.selection.tracked_labels(detections.labels),
            angles=detections.angles,
            image=cues.image,
            image_size=cues.image_size,
            embeddings=cues.embeddings,
            camera_move=cues.camera_move,
            ranges=cues.ranges,
        )
        # Every track is located, so that one that comes to answer a query has its velocity at once.
        places = self._located().place(tracks, detections, view, stamp) if view else None
        chosen = self.selection.select(tracks, detections.boxes, detections.labels, cues.image, stamp)
        target = target_place = None
        if self.following:
            size = cues.image_size if cues.image is None else (cues.image.shape[1], cues.image.shape[0])
            target = self.following.update(self.tracker, tracks, chosen, size, cues.ranges)
            target_place = places and places.among(tracks.ids, target.tracks.ids)
        if places and self._in_fixed_frame:
            self.tracker.locate(tracks.ids, places.positions, places.velocities)
        if places and chosen is not tracks:
            places = places.among(tracks.ids, chosen.ids)
        self._clock = LiveClock(detections.header, moment, frame.event.arrival_s)
        return Result(frame.event, detections, frame.moment, cues, chosen, places, frame.camera, target, target_place)

    def predict(self, request: Event, camera: int, settings: StreamSettings) -> Result:
        """The live tracks. A time that is far from the detections' is kept from the tracker, and gets none."""
        if not (clock := self._clock):
            return self._before_detections(request, camera)
        header, now = clock.place(request)
        cues, tracks, places = _live_cues(request, self._note), NO_TRACKS, None
        age_s = now - clock.moment.seconds
        if in_reach := -settings.max_late_s <= age_s <= MAX_HORIZON_S:
            if now < self.tracker.predicted_at:
                self.tracker.rewind()
            tracks = self.selection.reselect(self.tracker.predict(now, cues.image))
        if not in_reach and age_s < 0:
            cause = "time went back, or the camera has another clock than the detector"
            self._note(Problem.LIVE_ENDED, f"the frame is {-age_s:.1f} s older than the latest detections; {cause}")
        elif not in_reach or self.tracker.is_overdue:
            cause = "the detector has stopped, or has another clock than the camera"
            self._note(Problem.LIVE_ENDED, f"the latest detections are {age_s:.1f} s old; {cause}")
        if self._locator:
            places = self._locator.predict(tracks, header, max(now, clock.moment.seconds))
        moment = clock.moment._replace(seconds=now)
        return Result(request, _no_detections(header), moment, cues, tracks, places, camera)

    def _before_detections(self, request: Event, camera: int) -> Result:
        """The tracker keeps these frames, since the first detections will be of one of them."""
        result = unanswered(request, camera, self._note)
        if result.cues.image is not None and self._segment is None:  # else a frame has set the time, and failed
            stamp_ns = result.detections.header.stamp_ns
            if self._origin_ns is None or (stamp_ns - self._origin_ns) / NANOSECONDS < self.tracker.predicted_at:
                self._origin_ns = stamp_ns
                self.tracker.rewind()
            self.tracker.predict((stamp_ns - self._origin_ns) / NANOSECONDS, result.cues.image)
        return result

    def _tracker_time(self, frame: SyncedFrame) -> Moment:
        """The frame's own, unless the tracker's time began earlier with a live frame."""
        if self._origin_ns is not None:
            offset_ns = frame.detections.header.stamp_ns - self._origin_ns - round(frame.moment.seconds * NANOSECONDS)
            self._origin_ns, self._offset_ns = None, offset_ns
            if frame.stamp_ns is None or abs(offset_ns / NANOSECONDS - self.tracker.predicted_at) > MAX_HORIZON_S:
                self._offset_ns = 0
                self.tracker.rewind()
        if not self._offset_ns:
            return frame.moment
        return frame.moment._replace(
            seconds=(round(frame.moment.seconds * NANOSECONDS) + self._offset_ns) / NANOSECONDS
        )

    def follow(self, wish: Wish | None) -> None:
        self.following, self._before_jump = None if wish is None else Following(wish), None
        self.tracker.retain(wish if isinstance(wish, int) else 0)

    def reconfigure(self, config: Config) -> None:
        self.tracker.reconfigure(config)
        self._before_jump = None

    def reset(self, *, restart_ids: bool) -> None:
        self._restart(restart_ids=restart_ids)
        self._segment = self._before_jump = self._clock = self._origin_ns = None
        self._offset_ns = 0

    def _located(self) -> "Locator":
        if not self._locator:
            from g2mot_ros.world.locator import Locator

            self._locator = Locator(self._note)
        return self._locator

    def _with_image(self, picture: LazyImage, detections: Detections, otherwise: Cues) -> Cues:
        if (image := picture.loaded(self._note)) is None:
            return otherwise
        self._fit.add(detections.boxes, image.shape[1::-1])
        return Cues(image)

    def _enter(self, segment: int) -> None:
        """Start afresh after a jump in time, but keep the old tracks for one frame, in case it was an outlier."""
        before_jump, self._before_jump = self._before_jump, None
        if before_jump and before_jump[0] == segment:
            self._restart()
            _, self.tracker, self.selection, self.following = before_jump
        elif self._segment is not None and self._segment != segment:
            # A reset replaces the tracker's state and leaves its count of ids, which the copy therefore shares.
            self._before_jump = self._segment, copy.copy(self.tracker), self.selection, copy.copy(self.following)
            self._restart()
        self._segment = segment

    def _restart(self, *, restart_ids: bool = False) -> None:
        self.tracker.reset(restart_ids=restart_ids)
        self.selection = Selection(self._queries)
        if self.following:
            self.following.abandon()
        if self._locator:
            self._locator.reset()
