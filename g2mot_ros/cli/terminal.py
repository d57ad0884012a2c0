"""What commands say on standard error, beside their results."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


def one_line(text: str) -> str:
    """Text that may hold a user's or a plugin's words, with line breaks and terminal codes made harmless."""
    joined = " ".join(text.splitlines())
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in joined)


def tell(message: str) -> None:
    """Say one line."""
    print(f"g2mot: {one_line(message)}", file=sys.stderr)


@contextmanager
def progress(items: Iterable[Item], total: int, title: str) -> Iterator[Iterable[Item]]:
    """The same items, with a bar while they are consumed if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield items
        return
    from rich import progress as bars
    from rich.console import Console

    name = bars.TextColumn("{task.description}", markup=False)
    columns = (name, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        yield bar.track(items, total, description=one_line(title))
