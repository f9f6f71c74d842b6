"""Whether production has changed for good since the tuner last looked."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta

from keepgate.tuner.drift import PERIODS_KEPT, Reading, Traffic
from keepgate.tuner.settings import TuneSettings


@dataclass(frozen=True)
class Finding:
    readings: list[Reading]
    change: str | None = None
    """What shows a regime change, if anything does."""
    since: date | None = None
    """The first day that surely belongs to the present regime. Earlier ones are never a reference again."""


def look_for_change(
    traffic: Traffic, today: date, last: date | None, since: date | None, settings: TuneSettings
) -> Finding:
    """`last` is the day of the last look. Periods that have passed since without one are looked at too."""
    days, factor = settings.period_days, settings.drift_factor
    missed = min(max((today - last).days // days - 1, 0), PERIODS_KEPT) if last else 0
    for age in range(missed, -1, -1):
        end = today - timedelta(age * days)
        readings = traffic.readings(end, days, since)
        if above := [reading for reading in readings if reading.above(factor)]:
            signs = " ".join(map(_sign, above))
            return Finding(readings, f"A regime change by {end}. {signs}", end - timedelta(days - 1))
    return Finding(readings, None, since)


def _sign(reading: Reading) -> str:
    first, second = (drift / usual for drift, usual in zip(reading.drift, reading.baseline, strict=True))
    return f"Drift in {reading.measure} was {first:.1f} and then {second:.1f} times its baseline."
