"""Text for a terminal, where what users and models wrote must stay text."""

from __future__ import annotations

import json
import math
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

from keepgate.wording import one_line, printable

if TYPE_CHECKING:
    from keepgate.loop.request import OnProgress, Progress

_SECONDS_BETWEEN_LINES = {True: 0.1, False: 5.0}


def table(rows: Iterable[Sequence[object]]) -> str:
    cells = [[one_line(cell, 400) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def as_json(value: Any) -> str:
    return json.dumps(_plain(value), indent=2 if sys.stdout.isatty() else None)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return str(value)


@contextmanager
def progress() -> Iterator[OnProgress]:
    """On standard error: decisions as they are made, and a line of round, cases and spend."""
    live, shown_at = sys.stderr.isatty(), 0.0
    erase = "\r\x1b[K" if live else ""

    def show(now: Progress) -> None:
        nonlocal shown_at
        if now.news:
            sys.stderr.write(f"{erase}  {printable(one_line(now.news, 300))}\n")
        elif now.calls and time.monotonic() - shown_at >= _SECONDS_BETWEEN_LINES[live]:
            shown_at = time.monotonic()
            dollars = "" if now.usd is None else f", ${now.usd:.2f}"
            line = f"{now.stage}: round {now.round}, {now.cases:,} cases, {now.calls:,} calls{dollars}"
            sys.stderr.write(erase + line[: shutil.get_terminal_size().columns - 1] if live else line + "\n")
        sys.stderr.flush()

    try:
        yield show
    finally:
        sys.stderr.write(erase)
