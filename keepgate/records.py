"""The records that every layer shares."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Config = dict[str, Any]
"""`agent.yaml` as plain JSON values."""

Ask = Callable[[Sequence[Mapping[str, str]]], Awaitable[str]]
"""Sends chat messages (`role`, `content`) to the project's model. Metered and retried by the caller."""


@dataclass(frozen=True, slots=True)
class Case:
    key: str
    """Hash of the normalised input: the case's identity, and what decides its split."""
    input: str
    target: str | tuple[str, ...]
    """The right answer, or several that are each right."""
    split: Literal["search", "sealed"]
    id: str | None = None
    domain: str | None = None
    must_pass: bool = False
    relevant: tuple[str, ...] | None = None
    """The documents that retrieval ought to find."""
    context: str | None = None
    """The ground truth that an answer has to rest on."""

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else self.target


@dataclass(frozen=True, slots=True)
class Reply:
    """What a target answered. None means not reported."""

    output: str
    cost: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    retrieved: tuple[str, ...] | None = None
    refused: bool | None = None
    messages: tuple[dict[str, Any], ...] = ()
    """The conversation in OpenAI's chat form, tool calls included."""
    seconds: float | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Outcome:
    """One config on one case. None means not measured."""

    status: Literal["ok", "crashed", "outage", "unscored"]
    """`crashed` is the agent's fault, `outage` the provider's, `unscored` the scorer's or judge's."""
    score: float | None = None
    """From 0 to 1 when the status is `ok`."""
    output: str = ""
    error: str | None = None
    cost: float | None = None
    tokens: float | None = None
    seconds: float | None = None
    """None for a result that was timed at another moment than the one it is compared with."""
    refused: float | None = None
    hallucinated: float | None = None
    precision: float | None = None
    tool_calls: float | None = None
