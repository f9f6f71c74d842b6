"""A difference between two arms, with bounds that hold however often they are asked for.

With n and m values, n·m / (n + m) times the difference of the means moves like a Brownian motion,
whichever arm each new value joins (Robbins and Siegmund), and so does a sum of such terms over
strata. The bound is the normal mixture boundary on that sum. It is exact for normal values;
benchmarks/watch.py measures it on others.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

PRIOR_VARIANCE = 2.0
"""For values that span about 1. It makes the bound tightest near 100 pass/fail runs, and keeps a
handful of rare events, for which the normal curve is a poor guide, from being evidence."""


@dataclass(frozen=True, slots=True)
class Difference:
    """The release's mean less the baseline's."""

    estimate: float
    reach: float

    @property
    def low(self) -> float:
        return self.estimate - self.reach

    @property
    def high(self) -> float:
        return self.estimate + self.reach


class Arms:
    """Who is compared with whom: runs meet only those of their own stratum.

    The runs of one conversation in a stratum weigh as much as a single run, and the variance is
    summed by conversation, so they need not be independent.
    """

    def __init__(self, released: np.ndarray, strata: np.ndarray, conversations: np.ndarray) -> None:
        self._released, self._strata, self._conversations = released, strata, conversations
        self._weights = _weights(released, strata, conversations)
        self._sizes = np.maximum(self._sum(1.0), 1)
        self._ours = self._sum(released)
        self._theirs = self._sum(~released)
        self._information = self._ours * self._theirs / self._sizes
        self._total = float(self._information.sum())
        self._signs = self._weights * (released - (self._ours / self._sizes)[strata])

    @property
    def overlap(self) -> bool:
        return self._total > 0

    def means(self, values: np.ndarray) -> tuple[float, float]:
        """The baseline's and the release's, for the same mix of strata."""
        theirs = self._sum(values * ~self._released) @ (self._ours / self._sizes)
        ours = self._sum(values * self._released) @ (self._theirs / self._sizes)
        return float(theirs) / self._total, float(ours) / self._total

    def difference(self, values: np.ndarray, level: float) -> Difference:
        """Each bound is ever wrong with a chance of at most `level`."""
        residuals = values - (self._sum(values) / self._sizes)[self._strata]
        terms = np.bincount(self._conversations, self._signs * residuals)
        # The first allows for unequal spreads and for conversations; the second for a short, lucky arm.
        pooled = self._sum(residuals**2) / np.maximum(self._sizes - 1, 1)
        variance = max(float(terms @ terms), float(self._information @ pooled))
        return Difference(float(terms.sum()) / self._total, boundary(variance, level) / self._total)

    def _sum(self, values: np.ndarray | float) -> np.ndarray:
        return np.bincount(self._strata, self._weights * values)


def boundary(variance: float, level: float) -> float:
    """What a Brownian motion ever exceeds with a chance of at most `level`."""
    spread = variance + PRIOR_VARIANCE
    return math.sqrt(2 * spread * math.log(1 + math.sqrt(spread / PRIOR_VARIANCE) / (2 * level)))


def _weights(released: np.ndarray, strata: np.ndarray, conversations: np.ndarray) -> np.ndarray:
    weights = np.ones(len(released))
    shared = np.flatnonzero(np.bincount(conversations)[conversations] > 1)
    if len(shared):
        cells = (conversations[shared] * (strata.max() + 1) + strata[shared]) * 2 + released[shared]
        _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
        weights[shared] = 1 / counts[cell]
    return weights
