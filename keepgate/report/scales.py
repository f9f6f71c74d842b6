"""Estimates with intervals, and the axes that they are drawn on."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_Z95 = 1.96
_MOST_TICKS = 5


@dataclass(frozen=True)
class Span:
    estimate: float
    low: float | None = None
    high: float | None = None

    @property
    def sign(self) -> str:
        """`up` or `down` only where the whole interval is on that side of zero."""
        if self.low is None or self.high is None or self.low <= 0 <= self.high:
            return "unclear"
        return "up" if self.low > 0 else "down"


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def over(cls, values: Sequence[float]) -> Axis:
        low, high = min(values), max(values)
        margin = (high - low if not math.isclose(low, high) else abs(low) or 1) / 20
        return cls(low - margin, high + margin)

    @property
    def ticks(self) -> list[float]:
        """Two to five round values."""
        least = (self.high - self.low) / _MOST_TICKS
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * n for n in (1, 2, 5, 10, 20) if unit * n > least)
        return [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def at(self, value: float) -> str:
        """As a percentage, so that a plot fills any width while its marks and text keep their size."""
        return f"{100 * self.share(value):.1f}%"


def axis_about_zero(spans: Iterable[Span | None]) -> Axis:
    """At least a point on each side, so that a tiny effect is not drawn as a large one."""
    ends = (end for span in spans if span for end in (span.estimate, span.low, span.high))
    return Axis.over([-0.01, 0.01, *(end for end in ends if end is not None and math.isfinite(end))])


def believed(gain: float, spread: float) -> Span:
    """The search's estimate, with the middle 95% of its belief."""
    return Span(gain, max(gain - _Z95 * spread, -1.0), min(gain + _Z95 * spread, 1.0))


@dataclass(frozen=True)
class Measured:
    """What one look at the sealed cases found, against the version that was live then."""

    gain: Span
    cost: Span | None
    unit: str
    """`cost`, or `tokens` where there were no prices."""


def measured(details: Mapping[str, Any]) -> Measured | None:
    """From a decision's details. None if the gate compared nothing."""
    if not (evidence := details.get("evidence")) or not evidence["gain"]:
        return None
    spend = next((guard for guard in evidence["guards"] if guard["name"] in ("cost", "tokens")), None)
    cost = None
    if evidence.get("cost_rise"):
        cost = Span(**evidence["cost_rise"])
    elif spend and spend["baseline"] and spend["candidate"] is not None:
        cost = Span(spend["candidate"] / spend["baseline"] - 1)
    return Measured(Span(**evidence["gain"]), cost, spend["name"] if spend else "cost")
