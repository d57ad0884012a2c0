"""Gives each frame the image with its stamp, whichever of the two arrives first."""

from collections import deque
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from g2mot_ros.stream.cdr import NANOSECONDS
from g2mot_ros.stream.problems import Note, Problem
from g2mot_ros.stream.settings import StreamSettings

Frame = TypeVar("Frame")

MAX_WAITING_FRAMES = 256
PATIENCE = 5  # after this many frames in a row without an image, the next do not wait for theirs
SILENCE_S = 1.0


class _Arrival(NamedTuple):
    stamp_ns: int
    time_s: float
    message: bytes = b""


class Pairing(Generic[Frame]):
    """Releases frames in the order they came, each as soon as its image is here or is known not to be coming.

    Images are kept, and forgotten, in order of arrival rather than of stamp, so a jump in time cannot clog the queue.
    """

    def __init__(self, settings: StreamSettings, note: Note) -> None:
        self.settings = settings
        self._note = note
        self._frames: deque[tuple[int | None, float, Frame]] = deque()
        self._images: deque[_Arrival] = deque()
        self._before_jump: list[_Arrival] = []
        self._missed: deque[_Arrival] = deque(maxlen=MAX_WAITING_FRAMES)  # since the last pair
        self._camera: _Arrival | None = None  # its latest sign of life
        self._silent = False

    @property
    def deadline_s(self) -> float | None:
        """When the first of the waiting frames gives up."""
        return self._frames[0][1] + self.settings.image_wait_s if self._frames else None

    def expect_images(self, now_s: float) -> None:
        """Let frames wait for images, until one has waited in vain with the camera silent throughout."""
        self._camera, self._silent = _Arrival(-1, now_s), False
        self._missed.clear()

    def forget_camera(self) -> None:
        self.forget_images()
        self._camera = None

    def forget_images(self) -> None:
        self._images.clear()
        self._before_jump = []

    def add_image(self, stamp_ns: int, message: bytes, now_s: float) -> None:
        previous, self._camera, self._silent = self._camera, _Arrival(stamp_ns, now_s), False
        if previous and previous.stamp_ns == stamp_ns == 0 and self.settings.time_source == "stamp":
            self._note(Problem.UNSTAMPED_IMAGE, "the camera's stamps are zero")
            self._silent = True
            self._images.clear()
            return
        if any(self._fits(stamp_ns, frame.stamp_ns) and self._in_time(frame.time_s, now_s) for frame in self._missed):
            self._missed.clear()  # waiting would have paid
        self._images.append(_Arrival(stamp_ns, now_s, message))
        excess = sum(len(image.message) for image in self._images) - self.settings.kept_images_mb * 10**6
        while len(self._images) > (1 if excess > 0 else self.settings.kept_images):
            excess -= len(self._images.popleft().message)

    def add_frame(self, stamp_ns: int | None, frame: Frame, now_s: float) -> None:
        """Queue a frame, with None if its stamp means nothing. Call `release` next, which bounds the queue."""
        self._frames.append((stamp_ns, now_s, frame))

    def follow_jump(self, from_ns: int, to_ns: int) -> None:
        """Put aside the images from before a jump in time. The camera may have jumped first, so later ones stay.

        Those that the previous frame's jump put aside come back, if its stamp turns out to have been a stray.
        """
        images, self._before_jump = [*self._before_jump, *self._images], []
        self._images.clear()
        self._missed.clear()
        for image in images[-self.settings.kept_images :]:
            after = abs(image.stamp_ns - to_ns) < abs(image.stamp_ns - from_ns)
            (self._images if after else self._before_jump).append(image)

    def confirm_jump(self) -> None:
        self._before_jump = []

    def release(self, now_s: float, *, wait: bool = True) -> Iterator[tuple[Frame, bytes | None]]:
        """The frames that need wait no longer, each with its image if it has one."""
        while self._frames:
            stamp_ns, arrival_s, frame = self._frames[0]
            if wait and stamp_ns is not None and self._worth_waiting(stamp_ns, arrival_s, now_s):
                return
            self._frames.popleft()
            yield frame, self._claim(stamp_ns, arrival_s, now_s) if self._camera else None

    def _worth_waiting(self, stamp_ns: int, arrival_s: float, now_s: float) -> bool:
        if not self._camera or self._silent or len(self._missed) >= PATIENCE:
            return False
        if self._images and self._images[-1].stamp_ns > stamp_ns:
            return False
        if any(image.stamp_ns == stamp_ns for image in self._images):
            return False
        if self._in_time(arrival_s, now_s):
            return len(self._frames) < MAX_WAITING_FRAMES
        self._silent = self._camera.time_s <= arrival_s
        return False

    def _claim(self, stamp_ns: int | None, arrival_s: float, now_s: float) -> bytes | None:
        """The frame's image. Those that came before it are of no more use."""
        if stamp_ns is None:
            return self._newest(now_s)
        nearest = min(reversed(self._images), key=lambda image: abs(image.stamp_ns - stamp_ns), default=None)
        if nearest is None or not self._fits(nearest.stamp_ns, stamp_ns):
            self._missed.append(_Arrival(stamp_ns, arrival_s))
            self._explain_miss(stamp_ns, nearest, now_s)
            return None
        self._missed.clear()
        while self._images[0] is not nearest:
            self._images.popleft()
        return nearest.message

    def _newest(self, now_s: float) -> bytes | None:
        if self.settings.time_source != "arrival":
            self._note(Problem.NO_IMAGE, "it has no stamp to pair by; see stream.time_source")
        elif self._images and now_s - self._images[-1].time_s < SILENCE_S:
            while len(self._images) > 1:
                self._images.popleft()
            return self._images[0].message
        else:
            self._note(Problem.NO_IMAGE, "no image came in the last second")
        return None

    def _explain_miss(self, stamp_ns: int, nearest: _Arrival | None, now_s: float) -> None:
        if nearest is None or self._silent or now_s - self._images[-1].time_s > SILENCE_S:
            self._note(Problem.NO_IMAGE, f"no image came with its stamp, {stamp_ns / NANOSECONDS:.3f}")
            return
        offset_ms = (stamp_ns - nearest.stamp_ns) / 1e6
        if nearest is self._images[0] and offset_ms < 0:
            cause = "the detector lags past stream.kept_images or stream.kept_images_mb, or has another clock"
        else:
            cause = "an image was lost or late, or the detector restamps; see stream.image_tolerance_s"
        self._note(Problem.UNPAIRED, f"their offset from the nearest image is {offset_ms:+.6g} ms: {cause}")

    def _fits(self, image_ns: int, frame_ns: int) -> bool:
        return abs(image_ns - frame_ns) <= self.settings.image_tolerance_s * NANOSECONDS

    def _in_time(self, arrival_s: float, now_s: float) -> bool:
        return now_s < arrival_s + self.settings.image_wait_s
