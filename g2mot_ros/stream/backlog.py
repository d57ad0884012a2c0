"""The frames that are ready for the tracker, and what to skip when it cannot keep up."""

from collections import deque
from typing import Generic, TypeVar

from g2mot_ros.stream.pairing import MAX_WAITING_FRAMES
from g2mot_ros.stream.problems import Note, Problem

Frame = TypeVar("Frame")

MAX_READY_FRAMES = 2 * MAX_WAITING_FRAMES


class Backlog(Generic[Frame]):
    """A burst is worked through. Once a frame has queued too long, only the newest count until the tracker idles."""

    def __init__(self, note: Note) -> None:
        self._note = note
        self._frames: deque[tuple[float, Frame]] = deque()
        self._overloaded = False

    @property
    def busy(self) -> bool:
        """Whether `take` should be called again at once. Overload ends when it finds nothing."""
        return bool(self._frames) or self._overloaded

    def add(self, frame: Frame, now_s: float) -> None:
        self._frames.append((now_s, frame))
        self._skip_to(MAX_READY_FRAMES, now_s)

    def take(self, now_s: float, patience_s: float) -> Frame | None:
        self._overloaded = bool(self._frames) and (self._overloaded or now_s - self._frames[0][0] > patience_s)
        if self._overloaded:
            self._skip_to(1, now_s)
        return self._frames.popleft()[1] if self._frames else None

    def _skip_to(self, kept: int, now_s: float) -> None:
        while len(self._frames) > kept:
            queued_s = now_s - self._frames.popleft()[0]
            self._note(Problem.OVERLOAD, f"frames come faster than they are tracked; it queued for {queued_s:.3f} s")
