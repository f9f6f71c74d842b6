"""Latency on the cases where both sides were timed together."""

from __future__ import annotations

import math
from bisect import bisect_right, insort
from collections.abc import Sequence

from keepgate.gate.sums import DUST, Sums, measured


def quantile(ordered: Sequence[float], share: float) -> float:
    """By nearest rank."""
    return ordered[max(math.ceil(share * len(ordered)) - 1, 0)]


class Timings:
    def __init__(self, floor: float) -> None:
        self.sums = Sums()
        self.candidate: list[float] = []
        self.baseline: list[float] = []
        self.running = False
        """Whether the latest case was timed. If not, waiting would bring no more timings."""
        self._floor = floor
        self._rises: list[float] = []

    def add(self, candidate: float | None, baseline: float | None) -> None:
        self.running = False
        if candidate is None or baseline is None:
            return  # a stored result, not a lost measurement
        self.sums.add(candidate, baseline)
        if measured(candidate) and measured(baseline):
            self.running = True
            insort(self.candidate, candidate)
            insort(self.baseline, baseline)
            counts = abs(candidate - baseline) >= self._floor
            insort(self._rises, (candidate - baseline) / max(baseline, DUST) if counts else 0.0)

    def at(self, share: float) -> tuple[float, float]:
        """The baseline's and the candidate's quantile."""
        return quantile(self.baseline, share), quantile(self.candidate, share)

    def rise(self, z: float) -> tuple[float, float]:
        """Bounds on the median of the relative rises, from their order statistics."""
        count = len(self._rises)
        rank = math.floor((count - 1 - z * math.sqrt(count)) / 2)
        return (self._rises[rank], self._rises[-1 - rank]) if rank >= 0 else (-1.0, math.inf)

    def slower_than(self, seconds: float) -> tuple[int, int]:
        """How many of the baseline's and of the candidate's cases took longer."""
        count = len(self.baseline)
        return count - bisect_right(self.baseline, seconds), count - bisect_right(self.candidate, seconds)
