"""Values for bounded parameters: the whole range first, then finer ones around the current value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from keepgate.config.changes import PARAMETER
from keepgate.proposers.room import Candidate, Room, Rows
from keepgate.records import Config

LEVELS = 4
FINEST = 0.1
"""A gap narrower than this share of the range is not halved again."""
WIDE = 30
"""A positive range whose ends differ by this factor is spaced by ratio."""


@dataclass(frozen=True, slots=True)
class Scale:
    """Maps a parameter's range to positions from 0 to 1, and back."""

    low: float
    high: float
    whole: bool

    @property
    def by_ratio(self) -> bool:
        return self.low > 0 and self.high >= WIDE * self.low

    def position(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        if self.by_ratio:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low) if self.high > self.low else 0.0

    def value(self, position: float) -> float:
        if position in (0, 1):
            return self.high if position else self.low
        if self.by_ratio:
            exact = size = self.low * math.pow(self.high / self.low, position)
        else:
            size = self.high - self.low
            exact = self.low + position * size
        if self.whole:
            return round(exact)
        # Two significant digits tell the levels apart, and read well in a diff.
        rounded = round(exact, 1 - math.floor(math.log10(size))) if size else exact
        return min(max(rounded, self.low), self.high) + 0.0  # adding 0.0 turns -0.0 into 0.0


def scale_of(current: object, bounds: Sequence[float] | None) -> Scale | None:
    if bounds is None or type(current) not in (int, float) or not math.isfinite(bounds[1] - bounds[0]):
        return None
    if isinstance(current, int):
        scale = Scale(math.ceil(bounds[0]), math.floor(bounds[1]), whole=True)
    else:
        scale = Scale(float(bounds[0]), float(bounds[1]), whole=False)
    return scale if scale.low <= scale.high else None


class Parameters:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._known: dict[str, set[float]] = {}

    async def __call__(self, config: Config, failures: Rows, denials: Rows) -> list[Candidate]:
        params = config.get("params")
        if not isinstance(params, dict):
            return []
        by_name = [
            [
                {
                    "params": {**params, name: value},
                    "rationale": f"Try {name} at {value} instead of {current}.",
                }
                for value in self._values(name, current)
            ]
            for name, current in params.items()
        ]
        # Parameters take turns, so that a small pool holds a level of each.
        return [candidate for turn in zip_longest(*by_name) for candidate in turn if candidate]

    def _values(self, name: str, current: float) -> list[float]:
        scale = scale_of(current, self._room.rule_for(PARAMETER, name).get("bounds"))
        if scale is None:
            return []
        known = self._known.setdefault(name, set())
        here = scale.position(current)
        positions = _around(here, [scale.position(value) for value in known]) if known else _across(here)
        known.add(current)
        values = [value for value in dict.fromkeys(map(scale.value, positions)) if value not in known]
        known.update(values)
        return values


def _across(here: float) -> list[float]:
    """Farthest first: small steps from a poor value often never reach the good region."""
    return sorted((level / (LEVELS - 1) for level in range(LEVELS)), key=lambda at: -abs(at - here))


def _around(here: float, known: list[float]) -> list[float]:
    below = max((at for at in known if at < here), default=here)
    above = min((at for at in known if at > here), default=here)
    return [(here + side) / 2 for side in (below, above) if abs(side - here) > FINEST]
