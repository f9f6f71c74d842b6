"""Rows under a header: what separated text and workbooks have in common."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from keepgate.cases.columns import REQUIRED, Columns
from keepgate.cases.fields import Row
from keepgate.errors import SetupError

Cells = tuple[int, list[str]]
"""A line number and that line's cells, stripped. At least one is not empty."""

HEADER_WITHIN = 50


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    names: list[str]
    recognised: int

    @property
    def complete(self) -> bool:
        return self.recognised == len(REQUIRED)

    @property
    def likeness(self) -> tuple[bool, bool, int, int]:
        """Orders guesses, so that a message about a missing column quotes the line that was meant."""
        return self.complete, sum(map(bool, self.names)) > 1, self.recognised, -self.line


def find_header(rows: Iterable[Cells], columns: Columns) -> Header | None:
    """Reads up to the header. Without one, gives the row most like it; None if there are no rows."""
    guesses = []
    for line, cells in islice(rows, HEADER_WITHIN):
        guesses.append(Header(line, without_empty_end(cells), columns.recognised(cells)))
        if guesses[-1].complete:
            break
    return max(guesses, key=lambda guess: guess.likeness, default=None)


def without_empty_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def rows_under(header: Header, rows: Iterable[Cells], columns: Columns, path: Path) -> Iterator[Row]:
    where = f"{path}:{header.line}"
    places = columns.find(header.names, where)
    columns.check_named(set(places), header.names, where)
    width = len(header.names)
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            raise SetupError(f"{path}:{line}: {_ragged(len(cells), width)}")
        # Files that were joined end to end repeat their header.
        if cells[:width] != header.names:
            yield line, {field: cells[place] for field, place in places.items()}


def _ragged(cells: int, width: int) -> str:
    if cells < width:
        fix = "Fill in what is missing, and put text that holds a line break in double quotes."
    else:
        fix = "Put text that holds the separator in double quotes."
    return f"the header has {width} columns and this row has {cells}. {fix}"
