"""What a driver asks of a pipeline: it takes events, and gives results as their frames become complete."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from g2mot_ros.sync.events import Event
from g2mot_ros.sync.problems import Problems

Outcome = TypeVar("Outcome")


class Stepper(ABC, Generic[Outcome]):
    """Bad input never raises: it is counted in `problems`.

    Replay tracks every frame. A live driver calls `receive` for all that has come and then `step`, which skips frames
    when it is behind.
    """

    problems: Problems

    @property
    @abstractmethod
    def deadline_s(self) -> float | None:
        """When `step` is next worth calling even if nothing arrives."""

    @abstractmethod
    def receive(self, event: Event) -> None: ...

    @abstractmethod
    def step(self, now_s: float) -> Outcome | None:
        """Track one frame if one is complete, and otherwise answer a request for live tracks if there is one."""

    @abstractmethod
    def reset(self, *, restart_ids: bool = False) -> None:
        """Forget the tracks, the time and the kept images. Call `flush` first, to answer what is waiting."""

    def replay(self, events: Iterable[Event]) -> Iterator[Outcome]:
        """As a live driver would with a tracker that takes no time. `flush` gives the frames that still wait."""
        for event in events:
            if self.deadline_s is not None:
                yield from self._drain(event.arrival_s)
            self.receive(event)
            yield from self._drain(event.arrival_s)

    def flush(self) -> Iterator[Outcome]:
        self._stop_waiting()
        return self._drain(0.0)

    @abstractmethod
    def _stop_waiting(self) -> None:
        """Complete every frame with what has come."""

    @abstractmethod
    def _drain(self, now_s: float) -> Iterator[Outcome]:
        """Every result that is due by now."""
