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
"""A call that goes alone is assumed to cost up to this many times the dearest of its kind so far."""
_SHARED_HEADROOM = 10
"""The same for calls that overlap: a new config may be far dearer, and many start before one has landed."""
_GATE_START_SECONDS = 10.0
_GATE_CALL_SECONDS = 0.02
_IF_FREE = 3000
"""The calls that a search gets while its caps are not binding, as when nothing has cost a cent."""
_INSTANT_SECONDS = 0.04


class Ledger:
    def __init__(self, setup: Setup, store: Store) -> None:
        self._setup, self._store, self._caps = setup, store, setup.budget
        earlier = store.spent(setup.run)
        self.calls: int = earlier.get("calls", 0)
        self.usd: float | None = earlier.get("usd")
        self.cases = 0
        self.calls_a_case = 1
        self._unreported: float = earlier.get("unreported", 0.0)
        """Dollars that calls without a figure may have cost. They count against the cap."""
        self._dearest: dict[str, float] = earlier.get("dearest", {})
        self._started: float = time.monotonic() - earlier.get("seconds", 0.0) - setup.seconds_so_far
        self._flying: Counter[str] = Counter()
        self._first_call: tuple[float, int] | None = None
        self.timings: deque[float] = deque(maxlen=64)
        """Of the target's latest answers."""
        self._answered: deque[bool] = deque([True] * 20, maxlen=200)

    @property
    def seconds_left(self) -> float:
        minutes = self._caps.max_minutes
        return math.inf if minutes is None else self._started + 60 * minutes - time.monotonic()

    @property
    def slow(self) -> bool | None:
        return median(self.timings) > _INSTANT_SECONDS if self.timings else None

    def flying(self, kind: str) -> int:
        return self._flying[kind]

    def has_room(self, kind: str, calls: int) -> bool:
        """False while calls in flight have to land first. Raises if there will never be room."""
        caps = self._caps
        if caps.max_calls is not None and self.calls + calls > caps.max_calls:
            raise BudgetError(f"The cap of {caps.max_calls} calls is reached.")
        self.require_time()
        if caps.max_usd is None:
            return True
        room, price = self._usd_left(caps.max_usd), self._dearest.get(kind, 0.0)
        if self._flying.total():
            unpriced = kind not in self._dearest and self._flying[kind]
            return not unpriced and _SHARED_HEADROOM * (self._promised() + price) < room
        if _HEADROOM * price >= room:
            raise BudgetError(f"The cap of ${caps.max_usd:g} is reached.")
        return True

    def start(self, kind: str, calls: int) -> None:
        self._first_call = self._first_call or (time.monotonic(), self.calls)
        self.calls += calls
        self._flying[kind] += 1
        try:
            self._save()
        except BaseException:
            self._flying[kind] -= 1
            raise

    def land(self, kind: str) -> None:
        self._flying[kind] -= 1

    def charge(self, kind: str, cost: float | None) -> None:
        self._answered.append(True)
        self._dearest.setdefault(kind, 0.0)
        self._add(kind, cost)
        if not _known(cost) and kind != "proposer":
            self.require_price(f"The {kind}'s cost")

    def charge_failure(self, kind: str, cost: float | None, *, unreported: bool, retried: bool) -> None:
        """`cost` is what the call was seen to spend before it failed."""
        self._answered.append(not retried)
        if unreported:
            self._unreported += max(self._dearest.get(kind, 0.0) - (cost or 0.0), 0.0)
        self._add(kind, cost)

    def require_time(self) -> None:
        if self.seconds_left <= 0:
            raise BudgetError(f"The cap of {self._caps.max_minutes:g} minutes is reached.")

    def require_price(self, what: str) -> None:
        if self._caps.max_usd is not None and not self._setup.usd_is_default:
            raise SetupError(
                f"{what} is unknown, so the cap on dollars cannot be held. Set `model.price: {{input: ...,"
                " output: ...}` (dollars a million tokens) in keepgate.yaml, have the target return `cost`,"
                " or use --max-calls instead."
            )

    def spend(self) -> Spend:
        seconds = time.monotonic() - self._started
        return Spend(self.calls, self.usd, seconds, self.cases, self._left(), self.slow, self.calls_a_case)

    def _add(self, kind: str, cost: float | None) -> None:
        if cost and _known(cost):
            self._dearest[kind] = max(self._dearest.get(kind, 0.0), cost)
        if cost is not None and _known(cost) and (cost or kind != "scorer"):
            self.usd = (self.usd or 0) + cost
        self._save()

    def _promised(self) -> float:
        return sum(self._dearest.get(kind, 0.0) * calls for kind, calls in self._flying.items())

    def _usd_left(self, cap: float) -> float:
        return cap - (self.usd or 0) - self._unreported

    def _left(self) -> int:
        caps, left = self._caps, []
        if caps.max_calls is not None:
            # Retries are calls too, so a flaky provider leaves fewer for the gate.
            left.append((caps.max_calls - self.calls) * sum(self._answered) / len(self._answered))
        if caps.max_usd is not None and self.usd:
            # What the search finds tends to cost more a call than what it began with.
            usual = (self.usd + self._unreported) / max(self.calls, 1)
            price = max(usual, (usual + self._dearest.get("target", 0) / self.calls_a_case) / 2)
            left.append((self._usd_left(caps.max_usd) - _HEADROOM * max(self._dearest.values())) / price)
        if caps.max_minutes is not None and (pace := self._pace()):
            usable = self.seconds_left - min(_GATE_START_SECONDS, 20 * caps.max_minutes)
            left.append(usable / (1.2 * pace + _GATE_CALL_SECONDS))
        return max(0, int(min(left, default=_IF_FREE - self.calls)))

    def _pace(self) -> float:
        """Seconds from one call to the next."""
        rate, seen = self._setup.settings.calls_per_minute, 0.0
        if self._first_call and self.calls > self._first_call[1]:
            seen = (time.monotonic() - self._first_call[0]) / (self.calls - self._first_call[1])
        return max(seen, 60 / rate if rate else 0.0)

    def _save(self) -> None:
        # If this process is killed, the calls in flight are still billed.
        state = {
            "calls": self.calls,
            "usd": self.usd,
            "unreported": self._unreported + self._promised(),
            "dearest": self._dearest,
            "seconds": time.monotonic() - self._started,
        }
        self._store.spend(self._setup.run, state)


def _known(cost: float | None) -> bool:
    return cost is not None and cost >= 0
