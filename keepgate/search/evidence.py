"""The trials seen so far, and the latest of them laid out for a regression."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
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
    mixture: Mixture
    case: int
    score: float
    cost: float
    lapse: float


@dataclass(frozen=True, slots=True)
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

    def by_case(self, rows: Floats) -> Floats:
        return np.add.reduceat(rows, np.cumsum(self.counts) - self.counts)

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
        self._rows.append(
            Observation(self.count, trial.mixture, case, score, _measure(cost), _measure(lapse))
        )
        self.trials.update(trial.mixture)
        self.count += 1

    def table(self, first: Sequence[str]) -> Table:
        """The latest trials, with a column for each edit of `first` and then for the others in them."""
        column = {edit: n for n, edit in enumerate(first)}
        by_case: dict[int, list[tuple[Observation, list[int]]]] = {}
        most = max(MOST_EDITS, 2 * len(first))
        for row in reversed(self._rows):
            if len(column) > most:
                break
            rows = by_case.setdefault(row.case, [])
            if len(rows) < MOST_A_CASE:
                rows.append((row, [column.setdefault(edit, len(column)) for edit in row.mixture]))
        cases = sorted(by_case, key=lambda case: len(by_case[case]))
        kept, columns = zip(*(pair for case in cases for pair in by_case[case]), strict=True)
        on = np.zeros((len(kept), len(column)), np.float32)
        on[np.repeat(np.arange(len(kept)), [len(c) for c in columns]), [n for c in columns for n in c]] = 1
        serial, _, _, score, cost, lapse = zip(*kept, strict=True)
        counts = np.array([len(by_case[case]) for case in cases])
        return Table(list(column), on, *map(np.array, (serial, score, cost, lapse, cases)), counts)
