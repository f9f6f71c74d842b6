"""The edits that the search knows, and which of them may be on together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from keepgate.search.evidence import Floats
from keepgate.search.fitting import Levels
from keepgate.search.records import Entry, Mixture


class Pool:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.live: Mixture = ()
        self.open: list[str] = []
        """Under trial or waiting, in the order they came."""

    def add(self, entry: Entry, status: str) -> None:
        if status not in ("open", "dropped", "live"):
            raise ValueError(f"An edit is open, dropped or live, not {status!r}.")
        if entry.id not in self.entries:
            self.entries[entry.id] = entry
            self.open.append(entry.id)
        if status == "live":
            self.live = self.with_live([entry.id])
        if status != "open":
            self.drop(entry.id)

    def drop(self, id: str) -> None:
        if id in self.open:
            self.open.remove(id)

    def entry(self, id: str) -> Entry:
        """Stored trials may name edits that were never added."""
        return self.entries.get(id) or Entry(id, id)

    def with_live(self, edits: Iterable[str]) -> Mixture:
        """An edit replaces a live one of its factor."""
        by_factor = {self.entries[id].factor: id for id in self.live}
        added = {self.entries[id].factor: id for id in edits}
        return (*(id for factor, id in by_factor.items() if factor not in added), *added.values())

    def in_order(self, edits: Iterable[str]) -> Mixture:
        """One set of edits always has one order, so that it makes one config."""
        wanted = set(edits)
        return tuple(id for id in self.open if id in wanted)

    def memorised(self, id: str, case: str) -> bool:
        """Whether a trial would judge this edit on a case it was written from. Live ones are past judging."""
        return id in self.entries and case in self.entries[id].written_from and id not in self.live

    def sizes(self, edits: Sequence[str]) -> Floats:
        return np.array([self.entry(id).size for id in edits], np.float32)

    def levels(self, edits: Sequence[str]) -> Levels:
        found: dict[str, dict[int, float]] = {}
        for column, entry in enumerate(map(self.entry, edits)):
            if entry.value is not None:
                found.setdefault(entry.factor, {})[column] = entry.value
        return {name: (np.array([*at]), np.array([*at.values()])) for name, at in found.items()}
