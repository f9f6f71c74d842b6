"""Changes to a sequence: the lines of a prompt, the exemplars, or the tips.

A splice finds its place by content and not by position, so it outlives a release or a person's edit.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

from keepgate.config.changes import LISTS, Address
from keepgate.config.values import canonical, unix_ends

Mark = tuple[str, int]
"""An item's key, and which of the items with that key it is."""


@dataclass(frozen=True)
class Splice:
    """Removes one item, adds some, or both: in the removed item's place, or elsewhere for a move."""

    address: Address
    removes: Mark | None = None
    adds: tuple[str, ...] = ()
    """Lines, or one list item as JSON. Only one of the lines is not blank."""
    place: Literal["same", "start", "between", "end"] = "same"
    after: Mark | None = None
    before: Mark | None = None
    copies: int = 0
    """How many items like the removed one, or else the added one, there are. More added means it is done."""
    run: str = ""
    rank: int = 0
    """Items that were added together stay together and in order, however a mixture is sorted."""

    @cached_property
    def key(self) -> str:
        """The key of the added item."""
        if self.address[0] in LISTS:
            return canonical(json.loads(self.adds[0]))
        return next((line for line in self.adds if line.strip()), self.adds[0])


@dataclass(frozen=True, slots=True)
class Items:
    """A prompt or list, indexed by content."""

    values: Sequence[Any]
    keys: Sequence[str]
    positions: dict[str, list[int]]

    def mark(self, position: int) -> Mark:
        key = self.keys[position]
        return key, self.positions[key].index(position)

    def count(self, key: str) -> int:
        return len(self.positions.get(key, ()))

    def find(self, mark: Mark | None) -> int | None:
        return self.positions[mark[0]][mark[1]] if mark and mark[1] < self.count(mark[0]) else None


Slot = tuple[int, Splice | None, int]
"""Where an item of the result came from: a position in the base, the splice if one added it, and which of
its lines it is. An added item stands after that position."""


def items_of(address: Address, value: Any) -> Items | None:
    """None if the value has not the type that belongs at this address."""
    if address[0] in LISTS:
        return (
            _indexed(value or [], list(map(canonical, value or [])))
            if isinstance(value, list | None)
            else None
        )
    return _lines(value or "") if isinstance(value, str | None) else None


@lru_cache(maxsize=32)
def _lines(text: str) -> Items:
    lines = unix_ends(text).removesuffix("\n").split("\n") if text else []
    return _indexed(lines, lines)


def _indexed(values: Sequence[Any], keys: Sequence[str]) -> Items:
    positions: dict[str, list[int]] = {}
    for position, key in enumerate(keys):
        positions.setdefault(key, []).append(position)
    return Items(values, keys, positions)


def lay_out(base: Items, splices: Sequence[Splice]) -> list[Slot]:
    """The result's items in order. Splices that are already done, or have lost their place, are left out."""
    removed: set[int] = set()
    runs: dict[str, int] = {}
    ordered: list[tuple[int, int, int, int, Splice | None]] = []
    for number, splice in enumerate(splices):
        source, position = base.find(splice.removes), _position(base, splice)
        if position is None or source in removed:
            continue
        if source is not None:
            removed.add(source)
        run = -1 if splice.place == "same" else runs.setdefault(splice.run, len(runs))
        ordered.append((position, run, splice.rank, number, splice))
    ordered += [(position, -1, 0, -1, None) for position in range(len(base.keys)) if position not in removed]
    ordered.sort()
    return [
        (position, splice, line)
        for position, _, _, _, splice in ordered
        for line in range(len(splice.adds) if splice else 1)
    ]


def _position(base: Items, splice: Splice) -> int | None:
    if splice.removes:
        if base.count(splice.removes[0]) != splice.copies:
            return None
    elif base.count(splice.key) > splice.copies:
        return None
    if splice.place == "same":
        return base.find(splice.removes)
    if splice.place != "between":
        return -1 if splice.place == "start" else len(base.keys)
    if (position := base.find(splice.after)) is not None:
        return position
    if (position := base.find(splice.before)) is not None:
        return position - 1
    # A line out of its context may mean something else. An exemplar or a tip stands alone.
    return len(base.keys) if splice.address[0] in LISTS else None


def spliced(address: Address, value: Any, splices: Sequence[Splice]) -> Any:
    """The prompt or list after the splices. A prompt keeps its own final line end, or lack of one."""
    base = items_of(address, value)
    if base is None:
        return value
    slots = lay_out(base, splices)
    if len(slots) == len(base.keys) and not any(splice for _, splice, _ in slots):
        return value
    if address[0] in LISTS:
        return [json.loads(splice.adds[0]) if splice else base.values[at] for at, splice, _ in slots]
    lines = [splice.adds[line] if splice else base.values[at] for at, splice, line in slots]
    ends = lines and (not lines[-1] or (value or "").endswith(("\n", "\r")))
    return "\n".join(lines) + ("\n" if ends else "")
