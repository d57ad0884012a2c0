"""Gives each frame the image with the same stamp, whichever of the two arrives first."""

from collections import deque
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

Frame = TypeVar("Frame")

MAX_WAITING_FRAMES = 256


class _KeptImage(NamedTuple):
    stamp_ns: int
    message: bytes


class Pairing(Generic[Frame]):
    """Releases frames in the order they came, each as soon as its image is here or is known not to be coming.

    Images are kept, and forgotten, in order of arrival rather than of stamp, so a jump in time cannot clog the queue.
    """

    def __init__(self, wait_s: float, kept_images: int) -> None:
        self._wait_s = wait_s
        self._images: deque[_KeptImage] = deque(maxlen=kept_images)
        self._frames: deque[tuple[int, float, Frame]] = deque()
        self._camera_heard_s: float | None = None

    @property
    def waiting(self) -> bool:
        return bool(self._frames)

    def expect_images(self, now_s: float) -> None:
        """Let frames wait for images, until one has waited in vain with the camera silent throughout."""
        self._camera_heard_s = now_s

    def add_image(self, stamp_ns: int, message: bytes, now_s: float) -> None:
        self._images.append(_KeptImage(stamp_ns, message))
        self.expect_images(now_s)

    def add_frame(self, stamp_ns: int, frame: Frame, now_s: float) -> None:
        """Queue a frame. Call `release` next, which is what bounds the queue."""
        self._frames.append((stamp_ns, now_s, frame))

    def follow_jump(self, from_ns: int, to_ns: int) -> None:
        """Forget the images from before a jump in time. The camera may have jumped first, so later ones stay."""
        kept = [image for image in self._images if abs(image.stamp_ns - to_ns) < abs(image.stamp_ns - from_ns)]
        self._images.clear()
        self._images.extend(kept)

    def release(self, now_s: float) -> Iterator[tuple[Frame, bytes | None]]:
        """The frames that need wait no longer, each with its image if it has one."""
        while self._frames:
            stamp_ns, arrival_s, frame = self._frames[0]
            image = self._find(stamp_ns)
            if image is None and self._worth_waiting(stamp_ns, arrival_s, now_s):
                return
            self._frames.popleft()
            yield frame, image

    def drain(self) -> Iterator[tuple[Frame, bytes | None]]:
        """Every frame that is waiting."""
        while self._frames:
            stamp_ns, _, frame = self._frames.popleft()
            yield frame, self._find(stamp_ns)

    def _find(self, stamp_ns: int) -> bytes | None:
        """The newest image with this stamp. Those that came before it are of no more use."""
        found = next((image for image in reversed(self._images) if image.stamp_ns == stamp_ns), None)
        if found is None:
            return None
        while self._images[0] is not found:
            self._images.popleft()
        return found.message

    def _worth_waiting(self, stamp_ns: int, arrival_s: float, now_s: float) -> bool:
        if self._camera_heard_s is None or (self._images and self._images[-1].stamp_ns > stamp_ns):
            return False
        if now_s - arrival_s < self._wait_s:
            return len(self._frames) < MAX_WAITING_FRAMES
        if self._camera_heard_s <= arrival_s:
            self._camera_heard_s = None
        return False
