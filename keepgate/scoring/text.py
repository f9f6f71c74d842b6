"""When two texts are the same answer."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable


def folded(text: str) -> str:
    """Without what nobody can see or means: case, surrounding space, line-end style, Unicode composition."""
    return unicodedata.normalize("NFC", text.strip().replace("\r\n", "\n").casefold())


def is_exact(output: str, targets: Iterable[str]) -> bool:
    return folded(output) in map(folded, targets)
