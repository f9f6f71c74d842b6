"""Bounds on a mean difference that hold for any scores from 0 to 1, whenever the look stops."""

from __future__ import annotations

import math

import numpy as np

STEP = 0.0025
LEAST_GAIN = 1e-4
"""A smaller gain is none."""
MOST_AT_STAKE = 0.99
FIRST_VARIANCE = 0.25
CAUTION = 1.5
"""Standard errors taken off the mean before it is bet on."""
DAMPING = 0.35
"""A loss hurts a large stake more than the variance says, so stakes shrink once there has been one."""
NUDGE = 0.2
"""Keeps the stakes from fading as a bettor nears its goal."""


class Bets:
    """A lower bound, from one bettor for each claim "the mean is at most this much".

    A bettor whose claim is true cannot expect to grow its stake, so by Ville's inequality it reaches
    1 / level with a chance of at most the level, however it bets. Each stakes what would just take it
    there on the cases that are left, which wastes far less than betting for an endless run.
    """

    def __init__(self, level: float, margin: float) -> None:
        grid = np.arange(1 - round(1 / STEP), round(1 / STEP)) * STEP
        self.low = -1.0
        self._claims = np.union1d(grid, (-margin, LEAST_GAIN))
        self._to_go = np.full(len(self._claims), -math.log(level))
        self._count, self._sum, self._squares = 0, 0.0, 0.0
        self._damping = 0.0

    def add(self, value: float, left: float) -> None:
        """`left` is how many values are still expected, this one included."""
        claims, to_go = self._claims, self._to_go
        stakes = self._stakes(left) * (to_go > 0)
        to_go = np.maximum(to_go - np.log1p(stakes * (value - claims)), 0)
        refuted = int(np.argmax(to_go > 0)) if to_go.any() else len(claims)
        if refuted:
            self.low = float(claims[refuted - 1])
        self._claims, self._to_go = claims[refuted:], to_go[refuted:]
        if value < 0:
            self._damping = DAMPING
        self._count += 1
        self._sum += value
        self._squares += value * value

    def _stakes(self, left: float) -> np.ndarray:
        count = self._count + 1
        mean = self._sum / count
        variance = (self._squares + FIRST_VARIANCE) / count - mean * mean
        # If a claim below the mean were true, it would be through losses not yet seen.
        implied = np.maximum(mean - self._claims, 0) * (1 + self._claims)
        paced = np.sqrt(2 * (self._to_go + NUDGE) / (left * np.maximum(variance, implied)))
        # A claim that is far off falls sooner to Kelly's stake, which keeps an early interval narrow.
        edge = np.maximum(mean - self._claims - CAUTION * math.sqrt(variance / count), 0)
        kelly = edge / np.maximum(variance + edge * edge, implied)
        at_risk = np.maximum(paced, kelly) * (1 + self._claims)
        at_risk = np.minimum(at_risk / (1 + self._damping * at_risk), MOST_AT_STAKE)
        stakes: np.ndarray = at_risk / (1 + self._claims)
        return stakes
