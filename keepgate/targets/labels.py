"""A router's labels, as the model reads and writes them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

_DECORATION = " .`'\"*"


class Labels:
    """A model copies `card lost` more surely than `card_lost`, so it is shown plain words."""

    def __init__(self, labels: Iterable[str]) -> None:
        names = sorted(set(labels))
        alike = Counter(_loose(name) for name in names)
        # Labels that differ only in spelling, such as `a_b` and `a b`, have to keep it.
        distinct = {name for name in names if alike[_loose(name)] == 1 and _loose(name)}
        self._words = {name: _plain(name) if name in distinct else name for name in names}
        self._by_loose_form = {_loose(name): name for name in distinct}

    def words(self, label: str) -> str:
        return self._words[label]

    def read(self, answer: str) -> str:
        """The label that the whole answer names, or else the answer: `not spam` is never `spam`."""
        if answer in self._words:
            return answer
        return self._by_loose_form.get(_loose(answer), answer.strip())

    def grammar(self) -> str:
        """A llama.cpp grammar that allows the labels and nothing else."""
        return "root ::= " + " | ".join(_literal(words) for words in self._words.values())


def _plain(label: str) -> str:
    # Braces and quotes mean that this is data, whose underscores matter.
    return label if re.search(r'[{}"]', label) else label.replace("_", " ")


def _loose(text: str) -> str:
    return " ".join(text.replace("_", " ").casefold().split()).strip(_DECORATION)


def _literal(text: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\x{ord(found[0]):02x}", text)
    return f'"{escaped}"'
