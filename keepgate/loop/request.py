"""What a run is asked to do, and what came of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Request:
    purpose: str = "run"
    """Runs with one purpose share a pool of edits, and resume each other."""
    max_calls: int | None = None
    max_usd: float | None = None
    max_minutes: float | None = None
    candidate: dict[str, Any] | None = None
    """One candidate to judge, in place of a search."""
    dry_run: bool = False
    manual: bool = False
    """Wait for a person, even where the project releases by itself."""
    proposers: list[str] | None = None
    cases: list[str] | None = None
    bounds: dict[str, list[float]] | None = None
    """Only these parameters may change, and only so far. It narrows the policy, and never widens it."""
    calls_per_minute: float | None = None


@dataclass(frozen=True)
class Result:
    verdict: str
    """`released`, `pending`, `rejected`, `inconclusive`, `denied`, `error`, or `nothing` to look at."""
    reason: str
    version: str
    """The version that is live now."""
    calls: int = 0
    usd: float | None = None
    seconds: float = 0.0
    dry_run: bool = False
    decision: int | None = None
    """The number that `keepgate show --decision` takes."""
    diff: str = ""
    evidence: dict[str, Any] | None = None
    """The gate's judgement: gain, guards, metrics, and the cases fixed and broken."""
    edits: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Progress:
    stage: str
    round: int
    cases: int
    calls: int
    usd: float | None
    news: str | None = None
    """A decision that was just made."""


OnProgress = Callable[[Progress], None]
