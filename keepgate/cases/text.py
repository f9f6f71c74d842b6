"""A file of cases as text."""

from __future__ import annotations

from pathlib import Path

from keepgate.errors import SetupError

MAX_BYTES = 1_000_000_000


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SetupError(
            f'{path}:{line}: this is not UTF-8 text. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None
