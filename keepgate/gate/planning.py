"""What a look can be expected to show, by the normal approximation."""

from __future__ import annotations

import math
from statistics import NormalDist

from keepgate.gate.rules import Rules, fewest_cases, fewest_ties, gain_to_pay
from keepgate.gate.signs import spent_by

NORMAL = NormalDist()
NEVER = 10**9
STOPPING_PRICE = 0.05
"""What looking after every case adds to the last boundary, in standard errors."""


def prospect(
    gain: float,
    spread: float,
    disagreement: float,
    cost_rise: float | None,
    total: int,
    level: float,
    rules: Rules,
    cases: int | None = None,
) -> float:
    """The chance that a look at `total` cases passes within `cases`, if the gain is N(gain, spread).

    It counts quality and cost, and assumes that no other guard objects or waits.
    """
    cases = total if cases is None else min(cases, total)
    cost_rise = cost_rise or 0.0
    bar = -rules.margin if cost_rise < -rules.saving else gain_to_pay(cost_rise, rules)
    if cases < fewest_cases(level) or bar >= 1:
        return 0.0
    if bar < 0 and not (gain or spread or disagreement) and cases >= fewest_ties(level, rules.margin):
        return 1.0
    return _power(gain, spread, disagreement, bar, cases, level * spent_by(cases / total))


def _power(gain: float, spread: float, disagreement: float, bar: float, cases: int, level: float) -> float:
    """The chance that the gain's lower bound clears the bar."""
    disagreement = min(max(disagreement, abs(gain), 1e-9), 1.0)
    z = STOPPING_PRICE - NORMAL.inv_cdf(level)
    at_bar = max(disagreement, abs(bar)) - bar * bar
    # However small the variance, the lead has to be as long as a run of luck at this level.
    needed = max(z * math.sqrt(at_bar * cases) + 0.5, fewest_cases(level) - 0.5 if bar >= 0 else 0)
    noise = math.sqrt(max(disagreement - gain * gain, 1e-9) * cases + (spread * cases) ** 2)
    return NORMAL.cdf(((gain - bar) * cases - needed) / noise)


def cases_needed(gain: float, disagreement: float, level: float, power: float = 0.8, bar: float = 0) -> int:
    """Sealed cases that show a true gain to be above `bar`, with this chance. At most NEVER."""
    low, high = fewest_cases(level), NEVER
    while low < high:
        middle = (low + high) // 2
        if _power(gain, 0, disagreement, bar, middle, level) >= power:
            high = middle
        else:
            low = middle + 1
    return low


def detectable_gain(cases: int, disagreement: float, level: float, power: float = 0.8) -> float:
    """The least true gain that passes with this chance; 1 if there is none."""
    low, high = 0.0, 1.0
    for _ in range(20 if cases >= fewest_cases(level) else 0):
        middle = (low + high) / 2
        if _power(middle, 0, disagreement, 0, cases, level) >= power:
            high = middle
        else:
            low = middle
    return high


def hope(mean: float, variance: float, count: int, left: float, bar: float, level: float) -> float:
    """The chance that a look under way still clears the bar, going by its own cases alone."""
    total = count + left
    needed = -NORMAL.inv_cdf(level) * math.sqrt(variance * total)
    noise = math.sqrt(variance * max(left, 1) * total / count)
    return NORMAL.cdf(((mean - bar) * total - needed) / noise)
