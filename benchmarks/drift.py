"""The regime detector on real text, and its false alarms. docs/tuner.md has the method.

python benchmarks/drift.py [--data DIR] [--years 200]
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path

import data
import numpy as np

from keepgate.runs.records import ObservedRun
from keepgate.tuner.drift import Traffic
from keepgate.tuner.regime import Finding, look_for_change
from keepgate.tuner.settings import TuneSettings

START, DAYS, CHANGE_DAY, SETTINGS = date(2027, 1, 1), 365, 120, TuneSettings()

Day = Callable[[int], Sequence[tuple[str, float]]]
"""A day's inputs and scores."""


def findings(runs_of: Day, days: int = DAYS) -> Iterator[tuple[int, Finding]]:
    """What the tuner finds on each day that it acts."""
    traffic, last, since = Traffic(), None, None
    for day in range(days):
        today = START + timedelta(day)
        if day >= SETTINGS.warmup_days and (day - SETTINGS.warmup_days) % SETTINGS.period_days == 0:
            finding = look_for_change(traffic, today, last, since, SETTINGS)
            last, since = today, finding.since
            yield day, finding
        for text, score in runs_of(day):
            traffic.add(ObservedRun("", f"{today}T12:00:00+00:00", "", text, "", score=score))


def production(
    seed: int, daily: int, old: Sequence[str], new: Sequence[str] = (), share: float = 0, fall: float = 0
) -> Day:
    """From CHANGE_DAY on, `share` of the inputs are `new` ones, and the score falls from 80% by `fall`."""
    random = np.random.default_rng(seed)

    def runs_of(day: int) -> list[tuple[str, float]]:
        after = day >= CHANGE_DAY
        pools = [new if after and draw < share else old for draw in random.random(random.poisson(daily))]
        return [(p[random.integers(len(p))], float(random.random() < 0.8 - after * fall)) for p in pools]

    return runs_of


def first_alarm(runs_of: Day, days: int = DAYS) -> int | None:
    return next((day for day, finding in findings(runs_of, days) if finding.change), None)


def domains(folder: Path | None) -> dict[str, list[str]]:
    rows = [row for part in ("train", "val", "test") for row in data.clinc150(part, folder)]
    return {
        name: [text for text, intent in rows if intent in intents]
        for name, intents in data.clinc150_domains(folder).items()
    }


def demonstrate(texts: dict[str, list[str]]) -> None:
    print(f"Banking, then travel from day {CHANGE_DAY}; 20 runs a day.")
    print("| Day | Drift in inputs, period before last | Last period | Baseline | Regime change |")
    for day, finding in findings(production(0, 20, texts["banking"], texts["travel"], 1)):
        for reading in (reading for reading in finding.readings if reading.measure == "inputs"):
            figures = " | ".join(f"{figure:.3f}" for figure in (*reading.drift, reading.baseline[1]))
            print(f"| {day} | {figures} | {'yes' if finding.change else ''} |", flush=True)


def detect(texts: dict[str, list[str]]) -> None:
    print(f"\n| Change on day {CHANGE_DAY} | Runs a day | Found by day 230 | Median day | Alarms before it |")
    pairs = list(itertools.combinations(texts.values(), 2))
    changes = [(f"{share:.0%} moves to another domain", share, 0) for share in (1, 0.5, 0.25)]
    changes += [(f"The score falls by {100 * fall:.0f} points", 0, fall) for fall in (0.15, 0.08)]
    for (name, share, fall), daily in itertools.product(changes, (4, 20)):
        alarms = [
            first_alarm(production(seed, daily, *pair, share, fall), 230) for seed, pair in enumerate(pairs)
        ]
        found = [day for day in alarms if day and day > CHANGE_DAY]
        early = sum(day <= CHANGE_DAY for day in alarms if day)
        median = f"{np.median(found):.0f}" if found else "-"
        print(f"| {name} | {daily} | {len(found)} of {len(pairs)} | {median} | {early} |", flush=True)


def cry_wolf(texts: dict[str, list[str]], years: int) -> None:
    print("\n| Steady traffic | Runs a day | Years with a false alarm |")
    pools = list(texts.values())
    kinds: dict[str, Callable[[int], Sequence[str]]] = {
        "One domain": lambda seed: pools[seed % len(pools)],
        "Two inputs, repeated": lambda seed: pools[seed % len(pools)][::1500],
    }
    for (name, pool), daily in itertools.product(kinds.items(), (4, 20)):
        alarms = sum(bool(first_alarm(production(seed, daily, pool(seed)))) for seed in range(years))
        print(f"| {name} | {daily} | {alarms} of {years} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    data.add_option(parser)
    parser.add_argument("--years", type=int, default=200)
    arguments = parser.parse_args()
    by_domain = domains(arguments.data)
    demonstrate(by_domain)
    detect(by_domain)
    cry_wolf(by_domain, arguments.years)
