"""What goes into the gate and what comes out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from keepgate.records import Case, Outcome

Verdict = Literal["released", "rejected", "inconclusive", "error"]
Status = Literal["ok", "objects", "undecided", "too early", "not measured"]
"""`undecided`: there are signs of harm. `too early`: there are none, but they could have been missed."""


@dataclass(frozen=True, slots=True)
class Row:
    case: Case
    candidate: Outcome
    released: Outcome
    anchor: Outcome | None = None
    """None when the released version is the anchor."""


@dataclass(frozen=True, slots=True)
class Interval:
    """Each end is a one-sided bound at the look's level."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Guard:
    name: str
    status: Status
    baseline: float | None = None
    candidate: float | None = None
    limit: float | None = None
    """The worst value that the candidate may have, in the same unit."""
    note: str = ""
    against: str = "released"
    """Whose value `baseline` is: `released` or `anchor`."""


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    reason: str
    level: float
    cases: int
    """Sealed cases used, failed calls included."""
    gain: Interval | None
    fixed: tuple[str, ...]
    broken: tuple[str, ...]
    guards: tuple[Guard, ...]
    metrics: dict[str, dict[str, float | None]]
    failed: dict[str, dict[str, int]]
    more_cases: int | None
    cost_rise: Interval | None = None
    """The relative rise in cost, or in tokens where there is no price."""
