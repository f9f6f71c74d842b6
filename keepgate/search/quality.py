"""What is believed about the score of any mixture on any case."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from keepgate.search.evidence import Floats, Ints
from keepgate.search.prior import Broad, Narrow


def softening(variance: Floats) -> Floats:
    """How much doubt about log-odds flattens the expected score (MacKay's approximation)."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance)


def expected(odds: Floats, variance: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * odds * softening(variance))


def slope(odds: Floats, variance: Floats) -> Floats:
    """The change in expected score for one unit of log-odds."""
    score = expected(odds, variance)
    return score * (1 - score) * softening(variance)


@dataclass(frozen=True, slots=True)
class Quality:
    """Arrays by case have one row for each of `cases`, then one that stands for every other case.

    A mixture is a vector with 1 for each of `edits` that is on.
    """

    edits: list[str]
    cases: Ints
    share: Floats
    """By case: how much of all the search cases it stands for."""
    counts: Ints
    base: Floats
    """By case: log-odds with no edit on."""
    effects: Floats
    """By case and edit: broad and narrow effect together."""
    base_variance: Floats
    effect_variance: Floats
    """What each edit adds to that. Negative where the case was mostly tried with the edit on."""
    scatter: float
    """How far scores fall from their predictions: 1 for a coin's, less for fixed answers or graded scores."""
    mean: Floats
    """The broad effects."""
    covariance: Floats
    broad: Broad
    narrow: Narrow

    def odds(self, on: Floats) -> tuple[Floats, Floats]:
        """Mean and variance by case, for one mixture or for one a row."""
        mean = self.base + on @ self.effects.T
        return mean, np.maximum(self.base_variance + on @ self.effect_variance.T, 0)

    def slope(self, on: Floats) -> float:
        return float(slope(*self.odds(on)) @ self.share)
