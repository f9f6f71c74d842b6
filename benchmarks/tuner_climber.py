"""The hill-climber of elfmem (github.com/emson/elfmem), written from its mc_self_architect.py's method."""

from __future__ import annotations

import numpy as np
from tuner_world import BOUNDS, DAYS, DEFAULTS, Setting, World

WARMUP_DAYS, PERIOD_DAYS, STEP = 30, 28, 0.2
SETTINGS_TRIED = 1 + 2 * len(BOUNDS)


def climb(world: World, seed: int, queries: int = 8) -> tuple[list[Setting], int]:
    """Each day's setting, and the calls spent. A period tries each parameter a step up and a step down."""
    random, setting, path, calls = np.random.default_rng([seed, 1]), DEFAULTS, [], 0
    for day in range(DAYS):
        if day >= WARMUP_DAYS and (day - WARMUP_DAYS) % PERIOD_DAYS == 0:
            steps = [
                setting | {name: round(min(max(setting[name] + sign * STEP * (high - low), low), high), 6)}
                for name, (low, high) in BOUNDS.items()
                for sign in (-1, 1)
            ]
            tried = [setting, *(step for step in steps if step != setting)]
            # Each on fresh queries of its own. A tie goes to the earlier one.
            setting = max(tried, key=lambda s: world.queries(np.full(queries, day), random).scores(s).mean())
            calls += queries * len(tried)
        path.append(setting)
    return path, calls
