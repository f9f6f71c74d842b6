"""Breaks the difference between two sequences into splices that each stand alone."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from keepgate.config.align import hunks
from keepgate.config.changes import LISTS, Address
from keepgate.config.splices import Items, Splice, lay_out
from keepgate.config.values import digest

_LOOKAHEAD = 8
_ALIKE = 0.5


def splices_between(
    address: Address, base: Items, kept: Sequence[Splice], current: Items, after: Items
) -> Iterator[tuple[Splice, Splice | None]]:
    """Splices on `base` for what differs from `current` to `after`, each with the kept splice it rewords."""
    return _Splitter(address, base, kept, current, after).split()


class _Splitter:
    def __init__(
        self, address: Address, base: Items, kept: Sequence[Splice], current: Items, after: Items
    ) -> None:
        self.address, self.base, self.current, self.after = address, base, current, after
        self.slots = lay_out(base, kept)
        self.is_list = address[0] in LISTS
        self.undoable = Counter(splice.removes[0] for splice in kept if splice.removes)
        self.added = Counter(splice.key for splice in kept if not splice.removes)
        self.hunks = hunks(current.keys, after.keys)
        self.moves = self.find_moves()

    def find_moves(self) -> dict[int, int]:
        """For each item of `after` that was only moved, its position in `current`."""
        sources: dict[str, list[int]] = {}
        for removed, _ in self.hunks:
            for i in removed:
                if self.current.keys[i].strip():
                    sources.setdefault(self.current.keys[i], []).append(i)
        keys = self.after.keys
        return {j: sources[keys[j]].pop() for _, added in self.hunks for j in added if sources.get(keys[j])}

    def split(self) -> Iterator[tuple[Splice, Splice | None]]:
        moved = set(self.moves.values())
        for removed, added in self.hunks:
            gone = [i for i in removed if i not in moved]
            pairs = self.pair(gone, [j for j in added if j not in self.moves])
            for i in gone:
                if i not in pairs:
                    yield from self.remove(i)
            previous, start = removed.start - 1, added.start
            for i, j in pairs.items():
                yield from self.insert(range(start, j), previous, last=False)
                yield from self.reword(i, j)
                previous, start = i, j + 1
            yield from self.insert(range(start, added.stop), previous, last=removed.stop == len(self.slots))

    def pair(self, removed: list[int], added: list[int]) -> dict[int, int]:
        """Which added item rewords which removed one, in order."""
        removed = [i for i in removed if self.current.keys[i].strip()]
        added = [j for j in added if self.after.keys[j].strip()]
        if len(removed) == len(added) == 1 and not self.is_list:
            return {removed[0]: added[0]}
        pairs, start = {}, 0
        for i in removed:
            near = range(start, min(start + _LOOKAHEAD, len(added)))
            scores = {k: _likeness(self.current.values[i], self.after.values[added[k]]) for k in near}
            best = max(scores, key=scores.__getitem__, default=None)
            if best is not None and scores[best] >= _ALIKE:
                pairs[i], start = added[best], best + 1
        return pairs

    def text(self, j: int) -> str:
        return json.dumps(self.after.values[j], ensure_ascii=False) if self.is_list else self.after.keys[j]

    def taking(self, position: int) -> Splice:
        mark = self.base.mark(position)
        return Splice(self.address, mark, copies=self.base.count(mark[0]))

    def remove(self, i: int) -> Iterator[tuple[Splice, Splice | None]]:
        position, kept, _ = self.slots[i]
        if kept is None:
            yield self.taking(position), None
        elif kept.removes and kept.removes[0] not in self.after.positions:
            yield Splice(self.address, kept.removes, copies=kept.copies), kept

    def reword(self, i: int, j: int) -> Iterator[tuple[Splice, Splice | None]]:
        position, kept, line = self.slots[i]
        key = self.after.keys[j]
        if self.undoable[key]:
            self.undoable[key] -= 1
            yield from self.remove(i)
        elif kept is None:
            yield replace(self.taking(position), adds=(self.text(j),)), None
        else:
            adds = (*kept.adds[:line], self.text(j), *kept.adds[line + 1 :])
            yield replace(kept, adds=adds, copies=kept.copies if kept.removes else self.base.count(key)), kept

    def insert(self, added: range, previous: int, last: bool) -> Iterator[tuple[Splice, Splice | None]]:
        position = self.slots[previous][0] if previous >= 0 else -1
        place = replace(self.place(position, last), run=digest([self.after.keys[j] for j in added]))
        for rank, block in enumerate(self.blocks(added)):
            splice = replace(place, adds=tuple(map(self.text, block)), rank=rank)
            source = next((self.slots[self.moves[j]] for j in block if j in self.moves), None)
            if source is not None:
                origin = source[1] or self.taking(source[0])
                yield replace(splice, removes=origin.removes, copies=origin.copies), source[1]
            elif self.undoable[splice.key]:
                self.undoable[splice.key] -= 1
            else:
                yield replace(splice, copies=self.base.count(splice.key) + self.added[splice.key]), None
                self.added[splice.key] += 1

    def place(self, position: int, last: bool) -> Splice:
        if last or position >= len(self.base.keys) - 1:
            return Splice(self.address, place="end")
        if position < 0:
            return Splice(self.address, place="start")
        after, before = self.base.mark(position), self.base.mark(position + 1)
        return Splice(self.address, place="between", after=after, before=before)

    def blocks(self, added: range) -> list[range]:
        """One item each. Blank lines go with a neighbour, as they are not worth a trial of their own."""
        ends = [j + 1 for j in added if self.after.keys[j].strip()][:-1]
        return list(map(range, [added.start, *ends], [*ends, added.stop])) if added else []


def _likeness(old: object, new: object) -> float:
    """The share of words in common. An exemplar is known by its input, and a tip by its text."""
    old_words, new_words = (set(re.findall(r"\w+", gist(item).casefold())) for item in (old, new))
    return 2 * len(old_words & new_words) / (len(old_words) + len(new_words) or 1)


def gist(item: object) -> str:
    return str(item.get("input", item.get("text", item)) if isinstance(item, dict) else item)
