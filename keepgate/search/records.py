"""What the search is told, and what it answers. Edits and cases are known only by id."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from keepgate.gate import Rules

Mixture = tuple[str, ...]
Fits = Callable[[Mixture], bool]
"""The firewall's word on a mixture. It is asked about edits on top of the live version."""


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    factor: str
    """Edits with one factor exclude each other."""
    size: int = 0
    """Characters added, negative if removed."""
    value: float | None = None
    """A parameter's level."""
    written_from: frozenset[str] = frozenset()
    """The cases that its proposer saw. It may have memorised them."""


@dataclass(frozen=True, slots=True)
class Trial:
    mixture: Mixture
    """Every edit that is on, live ones included."""
    case: str


@dataclass(frozen=True, slots=True)
class Terms:
    """The look that awaits the search's result."""

    sealed: int
    level: float
    rules: Rules
    calls_a_case: float = 2


@dataclass(frozen=True, slots=True)
class Estimate:
    """What one edit adds to the best mixture, as fractions."""

    id: str
    gain: float
    spread: float
    cost_rise: float | None
    trials: int
    reason: str


@dataclass(frozen=True, slots=True)
class Standing:
    """The best mixture so far against the live version, as fractions."""

    best: Mixture = ()
    """The edits to put on top of the live version."""
    gain: float = 0.0
    spread: float = 0.0
    cost_rise: float = 0.0
    disagreement: float = 0.0
    dropped: tuple[Estimate, ...] = ()
