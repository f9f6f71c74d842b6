"""A run of the agent that keepgate was told about."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

Source = Literal["production", "inspect", "search"]
Message = dict[str, Any]
"""In OpenAI's chat form."""


@dataclass(frozen=True, slots=True)
class ObservedRun:
    """None means not reported. All text has been scrubbed."""

    id: str
    """The run's own id, or one made from its content. Different runs may bring the same one."""
    at: str
    """ISO 8601 in UTC, with milliseconds. The time of intake if the run gave none."""
    key: str
    """The key of the input as it was before scrubbing, which ties the run to a case."""
    input: str
    output: str
    version: str | None = None
    domain: str | None = None
    score: float | None = None
    correction: str | None = None
    cost: float | None = None
    tokens: float | None = None
    seconds: float | None = None
    expected_seconds: float | None = None
    refused: bool | None = None
    error: str | None = None
    """What the run raised instead of answering."""
    conversation: str | None = None
    source: Source = "production"
    number: int = 0
    """Its place in the order of intake, from 1."""
    messages: tuple[Message, ...] = ()


@dataclass(frozen=True, slots=True)
class Intake:
    added: int = 0
    known: int = 0
    """Runs that were stored already."""
    updated: int = 0
    """Stored runs that got a score or a correction."""
    skipped: int = 0
    problems: tuple[str, ...] = ()
    """Where and why, for the first of those skipped."""
