"""What commands show: tables of results, and on standard error their notes and progress."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

BAD_INPUT = 2


def one_line(text: str) -> str:
    """Text that may hold a user's or a plugin's words, with line breaks and terminal codes made harmless."""
    joined = " ".join(text.splitlines())
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in joined)


def tell(message: str) -> None:
    """Say one line."""
    print(f"g2mot: {one_line(message)}", file=sys.stderr)


def print_table(title: str, headings: list[str], numeric: list[bool], cells: list[list[str]]) -> None:
    """In columns that are never wrapped or cut, so that a pipe gets what a terminal does."""
    from rich.cells import cell_len

    rows = [[one_line(cell) for cell in row] for row in (headings, *cells)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    print(title)
    for row in rows:
        padding = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (pad + cell if right else cell + pad for cell, pad, right in zip(row, padding, numeric, strict=True))
        print("  " + "  ".join(padded).rstrip())
    print()


def as_json(content: object) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


@contextmanager
def progress(items: Iterable[Item], total: int, title: str, *, shown: bool = True) -> Iterator[Iterable[Item]]:
    """The same items, with a bar while they are consumed if standard error is a terminal."""
    if not shown or not sys.stderr.isatty():
        yield items
        return
    from rich import progress as bars
    from rich.console import Console

    name = bars.TextColumn("{task.description}", markup=False)
    columns = (name, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        yield bar.track(items, total, description=one_line(title))
