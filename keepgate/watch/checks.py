"""Is the release worse than its baseline on score, refusals, errors, cost or latency? Pure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from keepgate.gate.rules import Rules, cost_allowance, latency_allowance
from keepgate.watch.sequential import Arms, Difference
from keepgate.wording import measure_text

Status = Literal["worse", "no worse", "undecided", "not measured"]

LEVELS = {"score": 0.03, "refusal_rate": 0.005, "error_rate": 0.005, "cost": 0.005, "latency": 0.005}
"""The chance of a false revert, 5% in all. Score gets most, since its falls take longest to see."""
CAP = 8
"""A cost or a latency counts as at most this many times the upper quartile."""
_UNIT = 4


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    status: Status
    baseline: float | None = None
    release: float | None = None
    limit: float | None = None
    """The worst value that the release may have."""

    @property
    def note(self) -> str:
        now, before, limit = (measure_text(self.name, v) for v in (self.release, self.baseline, self.limit))
        return f"{self.name.replace('_', ' ')} is {now} against {before} (the limit is {limit})"


@dataclass(frozen=True, slots=True)
class Accepted:
    """What the gate saw, and released all the same."""

    gain: float | None = None
    """At its lower bound. None where the evidence is not known."""
    refusal_rise: float = 0.0
    cost_ratio: float = 1.0
    latency_ratio: float = 1.0


@dataclass(frozen=True)
class Sample:
    """Runs as columns. NaN is not measured."""

    released: np.ndarray
    strata: np.ndarray
    conversations: np.ndarray
    values: Mapping[str, np.ndarray]
    """`score`, `refused`, `failed`, `cost`, `tokens` and `seconds`."""


class _Measure:
    def __init__(self, sample: Sample, field: str) -> None:
        values = sample.values[field]
        known = np.isfinite(values)
        self.values, self.released = values[known], sample.released[known]
        both = self.released.any() and not self.released.all()
        arms = Arms(self.released, sample.strata[known], sample.conversations[known]) if both else None
        self.arms = arms if arms and arms.overlap else None


def judge(sample: Sample, rules: Rules, accepted: Accepted) -> tuple[Check, ...]:
    lost = max(-(accepted.gain or 0), 0)
    score, loss = _rate("score", _Measure(sample, "score"), -1, lost, rules.margin)
    refused = _Measure(sample, "refused")
    refusals, _ = _rate("refusal_rate", refused, 1, accepted.refusal_rise, rules.refusal_rise)
    errors, _ = _rate("error_rate", _Measure(sample, "failed"), 1, 0, rules.margin)
    # A gain pays for cost and latency as it does at the gate, for as long as production may bear it out.
    gain = 0.0 if loss is None else min(-loss.low - lost, 1 if accepted.gain is None else accepted.gain)
    dearer = max(1 + cost_allowance(gain, rules), accepted.cost_ratio * (1 + rules.cost_rise))
    slower = max(1 + latency_allowance(gain, rules), accepted.latency_ratio * (1 + rules.latency_rise))
    cost = _amount("cost", _Measure(sample, "cost"), LEVELS["cost"], dearer, 0)
    if cost.status == "not measured":
        tokens = _amount("tokens", _Measure(sample, "tokens"), LEVELS["cost"], dearer, 0)
        cost = cost if tokens.status == "not measured" else tokens
    latency = _amount("latency", _Measure(sample, "seconds"), LEVELS["latency"], slower, rules.latency_floor)
    return score, refusals, errors, cost, latency


def may_be_paid_for(check: Check, rules: Rules, accepted: Accepted) -> bool:
    """Whether the gain at the gate could pay for this rise, where production has no scores to say."""
    if check.name not in ("cost", "tokens", "latency") or check.release is None or check.baseline is None:
        return False
    allowance = latency_allowance if check.name == "latency" else cost_allowance
    return accepted.gain is None or check.release <= check.baseline * (1 + allowance(accepted.gain, rules))


def _rate(
    name: str, measure: _Measure, harm: int, accepted: float, tolerance: float
) -> tuple[Check, Difference | None]:
    """`harm` is 1 where a rise is bad and -1 where a fall is. The difference is the harm not accepted."""
    if measure.arms is None:
        return Check(name, "not measured"), None
    excess = measure.arms.difference(harm * measure.values - accepted * measure.released, LEVELS[name])
    room = max(tolerance - accepted, 0)
    status = _status(worse=excess.low > 0 and excess.estimate > room, no_worse=excess.high < room)
    baseline, release = measure.arms.means(measure.values)
    return Check(name, status, baseline, release, baseline + harm * (accepted + room)), excess


def _amount(name: str, measure: _Measure, level: float, ratio: float, floor: float) -> Check:
    """The release's values are shrunk by what is allowed, and must then be no larger."""
    if measure.arms is None:
        return Check(name, "not measured")
    values = measure.values
    shrunk = np.where(measure.released, np.maximum(np.minimum(values / ratio, values - floor), 0), values)
    scale = _usual(shrunk)
    excess = measure.arms.difference(np.minimum(shrunk, CAP * scale) / (_UNIT * scale), level)
    # The means are capped too, or one freak run could hide a rise.
    usual = np.where(measure.released, _usual(values[measure.released]), _usual(values[~measure.released]))
    baseline, release = measure.arms.means(np.minimum(values, CAP * usual))
    limit = max(baseline * ratio, baseline + floor)
    worse = excess.low > 0 and release > limit
    no_worse = excess.high < 0 or not shrunk[measure.released].any()
    return Check(name, _status(worse=worse, no_worse=no_worse), baseline, release, limit)


def _usual(values: np.ndarray) -> float:
    positive = values[values > 0]
    return float(np.quantile(positive, 0.75)) if len(positive) else 1.0


def _status(*, worse: bool, no_worse: bool) -> Status:
    return "worse" if worse else "no worse" if no_worse else "undecided"
