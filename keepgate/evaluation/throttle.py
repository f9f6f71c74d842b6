"""How many calls may be in flight, and when the next may start."""

from __future__ import annotations

import time

_STEP_AFTER_ERROR = 0.3
"""A failure takes one place and an answer gives back this much, so that stray errors cost no speed."""
_FASTEST_STEP = 0.5
_RAMP = 400
_PAUSES_HELD = 10


class Throttle:
    def __init__(self, most: int, calls_per_minute: float | None) -> None:
        self._most, self._limit = most, float(most)
        self._spacing = 60 / calls_per_minute if calls_per_minute else 0.0
        self.flying = 0
        self.paused_until = self._next_turn = self._held_until = 0.0
        self._since_limited: int | None = None

    def full(self, share: float = 1.0) -> bool:
        return self.flying >= max(int(share * self._limit), 1)

    def seconds_to_wait(self, calls: int) -> float:
        return max(self.paused_until, self._next_turn if calls else 0) - time.monotonic()

    def start(self, calls: int) -> None:
        self.flying += 1
        if calls:
            self._next_turn = time.monotonic() + calls * self._spacing

    def land(self) -> None:
        self.flying -= 1

    def answered(self) -> None:
        if time.monotonic() < self._held_until:
            return
        step = _STEP_AFTER_ERROR
        if self._since_limited is not None:
            # Slowly just after a rate limit, which one more call would probably meet again.
            self._since_limited += 1
            step = min(self._since_limited / _RAMP, _FASTEST_STEP)
        self._limit = min(self._limit + step, self._most)

    def failed(self, *, rate_limited: bool, pause: float) -> None:
        """Called after `land`."""
        now = time.monotonic()
        self.paused_until = max(self.paused_until, now + pause)
        self._limit = max(self._limit - 1, 1.0)
        if rate_limited:
            # A provider that admits only so many at once has just shown how many.
            self._limit, self._since_limited = max(min(self._limit, self.flying), 1.0), 0
            # Finding that limit again costs another pause, so it is not tried often.
            self._held_until = now + _PAUSES_HELD * pause if self.flying else 0.0
