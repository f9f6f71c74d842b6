"""When the tuner may act, and how far it may move a parameter. Days are calendar days in UTC."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Any

from keepgate.config.changes import PARAMETER
from keepgate.firewall import Policy
from keepgate.records import Config

if TYPE_CHECKING:
    from keepgate.tuner.settings import TuneSettings


def day_of(moment: str | datetime) -> date:
    """Counting whole days keeps a scheduled job that starts a second early from waiting another week."""
    return (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(UTC).date()


def warming_up(moments: Iterable[str], today: date, settings: TuneSettings) -> str | None:
    """What is still lacking, given the times of production's runs. It reads no more of them than it must."""
    runs = days = 0
    moments = iter(moments)
    while runs < settings.warmup_runs or days < settings.warmup_days:
        if (moment := next(moments, None)) is None:
            return (
                f"There are {runs:,} runs from production over {days} days, and tuning starts at"
                f" {settings.warmup_runs:,} runs and {settings.warmup_days} days."
            )
        runs, days = runs + 1, max(days, (today - day_of(moment)).days)
    return None


def next_day(last: date, settings: TuneSettings) -> date:
    return last + timedelta(settings.period_days)


def values_of(config: Config) -> dict[str, Any]:
    params = config.get("params")
    return dict(params) if isinstance(params, dict) else {}


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def tunable(policy: Policy, config: Config) -> dict[str, tuple[tuple[float, float], float | None]]:
    """The bounds and `max_move` of each number in `params` that the policy bounds."""
    return {
        name: (rule.bounds, rule.max_move)
        for name, value in values_of(config).items()
        if is_number(value)
        and not policy.forbids(PARAMETER, name)
        and (rule := policy.rule_for(PARAMETER, name))
        and rule.bounds
    }


def reach(policy: Policy, config: Config, moved: Mapping[str, float]) -> dict[str, list[float]]:
    """The range left to each parameter that can still move, after it has `moved` so far in this period."""
    ranges = {}
    for name, ((low, high), max_move) in tunable(policy, config).items():
        value = config["params"][name]
        if max_move is not None:
            left = max(_tidy(max_move - moved.get(name, 0), max_move), 0)
            low, high = max(low, _tidy(value - left, max_move)), min(high, _tidy(value + left, max_move))
        if isinstance(value, int):
            low, high = math.ceil(low), math.floor(high)
        if low <= high and not (math.isclose(low, value) and math.isclose(high, value)):
            ranges[name] = [low, high]
    return ranges


def _tidy(value: float, scale: float) -> float:
    """0.8 - 0.1 has to reach agent.yaml as 0.7."""
    return round(value, 10 - math.floor(math.log10(scale)))
