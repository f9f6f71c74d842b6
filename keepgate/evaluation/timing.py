"""Which cases of a comparison are worth timing again, when a side's result is a stored one."""

from __future__ import annotations

from bisect import insort
from collections import defaultdict
from collections.abc import Mapping

_FOR_THE_MEDIAN = 32
_FOR_THE_TAIL = 59
"""Cases within which a slow tail of 5% shows, 19 times in 20."""
_ALARMING_SECONDS = 0.25
"""One call this far over the usual is a sign of a slow tail. So are several that add up to it."""
_FADING = 0.98


class Timing:
    """The choice rests on earlier cases. Timing just those where one side was slow would prove it slow."""

    def __init__(self, floor: float) -> None:
        self._floor = floor
        # Two instant calls to begin with, so that no single stall makes a target look slow.
        self._seconds: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self._asked = self._owed = 0
        self._excess = 0.0

    def wanted(self) -> bool:
        """Whether to time the next case."""
        slow = any(self._usual(side) >= self._floor for side in self._seconds)
        if not (self._owed or (slow and self._asked < _FOR_THE_MEDIAN)):
            return False
        self._asked, self._owed = self._asked + 1, max(self._owed - 1, 0)
        return True

    def alarming(self, seconds: Mapping[str, float | None]) -> bool:
        """Takes a case's timings, from any occasion. True if they are the sign of a slow tail."""
        for side, taken in seconds.items():
            if taken is not None:
                insort(self._seconds[side], taken)
        limit = 3 * self._usual("released") + self._floor
        ours, theirs = (max((seconds[side] or 0) - limit, 0) for side in ("candidate", "released"))
        self._excess = max(_FADING * self._excess + ours - theirs, 0)
        if self._excess < _ALARMING_SECONDS:
            return False
        self._excess, self._owed = 0, max(_FOR_THE_TAIL - self._asked, self._owed)
        return True

    def _usual(self, side: str) -> float:
        return self._seconds[side][(len(self._seconds[side]) - 1) // 2]
