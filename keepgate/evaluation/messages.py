"""What the graph and its worker say to each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keepgate.project.settings import Budget, Settings
from keepgate.records import Case, Config

LEAST_STALL = 30.0
"""Seconds. A worker whose event loop stands still for longer, and for twice `timeout`, ends itself."""


@dataclass(frozen=True)
class Setup:
    root: Path
    run: str
    settings: Settings
    fingerprint: str
    budget: Budget
    usd_is_default: bool
    """The cap on dollars is keepgate's own, so a target without prices is no error."""
    released: Config
    room: dict[str, Any]
    seed: int
    seconds_so_far: float = 0.0


@dataclass(frozen=True)
class Spend:
    calls: int = 0
    usd: float | None = None
    seconds: float = 0.0
    cases: int = 0
    left: int = 0
    """About how many more calls the tightest cap allows."""
    slow: bool | None = None
    """Whether the target is worth overlapping other work with. None before its first answer."""
    calls_a_case: int = 1
    """With judges and repeats. It can rise once a scorer has been seen at work."""


@dataclass(frozen=True)
class Question:
    """One invocation of a proposer."""

    key: str
    proposer: str
    config: Config
    kept: list[str]
    failures: dict[str, dict[str, Any]]
    """By the case's key."""
    denials: list[dict[str, str]]


@dataclass(frozen=True)
class Answer:
    key: str
    proposer: str
    kept: list[str]
    shown: list[str]
    candidates: list[dict[str, Any]] = field(default_factory=list)
    problem: str | None = None
    crashed: bool = False


@dataclass(frozen=True)
class Comparison:
    """One look. `sides` holds the candidate, the released config and, if it differs, the anchor."""

    sides: dict[str, Config]
    cases: list[Case]
    level: float
    fitted_to_budget: bool = False
    """The cases are as many as the budget was thought to pay for, so its end is the look's planned end."""
