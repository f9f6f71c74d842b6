"""What the runs came to, as means with standard errors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

OURS = "keepgate"


@dataclass(frozen=True)
class End:
    """One run's final config, on cases that the run never saw."""

    accuracy: float
    gain: float
    """Both in points."""
    cost: float
    """A case's tokens on the real model. In a world, its cost as a share of the first config's."""
    calls: int


@dataclass(frozen=True)
class Mean:
    value: float
    error: float

    @classmethod
    def of(cls, values: Iterable[float]) -> Mean:
        found = list(values)
        return cls(fmean(found), stdev(found) / math.sqrt(len(found)) if len(found) > 1 else math.nan)

    def __format__(self, form: str) -> str:
        return f"{self.value:{form}} ± {self.error:{form.lstrip('+')}}"


@dataclass(frozen=True)
class Row:
    """One method at one budget, over the seeds."""

    task: str
    method: str
    size: int | None
    budget: int
    ends: Sequence[End]

    @property
    def label(self) -> str:
        return f"{self.method}, {self.size} cases" if self.size else self.method

    @property
    def worse(self) -> str:
        return f"{sum(end.gain < 0 for end in self.ends)} of {len(self.ends)}"

    def mean(self, field: str) -> Mean:
        return Mean.of(getattr(end, field) for end in self.ends)


def best_sizes(rows: Iterable[Row]) -> list[Row]:
    """Chosen with hindsight, for each task and budget, which flatters the rivals."""
    groups: dict[tuple[str, int, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row.task, row.budget, row.method), []).append(row)
    return [max(group, key=lambda row: row.mean("gain").value) for group in groups.values()]


def ratio(ours: Row, theirs: Row) -> Mean | None:
    """Of mean gains, with the delta method's error over paired seeds. None if theirs is no gain."""
    base = theirs.mean("gain").value
    if base <= 0:
        return None
    times = ours.mean("gain").value / base
    rest = Mean.of(a.gain - times * b.gain for a, b in zip(ours.ends, theirs.ends, strict=True))
    return Mean(times, rest.error / base)


def markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *lines))
