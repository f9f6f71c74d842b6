"""Running sums of one measurement on both sides of the same cases."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeGuard

DUST = 1e-9


def measured(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value) and value >= 0


@dataclass(slots=True)
class Sums:
    count: int = 0
    candidate: float = 0.0
    baseline: float = 0.0
    rises: int = 0
    falls: int = 0
    lost: int = 0
    """Cases measured on the baseline alone."""
    found: int = 0
    """Cases measured on the candidate alone."""
    squares: float = 0.0
    """Of the differences."""
    _products: float = 0.0
    _baseline_squares: float = 0.0

    def add(self, candidate: float | None, baseline: float | None) -> None:
        if not (measured(candidate) and measured(baseline)):
            self.lost += measured(baseline)
            self.found += measured(candidate)
            return
        difference = candidate - baseline
        self.count += 1
        self.candidate += candidate
        self.baseline += baseline
        self.rises += difference > DUST
        self.falls += difference < -DUST
        self.squares += difference * difference
        self._products += difference * baseline
        self._baseline_squares += baseline * baseline

    @property
    def means(self) -> tuple[float, float]:
        """The baseline's and the candidate's."""
        return self.baseline / self.count, self.candidate / self.count

    @property
    def difference(self) -> float:
        total = self.candidate - self.baseline
        return total / self.count if abs(total) > DUST else 0.0

    @property
    def variance(self) -> float:
        """Of a difference of scores or rates. One imagined disagreement keeps it above zero."""
        return max(self.squares - self.count * self.difference**2 + 1, 1) / max(self.count, 1)

    @property
    def error(self) -> float:
        return math.sqrt(self.variance / max(self.count, 1))

    def rise(self, z: float) -> tuple[float, float]:
        """Bounds on the relative rise of the mean, by the delta method."""
        if not self.baseline:
            return (math.inf, math.inf) if self.candidate else (0.0, 0.0)
        if self.count < 3:
            return -1.0, math.inf
        rise = self.candidate / self.baseline - 1
        residual = self.squares - 2 * rise * self._products + rise * rise * self._baseline_squares
        freedom = self.count - 1
        student = math.sqrt(freedom * math.expm1(z * z / (freedom - 0.5)))
        reach = student * math.sqrt(max(residual, 0) * self.count / freedom) / self.baseline
        return rise - reach, rise + reach
