"""Removals: a prompt line, exemplar or tip that may not be earning its place."""

from __future__ import annotations

import heapq
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from keepgate.proposers.lines import lines_of, spliced
from keepgate.proposers.room import Candidate, Room, Rows
from keepgate.records import Config

A_CALL = 3
PLACEHOLDER = re.compile(r"\{\s*\w[^{}]*\}")


@dataclass(frozen=True, slots=True)
class Part:
    scope: str
    index: int
    text: str
    is_line: bool


class Prune:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._offered: set[tuple[str, str]] = set()

    async def __call__(self, config: Config, failures: Rows, denials: Rows) -> list[Candidate]:
        parts = {(part.scope, part.text): part for part in self._parts(config)}
        fresh = (part for key, part in parts.items() if key not in self._offered)
        chosen = heapq.nlargest(A_CALL, fresh, key=lambda part: len(part.text))
        self._offered.update((part.scope, part.text) for part in chosen)
        return [_without(config, part) for part in chosen]

    def _parts(self, config: Config) -> Iterator[Part]:
        for scope, text in self._room.prompts(config).items():
            lines = lines_of(text)
            for index in _spare(lines, self._room.vocabulary(scope)):
                yield Part(scope, index, lines[index], is_line=True)
        for key, items in self._room.lists(config).items():
            for index, item in enumerate(items):
                yield Part(key, index, json.dumps(item, ensure_ascii=False, sort_keys=True), is_line=False)


def _spare(lines: list[str], vocabulary: set[str]) -> list[int]:
    """The lines that the prompt can lose without losing a placeholder, a fixed concept or everything."""
    written = [index for index, line in enumerate(lines) if line.strip()]
    needed = {index for index in written if PLACEHOLDER.search(lines[index])}
    for term in vocabulary:
        mention = re.compile(rf"(?<!\w){re.escape(term)}(?!\w)")
        found = [index for index in written if term in lines[index] and mention.search(lines[index])]
        if len(found) == 1:
            needed.update(found)
    return [index for index in written if index not in needed] if len(written) > 1 else []


def _without(config: Config, part: Part) -> Candidate:
    if part.is_line:
        candidate = spliced(config, part.scope, part.index, part.index + 1)
    else:
        items = config[part.scope]
        candidate = {part.scope: items[: part.index] + items[part.index + 1 :]}
    return {**candidate, "rationale": f"See whether the agent does as well with less in {part.scope}."}
