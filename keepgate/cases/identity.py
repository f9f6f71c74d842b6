"""What makes two inputs the same case, and which split a case falls in."""

from __future__ import annotations

import hashlib
import unicodedata
from typing import Literal

_SEALED_FROM = int(0.6 * 2**32)
# Editors curl quotes and leave invisible marks of their own accord, which must not move a case.
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "\u00ad\u200b\u2060\ufeff")


def normalise(text: str) -> str:
    """The text without its Unicode form, letter case, spacing and style of quotes."""
    if not text.isascii():
        text = text.translate(_TYPOGRAPHY)
        # Folding can leave a sequence that composes, so the form is applied on both sides of it.
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(text.lower().split())


def key_of(text: str) -> str:
    return hashlib.sha256(normalise(text).encode("utf-8", "surrogatepass")).hexdigest()[:16]


def split_of(key: str) -> Literal["search", "sealed"]:
    """60% search and 40% sealed. Changing this would unseal the cases of every project."""
    return "search" if int(key[:8], 16) < _SEALED_FROM else "sealed"
