"""The exact sign test, for one look at the data and for a look after every case."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

EARLY_SHARE = 0.35
EARLY_SHAPE, LATE_SHAPE = 1.2, 12


@lru_cache(maxsize=4096)
def at_most(count: int, trials: int, chance: float = 0.5) -> float:
    """The binomial distribution function."""
    if count < 0 or count >= trials or chance == 0:
        return float(count >= 0)
    steps = np.arange(count)
    ratios = np.log((trials - steps) / (steps + 1) * chance / (1 - chance))
    terms = trials * math.log1p(-chance) + np.concatenate(([0.0], np.cumsum(ratios)))
    return min(1.0, float(np.exp(terms).sum()))


def sign_test(wins: int, losses: int) -> float:
    """The chance of so many wins or more from a fair coin."""
    return at_most(losses, wins + losses)


def spent_by(progress: float) -> float:
    """The share of the level that may be spent so far. Most waits for the last cases, to keep the power.

    Spread over several of them, it uses up what one test on whole numbers would have to leave.
    """
    return EARLY_SHARE * math.pow(progress, EARLY_SHAPE) + (1 - EARLY_SHARE) * math.pow(progress, LATE_SHAPE)


class Walk:
    """Alpha-spending over the pairs that disagree.

    It follows every path that a fair coin could have taken, and stops the highest ones for as long as
    their chance fits in the level spent so far. The boundary depends only on which pairs disagreed,
    not on who won them, so the level is exact.
    """

    def __init__(self, level: float) -> None:
        self.crossed = False
        self.spent = 0.0
        self._level = level
        self._wins = 0
        self._paths = np.ones(1)  # the chance of each number of wins, on paths not yet stopped

    def step(self, difference: float, progress: float) -> None:
        if self.crossed:
            return
        if difference:
            self._wins += difference > 0
            self._paths = np.convolve(self._paths, (0.5, 0.5))
        allowed, top = self._level * spent_by(progress), len(self._paths)
        while top > 1 and self.spent + self._paths[top - 1] <= allowed:
            top -= 1
            self.spent += float(self._paths[top])
        self._paths = self._paths[:top]
        self.crossed = self._wins >= top
