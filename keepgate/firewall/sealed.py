"""Finds sealed inputs in text, ignoring case and spacing."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

FEWEST_WORDS = 4

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_TOKEN = re.compile(rf"[^\W_{_UNSPACED}]+|\S")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff]")
_BULLET = re.compile(r"\s*(?:[-*+•>#]+|\d+[.)])\s")


class SealedInputs:
    """A sorted list serves as a trie, so building the index costs one sort.

    A quote starts and ends on a word's edge: "order 12" is not quoted by "order 123".
    """

    def __init__(self, inputs: Iterable[str]) -> None:
        self._all: set[str] = set()
        long = set()
        for text in map(_folded, inputs):
            words = text.split()
            squeezed = "".join(words)
            self._all.add(squeezed)
            if len(words) >= FEWEST_WORDS or len(_UNSPACED_LETTER.findall(text)) >= 2 * FEWEST_WORDS:
                long.add(squeezed)
        self._long = sorted(long)
        # Mixtures are made of the same few lines again and again.
        self._read = lru_cache(maxsize=16_384)(self._read_line)

    def holds(self, text: str) -> bool:
        """Whether the text is a sealed input, of any length."""
        return bool(self._all) and "".join(_folded(text).split()) in self._all

    def quotes(self, lines: Iterable[str]) -> Counter[str]:
        """How often each input of four words or more occurs. A quote may run over several lines."""
        found: list[str] = []
        begun: frozenset[str] = frozenset()
        for line in lines if self._long else ():
            complete, begun = self._read(line, begun)
            found += complete
        return Counter(found)

    def _read_line(self, line: str, begun: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
        """The quotes that end in this line, and the beginnings of quotes that are open at its end."""
        complete: list[str] = []
        bullet = _BULLET.match(line)
        if bullet:
            # The bullet may be part of the quote, or only stand in its way.
            begun |= self._advance(bullet[0], begun, complete)
        begun = self._advance(line[bullet.end() :] if bullet else line, begun, complete)
        return tuple(complete), begun

    def _advance(self, text: str, begun: frozenset[str], complete: list[str]) -> frozenset[str]:
        inputs, starts = self._long, list(begun)
        for token in _TOKEN.findall(_folded(text)):
            longer = [start + token for start in starts] + [token]
            starts = []
            for start in longer:
                position = bisect_left(inputs, start)
                if position < len(inputs) and inputs[position].startswith(start):
                    starts.append(start)
                    if inputs[position] == start:
                        complete.append(start)
        return frozenset(starts)


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return normalize("NFKC", normalize("NFKC", _INVISIBLE.sub("", text)).casefold()).lower()
