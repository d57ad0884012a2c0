"""Running one job for each recording, and telling how each went."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import typer

from g2mot_ros.cli.options import require
from g2mot_ros.cli.terminal import BAD_INPUT, progress, tell
from g2mot_ros.evaluation.workers import Failure, Workers
from g2mot_ros.recordings.sources import Source

Outcome = TypeVar("Outcome")


class Batch(Workers):
    """A block in which recordings may fail. If any did, the command ends with status 2 once the block is done."""

    def __init__(self, sources: list[Source], jobs: int, scheduler: str | None) -> None:
        if scheduler:
            require("cluster", "distributed")
        super().__init__(jobs, scheduler)
        self.sources = [source.absolute() for source in sources] if scheduler else sources
        self.failures: dict[str, str] = {}

    def __exit__(self, *problem: Any) -> None:
        super().__exit__(*problem)
        if self.failures and problem[0] is None:
            self._give_up()

    def each(
        self, function: Callable[..., Outcome], arguments: Callable[[Source], tuple[Any, ...]]
    ) -> Iterator[tuple[Source, Outcome]]:
        """`function(source, *arguments(source))` for each recording on which it succeeds."""
        outcomes = self.map(function, [(source, *arguments(source)) for source in self.sources])
        with progress(outcomes, len(self.sources), "recordings", shown=len(self.sources) > 1) as watched:
            for source, outcome in zip(self.sources, watched, strict=True):
                if not isinstance(outcome, Failure):
                    yield source, outcome
                elif len(self.sources) == 1:
                    raise ValueError(outcome.cause)
                else:
                    self.failures[source.name] = outcome.cause
                    tell(f"error: {source.name}: {outcome.cause}")
        if len(self.failures) == len(self.sources):
            self._give_up()

    def title(self, source: Source) -> str:
        """What goes before a line about one recording."""
        return f"{source.name}: " if len(self.sources) > 1 else ""

    def note(self, source: Source, notes: Iterable[str]) -> None:
        for note in notes:
            tell(f"note: {self.title(source)}{note}")

    def _give_up(self) -> None:
        tell(f"{len(self.failures)} of the {len(self.sources)} recordings failed")
        raise typer.Exit(BAD_INPUT)
