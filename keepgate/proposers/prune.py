"""Removals: a prompt line, exemplar or tip that may not be earning its place."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass

from keepgate.config.changes import PROMPT
from keepgate.config.values import texts_in
from keepgate.proposers.lines import lines_of, spliced
from keepgate.proposers.room import LIST_SCOPES, Candidate, Room, Rows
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
            lines = [
                Part(scope, n, line, is_line=True) for n, line in enumerate(lines_of(text)) if line.strip()
            ]
            if len(lines) > 1:
                yield from (line for line in self._spare(lines, scope) if not PLACEHOLDER.search(line.text))
        for key, items in self._room.lists(config).items():
            parts = [Part(key, n, "\n".join(texts_in(item)), is_line=False) for n, item in enumerate(items)]
            yield from self._spare(parts, LIST_SCOPES[key])

    def _spare(self, parts: list[Part], scope: str) -> list[Part]:
        """The parts that hold no fixed concept's only mention."""
        needed = set()
        for term in self._room.rule_for(PROMPT, scope).get("vocabulary") or ():
            mention = re.compile(rf"(?<!\w){re.escape(term)}(?!\w)")
            found = [part for part in parts if term in part.text and mention.search(part.text)]
            if len(found) == 1:
                needed.add(found[0])
        return [part for part in parts if part not in needed]


def _without(config: Config, part: Part) -> Candidate:
    if part.is_line:
        candidate = spliced(config, part.scope, part.index, part.index + 1)
    else:
        items = config[part.scope]
        candidate = {part.scope: items[: part.index] + items[part.index + 1 :]}
    return {**candidate, "rationale": f"See whether the agent does as well with less in {part.scope}."}
