"""The recorder's clock, which stands in for the node's."""

from collections.abc import Iterator

from g2mot_ros.messages.cdr import NANOSECONDS
from g2mot_ros.sync.events import LIVE, TICK, Event

_MAX_TICKS = 10_000  # in one gap between messages, such as a jump of the recorder's clock


class RecorderClock:
    def __init__(self, live_rate_hz: float) -> None:
        self.now_s = 0.0
        self._start_ns: int | None = None
        self._tick_ns, self._ticks = NANOSECONDS / live_rate_hz, 0

    def advance(self, received_ns: int) -> None:
        self._start_ns = received_ns if self._start_ns is None else self._start_ns
        self.now_s = max(self.now_s, (received_ns - self._start_ns) / NANOSECONDS)

    def ticks(self, received_ns: int) -> Iterator[Event]:
        """The requests for live tracks that have fallen due by this time."""
        if (start_ns := self._start_ns) is not None:
            due, tick_ns = int((received_ns - start_ns) // self._tick_ns) + 1, self._tick_ns
            for tick in range(max(self._ticks, due - _MAX_TICKS), due):
                yield Event(LIVE, TICK, tick * tick_ns / NANOSECONDS, tick + 1, start_ns + round(tick * tick_ns))
            self._ticks = max(self._ticks, due)
