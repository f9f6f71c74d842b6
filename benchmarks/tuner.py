"""The slow tuner against elfmem's hill-climber, in a simulated year. docs/tuner.md has the method.

python benchmarks/tuner.py [--seeds 20] [--first-seed 0] [--only RIVAL] [--scenario NAME]
"""

from __future__ import annotations

import argparse
import itertools
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from tuner_climber import SETTINGS_TRIED, STEP, climb
from tuner_world import BOUNDS, DAYS, DEFAULTS, SCENARIOS, World
from tuner_year import Production, Year, live_a_year

from keepgate.tuner.settings import TuneSettings

Rival = Callable[[World, int], Year]


def climber(calls: int) -> Rival:
    return lambda world, seed: Year(*climb(world, seed, calls // SETTINGS_TRIED))


def tuner(calls: int, max_move: float | None = STEP, **settings: object) -> Rival:
    chosen = TuneSettings(max_calls=calls, **settings)
    return lambda world, seed: live_a_year(Production(world, seed), chosen, seed, max_move)


RIVALS: dict[str, Rival] = {
    "never moving": lambda world, seed: Year([DEFAULTS] * DAYS),
    "climber, 72": climber(72),
    "keepgate, 72": tuner(72),
    "keepgate, 864 once": tuner(864, period_days=DAYS),
    "climber, 3,000": climber(3000),
    "keepgate, 3,000": tuner(3000),
    "keepgate, 3,000, no max_move": tuner(3000, max_move=None),
}


def measure(world: World, best: np.ndarray, year: Year) -> dict[str, float]:
    truths = {key: world.truth(dict(key)) for key in {tuple(setting.items()) for setting in year.path}}
    path = [truths[tuple(setting.items())] for setting in year.path]
    shortfall = 100 * (best - [truth[day] for day, truth in enumerate(path)])
    pairs = list(itertools.pairwise(year.path))
    return {
        "end": shortfall[-1],
        "year": shortfall.mean(),
        "calls": year.calls,
        "moves": sum(before[name] != after[name] for before, after in pairs for name in BOUNDS),
        "idle": sum(before["idle"] != after["idle"] for before, after in pairs),
        "harmful": sum(path[day][day] < path[day - 1][day] for day in range(1, DAYS)),
        "alarmed": bool(year.alarms),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", action="append", help="a rival's name; may be repeated")
    parser.add_argument("--scenario", action="append", choices=SCENARIOS)
    arguments = parser.parse_args()
    print("Points below the best fixed setting (± a standard error); moves are totals over all seeds.")
    print(
        "| Scenario | Tuner | Last day | Year | Calls | Moves | Of idle | For the worse | Years with alarm |"
    )
    for scenario in arguments.scenario or SCENARIOS:
        rows = defaultdict(list)
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
            world = World(scenario, seed)
            best = world.truth(world.best_fixed())
            for name in arguments.only or RIVALS:
                rows[name].append(measure(world, best, RIVALS[name](world, seed)))
        for name, found in rows.items():
            end, year, calls, *counts = np.array([list(row.values()) for row in found]).T
            error = end.std() / np.sqrt(max(len(end) - 1, 1))
            cells = [f"{end.mean():.1f} ± {error:.1f}", f"{year.mean():.1f}", f"{calls.mean():,.0f}"]
            cells += [f"{count.sum():.0f}" for count in counts]
            print(f"| {scenario} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
