"""What people set about the gate, and the error budget that looks share."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass

from keepgate.errors import SetupError

DRY_RUN_LEVEL = 0.05
POINT = 0.01
_UNBOUNDED = ("cost_rise", "latency_rise", "rise_per_point", "latency_floor")


@dataclass(frozen=True)
class Rules:
    """`gate:` in keepgate.yaml. Everything is a fraction, except `latency_floor`."""

    margin: float = 0.02
    """The loss of quality that still counts as no worse."""
    saving: float = 0.05
    """The fall in cost or latency that has to be shown for "clearly cheaper or faster"."""
    cost_rise: float = 0.10
    latency_rise: float = 0.25
    rise_per_point: float = 0.05
    """Added to both allowances for each point of gain at the gain's lower bound."""
    latency_floor: float = 0.05
    """Seconds. A smaller difference never counts."""
    refusal_rise: float = 0.02
    hallucination_rise: float = 0.02
    precision_fall: float = 0.02
    domain_fall: float = 0.05
    rare_share: float = 0.05
    """An early release waits until a slow tail or a domain of this share of cases would have shown."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            top = math.inf if name in _UNBOUNDED else 1
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < top:
                wanted = "a number of 0 or more" if name in _UNBOUNDED else "at least 0 and below 1"
                raise SetupError(f"gate.{name} is {value!r}. Make it {wanted} (0.02 means 2%).")


def cost_allowance(gain: float, rules: Rules) -> float:
    """The rise in cost that a proven gain pays for."""
    return rules.cost_rise + rules.rise_per_point * max(gain, 0) / POINT


def latency_allowance(gain: float, rules: Rules) -> float:
    return rules.latency_rise + rules.rise_per_point * max(gain, 0) / POINT


def gain_to_pay(cost_rise: float, rules: Rules) -> float:
    """The proven gain that pays for a rise in cost."""
    unpaid = cost_rise - rules.cost_rise
    if unpaid <= 0:
        return 0.0
    return unpaid / rules.rise_per_point * POINT if rules.rise_per_point else math.inf


def level_of(look: int) -> float:
    """The chance of releasing noise that look number `look` may take. All looks together take 5%."""
    if look < 1:
        raise ValueError(f"Looks are counted from 1, not {look}.")
    return 0.03 if look == 1 else 0.02 / (look * (look - 1))


def fewest_cases(level: float) -> int:
    """With fewer cases than this, even fixing every one could be luck."""
    return math.ceil(-math.log2(level))


def fewest_ties(level: float, margin: float) -> float:
    """How many identical answers show that the loss is within the margin."""
    return math.ceil(math.log(level) / math.log1p(-margin)) if margin else math.inf
