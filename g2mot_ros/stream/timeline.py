"""Turns message stamps, which may come late or start again, into time that only goes forward."""

from typing import NamedTuple

from g2mot_ros.stream.cdr import NANOSECONDS


class Moment(NamedTuple):
    """A message's place in time. Seconds count from the latest start, so that a float keeps every nanosecond."""

    seconds: float
    jumped_from_ns: int | None = None


class LateMessage(ValueError):
    """A message is a little older than one that was already accepted."""


class Timeline:
    """Tells a late message, which is a small step back, from a looping bag or restarted simulator, a large one."""

    def __init__(self, max_late_s: float) -> None:
        self._max_late_s = max_late_s
        self._start_ns = 0
        self._latest_ns: int | None = None

    def place(self, stamp_ns: int) -> Moment:
        """Accept a stamp, or raise LateMessage."""
        latest_ns = self._latest_ns
        if latest_ns is not None and stamp_ns >= latest_ns:
            self._latest_ns = stamp_ns
            return Moment((stamp_ns - self._start_ns) / NANOSECONDS)
        if latest_ns is not None and (late_s := (latest_ns - stamp_ns) / NANOSECONDS) <= self._max_late_s:
            raise LateMessage(f"its stamp is {late_s:.3g} s before the previous one")
        self._start_ns = self._latest_ns = stamp_ns
        return Moment(0.0, latest_ns)
