"""The whole path from serialised detections and images to serialised tracks."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum

from g2mot_ros.core.arrays import Image
from g2mot_ros.core.tracker import Tracker, Tracks
from g2mot_ros.stream.cdr import LITTLE_ENDIAN, NANOSECONDS, MessageError, Reader
from g2mot_ros.stream.detections import Detections, decode_detections
from g2mot_ros.stream.images import Decoder, decode_image
from g2mot_ros.stream.pairing import Pairing
from g2mot_ros.stream.settings import StreamSettings
from g2mot_ros.stream.timeline import LateMessage, Moment, Timeline
from g2mot_ros.stream.tracks import encode_tracks

_EMPTY_ARRAY = LITTLE_ENDIAN + bytes(16)  # a zero stamp, no frame_id and no detections


class Problem(Enum):
    """Why output is missing or degraded."""

    BAD_DETECTIONS = "Dropped a detections message that is not a vision_msgs 4 Detection2DArray"
    LATE_DETECTIONS = "Dropped a late detections message"
    TIME_RESTARTED = "Forgot all tracks because time jumped back"
    BAD_IMAGE = "Skipped an image that cannot be read"
    NO_IMAGE = "Tracked a frame on boxes alone"
    TRACKER_FAILED = "Dropped a frame on which the tracker failed"


@dataclass(frozen=True)
class Answer:
    """One processed input. `message` is the serialised Detection2DArray of its tracks."""

    detections: Detections
    image: Image | None
    tracks: Tracks
    message: bytes


class Stream:
    """Each call returns the answers that it completes, in the order of their inputs. Bad input never raises.

    `now_s` is the driver's time, on any clock that only goes forward. It serves only to end the wait for an image.
    """

    def __init__(
        self,
        tracker: Tracker,
        settings: StreamSettings | None = None,
        *,
        id_prefix: str = "",
        decode: Decoder = decode_image,
        on_problem: Callable[[Problem, str], None] | None = None,
    ) -> None:
        settings = settings or StreamSettings()
        self.tracker = tracker
        self.problems: Counter[Problem] = Counter()
        self._id_prefix = id_prefix
        self._decode = decode
        self._on_problem = on_problem
        self._timeline = Timeline(settings.max_late_s)
        self._pairing = Pairing[tuple[Detections, Moment]](settings.image_wait_s, settings.kept_images)
        self._has_camera = False

    @property
    def waiting(self) -> bool:
        """Whether detections are waiting for their image, so that the driver should call `tick` soon."""
        return self._pairing.waiting

    def warm_up(self) -> None:
        """Compile the tracker and the codec."""
        self.tracker.warm_up()
        nothing = decode_detections(_EMPTY_ARRAY)
        encode_tracks(Tracker(self.tracker.config).update(nothing.boxes, nothing.scores, stamp=0), nothing, "")

    def expect_images(self, now_s: float) -> None:
        """Say that there is a camera, so that detections wait even for its first image."""
        if self.tracker.uses_images:
            self._has_camera = True
            self._pairing.expect_images(now_s)

    def add_detections(self, message: bytes, now_s: float) -> list[Answer]:
        try:
            detections = decode_detections(message)
            moment = self._timeline.place(detections.header.stamp_ns)
        except MessageError as error:
            self._note(Problem.BAD_DETECTIONS, str(error))
        except LateMessage as error:
            self._note(Problem.LATE_DETECTIONS, str(error))
        else:
            return self._queue(detections, moment, now_s)
        return []

    def add_image(self, message: bytes, now_s: float) -> list[Answer]:
        """Only the header is read now. The pixels are decoded if detections come for them."""
        if not self.tracker.uses_images:
            return []
        try:
            self._pairing.add_image(Reader(message).header().stamp_ns, message, now_s)
        except MessageError as error:
            self._note(Problem.BAD_IMAGE, str(error))
        self._has_camera = True
        return self.tick(now_s)

    def tick(self, now_s: float) -> list[Answer]:
        """Answer the detections that have waited long enough."""
        return self._answer(self._pairing.release(now_s))

    def flush(self) -> list[Answer]:
        """Answer all the detections that are waiting, as at the end of a recording."""
        return self._answer(self._pairing.drain())

    def _queue(self, detections: Detections, moment: Moment, now_s: float) -> list[Answer]:
        stamp_ns, answers = detections.header.stamp_ns, []
        if moment.jumped_from_ns is not None:
            answers = self.flush()
            self._pairing.follow_jump(moment.jumped_from_ns, stamp_ns)
            self.tracker.reset()
            self._note(Problem.TIME_RESTARTED, f"by {(moment.jumped_from_ns - stamp_ns) / NANOSECONDS:.3f} s")
        self._pairing.add_frame(stamp_ns, (detections, moment), now_s)
        return answers + self.tick(now_s)

    def _answer(self, pairs: Iterable[tuple[tuple[Detections, Moment], bytes | None]]) -> list[Answer]:
        return [answer for frame, image in pairs if (answer := self._track(*frame, image))]

    def _track(self, detections: Detections, moment: Moment, image_message: bytes | None) -> Answer | None:
        image = self._pixels(image_message, detections)
        try:
            tracks = self.tracker.update(
                detections.boxes, detections.scores, stamp=moment.seconds, labels=detections.labels, image=image
            )
        except Exception as error:  # a plugin may raise anything, and the next frame may be fine
            self._note(Problem.TRACKER_FAILED, repr(error))
            return None
        return Answer(detections, image, tracks, encode_tracks(tracks, detections, self._id_prefix))

    def _pixels(self, message: bytes | None, detections: Detections) -> Image | None:
        if message is None:
            if self._has_camera:
                header = detections.header
                self._note(Problem.NO_IMAGE, f"no image came with its stamp, {header.sec}.{header.nanosec:09d}")
            return None
        try:
            return self._decode(message)
        except MessageError as error:
            self._note(Problem.BAD_IMAGE, str(error))
            return None

    def _note(self, problem: Problem, detail: str) -> None:
        self.problems[problem] += 1
        if self._on_problem:
            self._on_problem(problem, detail)
