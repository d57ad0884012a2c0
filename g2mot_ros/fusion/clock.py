"""The one time that all sensors share, made from each one's own timeline."""

import math
from dataclasses import dataclass

from g2mot_ros.messages.cdr import NANOSECONDS
from g2mot_ros.sync.frames import SyncedFrame
from g2mot_ros.sync.problems import Note, Problem


@dataclass
class _Member:
    """A sensor whose stamps are on the world's time."""

    segment: int  # of its own timeline
    stamp_ns: int
    heard_s: float


class WorldClock:
    """The first sensor sets the time, and another joins once a stamp of its own is near it.

    Time restarts, as when a bag loops, only once a sensor has been elsewhere for two frames and none has stayed. So a
    stray stamp or one sensor's wrong clock costs no tracks.
    """

    def __init__(self) -> None:
        self.restarts = 0
        self.reset()

    def reset(self) -> None:
        self.origin_ns: int | None = None
        self.newest_ns = 0
        self.heard_s = 0.0  # when the newest came
        self._members: dict[str, _Member] = {}
        self._elsewhere: dict[str, int] = {}  # the segment of each sensor whose previous frame was off this time

    def seconds(self, stamp_ns: int) -> float:
        return (stamp_ns - (self.origin_ns or 0)) / NANOSECONDS

    def place(self, sensor: str, frame: SyncedFrame, near_s: float, late_s: float, note: Note) -> int | None:
        """The frame's stamp, or None if it cannot be used. Stamps up to `late_s` before the newest can."""
        stamp_ns, now_s, segment = frame.stamp_ns, frame.event.arrival_s, frame.moment.segment
        if self.origin_ns is None:
            self._begin(frame.detections.header.stamp_ns, now_s)
        if stamp_ns is None:
            return self._by_arrival(now_s, near_s)
        member, ahead_s = self._members.get(sensor), (stamp_ns - self.newest_ns) / NANOSECONDS
        is_near = -max(near_s, late_s) <= ahead_s <= near_s + max(now_s - self.heard_s, 0)
        if not ((member and member.segment == segment) or (is_near and (not member or stamp_ns > member.stamp_ns))):
            offset = f"{abs(ahead_s):.3f} s {'ahead of' if ahead_s > 0 else 'behind'}"
            was_elsewhere, self._elsewhere[sensor] = self._elsewhere.get(sensor) == segment, segment
            if not was_elsewhere or self._is_kept(now_s, near_s):
                note(Problem.OFF_CLOCK, f"its stamp is {offset} the newest that was tracked")
                return None
            note(Problem.TIME_RESTARTED, f"its stamps are {offset} the newest that was tracked")
            self.restarts, member, ahead_s = self.restarts + 1, None, 0.0
            self._begin(stamp_ns, now_s)
        self._elsewhere.pop(sensor, None)
        if ahead_s < -late_s or (member and stamp_ns < member.stamp_ns):
            note(Problem.LATE_DETECTIONS, f"its stamp is {-ahead_s:.3g} s before the newest; see world.max_late_s")
            return None
        self._members[sensor] = _Member(segment, stamp_ns, now_s)
        if stamp_ns > self.newest_ns:
            self.newest_ns, self.heard_s = stamp_ns, now_s
        return stamp_ns

    def _begin(self, stamp_ns: int, now_s: float) -> None:
        self.reset()
        self.origin_ns, self.newest_ns, self.heard_s = stamp_ns, stamp_ns, now_s

    def _is_kept(self, now_s: float, silence_s: float) -> bool:
        """Whether any sensor still follows this time."""
        heard_s = (member.heard_s for name, member in self._members.items() if name not in self._elsewhere)
        return now_s - max(heard_s, default=-math.inf) <= silence_s

    def _by_arrival(self, now_s: float, silence_s: float) -> int:
        """A frame with no stamp is as new as the newest. It moves time on only where no stamps do."""
        if now_s > self.heard_s and not self._is_kept(now_s, silence_s):
            self.newest_ns, self.heard_s = self.newest_ns + round((now_s - self.heard_s) * NANOSECONDS), now_s
        return self.newest_ns
