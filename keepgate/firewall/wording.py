"""Reads the text of a change: its lines, terms and placeholders, and how much of it is new."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from keepgate.config.align import hunks
from keepgate.config.changes import LISTS, Change
from keepgate.config.values import canonical, size_of, texts_in, unix_ends

_FIELD = r"[^\W\d]\w*+(?:\.\w+|\[\w+\])*+(?:![rsa])?(?::[<>^.][\d.]+[a-z%]?)?"
# Doubled braces are a placeholder of their own: to `str.format`, {{message}} is no longer {message}.
_PLACEHOLDER = re.compile(rf"\{{\{{ ?{_FIELD} ?\}}\}}|\{{{_FIELD}\}}")
_BACKTICKS = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"\w+")
_WORD_OR_SPACE = re.compile(r"\S+\s?|\s")


def lines_in(value: Any) -> list[str]:
    """Whatever a model or an editor may take for a line break is one, U+2028 included."""
    if isinstance(value, str):
        return value.splitlines()
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return [line for text in texts_in(value) for line in text.splitlines()]
    # Field by field, so that a text spread over several tips or exemplars is read in one piece.
    fields: dict[str, list[str]] = {}
    for item in value:
        for key, part in item.items():
            fields.setdefault(key, [key]).extend(lines_in(part))
    return [line for lines in fields.values() for line in lines]


def terms_in(lines: Iterable[str]) -> set[str]:
    return set().union(*(_terms(line) for line in lines if "_" in line or "`" in line))


@lru_cache(maxsize=4096)
def _terms(line: str) -> frozenset[str]:
    words = {word for word in _WORD.findall(line) if "_" in word.strip("_")}
    return frozenset(words | {span.strip() for span in _BACKTICKS.findall(line) if span.strip()})


def placeholders_in(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


def diff_lines(change: Change) -> int:
    """Added plus removed lines. An exemplar or a tip counts as one line."""
    old, new = (_units(change, value) for value in (change.before, change.after))
    return sum(len(removed) + len(added) for removed, added in hunks(old, new))


def _units(change: Change, value: Any) -> list[str]:
    if change.address[0] in LISTS:
        return [canonical(item) for item in value] if isinstance(value, list) else []
    return lines_in(value)


def added_characters(change: Change) -> int:
    """Counted by the word, so that one new word in a long line is not a long addition."""
    if change.address[0] in LISTS:
        growth = size_of(change.after) - size_of(change.before)
        return max(growth, sum(map(size_of, new_items(change))))
    old, new = (
        unix_ends(value).splitlines(keepends=True) if isinstance(value, str) else list(texts_in(value))
        for value in (change.before, change.after)
    )
    total = 0
    for removed, added in hunks(old, new):
        old_words = [word for i in removed for word in _WORD_OR_SPACE.findall(old[i])]
        new_words = [word for j in added for word in _WORD_OR_SPACE.findall(new[j])]
        total += sum(len(new_words[k]) for _, run in hunks(old_words, new_words) for k in run)
    return total


def new_items(change: Change) -> list[Any]:
    """The exemplars or tips that were not there before."""
    old = change.before if isinstance(change.before, list) else []
    # A mixture shares its old items with the base, which spares encoding them.
    shared = set(map(id, old))
    others = [item for item in change.after if id(item) not in shared]
    known = set(map(canonical, old)) if others else set()
    return [item for item in others if canonical(item) not in known]
