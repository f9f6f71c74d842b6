"""A run's spend, held to its caps. A call is counted before it is made."""

from __future__ import annotations

import math
import time
from collections import Counter, deque
from statistics import median

from keepgate.errors import BudgetError, SetupError
from keepgate.evaluation.messages import Setup, Spend
from keepgate.evaluation.store import Store

_HEADROOM = 1.5
"""A call is assumed to cost up to this many times the dearest of its kind so far."""
_GATE_START_SECONDS = 6.0
_GATE_CALL_SECONDS = 0.01
_UNKNOWN_LEFT = 1000
_INSTANT_SECONDS = 0.04


class Ledger:
    def __init__(self, setup: Setup, store: Store) -> None:
        self._setup, self._store, self._caps = setup, store, setup.budget
        self.calls, self.usd, seconds = store.spent(setup.run)
        self.cases = 0
        self._started = time.monotonic() - seconds - setup.seconds_so_far
        self._dearest: dict[str, float] = {}
        self._flying: Counter[str] = Counter()
        self._first_call: tuple[float, int] | None = None
        self._times: deque[float] = deque(maxlen=64)

    @property
    def seconds_left(self) -> float:
        minutes = self._caps.max_minutes
        return math.inf if minutes is None else self._started + 60 * minutes - time.monotonic()

    def has_room(self, kind: str, calls: int) -> bool:
        """False while calls in flight have to land first. Raises if there will never be room."""
        caps = self._caps
        if caps.max_calls is not None and self.calls + calls > caps.max_calls:
            raise BudgetError(f"The cap of {caps.max_calls} calls is reached.")
        if self.seconds_left <= 0:
            raise BudgetError(f"The cap of {caps.max_minutes:g} minutes is reached.")
        if caps.max_usd is None:
            return True
        if kind not in self._dearest and self._flying[kind]:
            return False
        promised = sum(self._dearest.get(k, 0) * n for k, n in (self._flying + Counter([kind])).items())
        if (self.usd or 0) + _HEADROOM * promised < caps.max_usd:
            return True
        if self._flying.total():
            return False
        raise BudgetError(f"The cap of ${caps.max_usd:g} is reached.")

    def start(self, kind: str, calls: int) -> None:
        self._first_call = self._first_call or (time.monotonic(), self.calls)
        self.calls += calls
        self._flying[kind] += 1
        self._save()

    def land(self, kind: str) -> None:
        self._flying[kind] -= 1

    def charge(self, kind: str, cost: float | None, seconds: float) -> None:
        if kind == "target":
            self._times.append(seconds)
        if cost is None or not cost >= 0:
            if kind != "proposer":
                self.require_price(f"The {kind}'s cost")
            self._dearest.setdefault(kind, 0.0)
            return
        self._dearest[kind] = max(self._dearest.get(kind, 0.0), cost)
        self.usd = (self.usd or 0) + cost
        self._save()

    def require_price(self, what: str) -> None:
        if self._caps.max_usd is not None and not self._setup.usd_is_default:
            raise SetupError(
                f"{what} is unknown, so the cap on dollars cannot be held. Set `model.price: {{input: ...,"
                " output: ...}` (dollars a million tokens) in keepgate.yaml, have the target return `cost`,"
                " or use --max-calls instead."
            )

    def spend(self) -> Spend:
        seconds = time.monotonic() - self._started
        slow = median(self._times) > _INSTANT_SECONDS if self._times else None
        return Spend(self.calls, self.usd, seconds, self.cases, self._left(), slow)

    def _left(self) -> int:
        caps, left = self._caps, []
        if caps.max_calls is not None:
            left.append(float(caps.max_calls - self.calls))
        if caps.max_usd is not None and self.usd:
            # What the search finds tends to cost more a call than what it began with.
            price = max(self.usd / self.calls, (self.usd / self.calls + self._dearest.get("target", 0)) / 2)
            left.append((caps.max_usd - self.usd) / price - _HEADROOM)
        if caps.max_minutes is not None and self._first_call and self.calls > self._first_call[1]:
            pace = (time.monotonic() - self._first_call[0]) / (self.calls - self._first_call[1])
            usable = self.seconds_left - min(_GATE_START_SECONDS, 20 * caps.max_minutes)
            left.append(usable / (1.2 * pace + _GATE_CALL_SECONDS))
        return max(0, int(min(left, default=_UNKNOWN_LEFT)))

    def _save(self) -> None:
        self._store.spend(self._setup.run, self.calls, self.usd, time.monotonic() - self._started)
