"""The trials seen so far, and the latest of them laid out for a regression."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from keepgate.search.records import Entry, Mixture, Trial
from keepgate.search.regression import Design, Floats, Ints

MEMORY = 6000
"""Observations that a refit uses. The bound keeps its time flat however long the run."""


@dataclass(frozen=True, slots=True)
class Table:
    edits: list[str]
    on: Floats
    """One row a trial, one column an edit."""
    cases: Ints
    score: Floats
    cost: Floats
    """NaN where it was not measured."""

    def design(self, x: Floats, rows: Ints) -> tuple[Design, Ints]:
        """The given rows of `x`, and the cases that they cover."""
        cases, starts, case = np.unique(self.cases[rows], return_index=True, return_inverse=True)
        return Design(x[rows].astype(np.float32), case, starts), cases


class Evidence:
    def __init__(self, cases: Sequence[str]) -> None:
        self.cases = list(dict.fromkeys(cases))
        self.number = {case: n for n, case in enumerate(self.cases)}
        self.trials: Counter[str] = Counter()
        self.count = 0
        self.rows: deque[tuple[Mixture, int, float, float]] = deque(maxlen=MEMORY)
        self.latest: dict[int, float] = {}
        self.varies = False
        """Whether any case has had two different scores."""
        self._taken: dict[frozenset[str], set[int]] = {}

    def taken(self, mixture: Mixture) -> set[int]:
        """The cases that this mixture was run on or is planned for."""
        return self._taken.setdefault(frozenset(mixture), set())

    def add(
        self, trial: Trial, score: float | None, cost: float | None, entries: Mapping[str, Entry]
    ) -> None:
        case = self.number.get(trial.case)
        if case is None:
            return
        self.taken(trial.mixture).add(case)
        memorised = any(trial.case in entries[e].written_from for e in trial.mixture if e in entries)
        if score is None or not np.isfinite(score) or memorised:
            return
        self.varies |= self.latest.get(case, score) != score
        self.latest[case] = score
        self.rows.append((trial.mixture, case, score, np.nan if cost is None else cost))
        self.trials.update(trial.mixture)
        self.count += 1

    def table(self, also: Sequence[str]) -> Table:
        """The remembered trials by case, with a column for each edit in them or in `also`."""
        rows = sorted(self.rows, key=lambda row: row[1])
        mixtures: dict[Mixture, int] = {}
        which = [mixtures.setdefault(row[0], len(mixtures)) for row in rows]
        column = {edit: n for n, edit in enumerate(also)}
        columns = [column.setdefault(edit, len(column)) for mixture in mixtures for edit in mixture]
        on = np.zeros((len(mixtures), len(column)), np.float32)
        on[np.repeat(np.arange(len(mixtures)), [len(m) for m in mixtures]), columns] = 1
        cases, score, cost = (np.array([row[n] for row in rows]) for n in (1, 2, 3))
        return Table(list(column), on[which], cases, score, cost)
