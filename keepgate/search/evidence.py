"""The trials seen so far, and the latest of them laid out for a regression."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepgate.search.records import Mixture, Trial

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]

# These bounds keep the time of a refit flat, however long the run.
MEMORY = 5000
"""Observations that a refit uses."""
MOST_EDITS = 320
MOST_A_CASE = 64


class Observation(NamedTuple):
    serial: int
    edits: Ints
    case: int
    score: float
    cost: float
    lapse: float


@dataclass(frozen=True)
class Table:
    """One row a trial. A case's rows are together, and so are cases with equally many rows."""

    edits: list[str]
    on: Floats
    """One column an edit: 1 where it was on."""
    serial: Ints
    score: Floats
    cost: Floats
    lapse: Floats
    """Like `cost`, NaN where it was not measured."""
    cases: Ints
    counts: Ints
    """How many rows each of `cases` has."""

    @cached_property
    def runs(self) -> list[tuple[slice, slice, int]]:
        """For each number of rows that some cases have: their rows, the cases, and that number."""
        edges = np.flatnonzero(np.diff(self.counts, prepend=0, append=0)).tolist()
        starts = [0, *np.cumsum(self.counts).tolist()]
        return [(slice(starts[a], starts[b]), slice(a, b), int(self.counts[a])) for a, b in pairwise(edges)]

    def by_case(self, rows: Floats) -> Floats:
        """Sums. Several times faster than `np.add.reduceat` on wide rows."""
        blocks = (
            rows[at].reshape(len(self.cases[cases]), size, *rows.shape[1:]) for at, cases, size in self.runs
        )
        return np.concatenate([block.sum(axis=1) for block in blocks])

    def by_row(self, cases: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(cases, self.counts, axis=0)


def _measure(value: float | None) -> float:
    return value if value is not None and 0 <= value < math.inf else math.nan


class Evidence:
    def __init__(self, cases: Sequence[str]) -> None:
        self.cases = list(dict.fromkeys(cases))
        self.number = {case: n for n, case in enumerate(self.cases)}
        self.count = 0
        self.trials: Counter[str] = Counter()
        self.worst: dict[int, float] = {}
        """The lowest score of each case that has one."""
        self.varies = False
        """Whether any case has had two different scores."""
        self._rows: deque[Observation] = deque(maxlen=MEMORY)
        self._edit_number: dict[str, int] = {}
        self._latest: dict[str, int] = {}
        self._taken: dict[int, set[int]] = {}

    def taken(self, mixture: Mixture) -> set[int]:
        """The cases that this mixture was run on or is planned for."""
        return self._taken.setdefault(hash(frozenset(mixture)), set())

    def add(self, trial: Trial, score: float | None, cost: float | None, lapse: float | None) -> None:
        case = self.number.get(trial.case)
        if case is None:
            return
        self.taken(trial.mixture).add(case)
        if score is None or not 0 <= score <= 1:
            return
        worst = self.worst.get(case, score)
        self.varies |= worst != score
        self.worst[case] = min(worst, score)
        edits = self._numbers(trial.mixture)
        self._latest.update(dict.fromkeys(trial.mixture, self.count))
        self._rows.append(Observation(self.count, edits, case, score, _measure(cost), _measure(lapse)))
        self.trials.update(trial.mixture)
        self.count += 1

    def table(self, first: Sequence[str]) -> Table:
        """The latest trials, with a column for each edit of `first` and then for the others in them."""
        recent = sorted(self._latest, key=self._latest.__getitem__, reverse=True)
        most = max(MOST_EDITS, 2 * len(first))
        forgotten = max(self._latest[recent[most]] if len(recent) > most else -1, self.count - MEMORY - 1)
        forgotten = min(forgotten, self.count - 2)
        edits = list(dict.fromkeys([*first, *(id for id in recent if self._latest[id] > forgotten)]))
        by_case: dict[int, list[Observation]] = {}
        for row in islice(reversed(self._rows), self.count - 1 - forgotten):
            by_case.setdefault(row.case, []).append(row)
        groups = sorted((rows[:MOST_A_CASE] for rows in by_case.values()), key=len)
        serial, mixtures, _, score, cost, lapse = zip(*chain.from_iterable(groups), strict=True)
        numbers = self._numbers(edits)
        column = np.zeros(len(self._edit_number), int)
        column[numbers] = np.arange(len(edits))
        on = np.zeros((len(serial), len(edits)), np.float32)
        on[np.repeat(np.arange(len(on)), list(map(len, mixtures))), column[np.concatenate(mixtures)]] = 1
        cases, counts = [rows[0].case for rows in groups], list(map(len, groups))
        return Table(edits, on, *map(np.array, (serial, score, cost, lapse, cases, counts)))

    def _numbers(self, edits: Sequence[str]) -> Ints:
        return np.array([self._edit_number.setdefault(id, len(self._edit_number)) for id in edits], np.intp)
