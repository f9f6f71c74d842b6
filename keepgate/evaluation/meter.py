"""The one door for paid calls: caps, time-outs, retries, and waiting out a provider."""

from __future__ import annotations

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar

from keepgate.errors import KeepgateError, OutageError, SetupError, UnusableReplyError
from keepgate.evaluation import faults
from keepgate.evaluation.ledger import Ledger
from keepgate.evaluation.throttle import Throttle
from keepgate.project.settings import Settings
from keepgate.targets.usage import spent_before

T = TypeVar("T")
Attempt = Callable[[], Awaitable[tuple[T, float | None]]]
"""Makes the call, and gives its result and its cost."""

_ATTEMPTS = 5
_ATTEMPTS_IF_HUNG = 2
_SUSPICIOUS_FAILURES = 3
_SCOUTS = 2
_LONGEST_WAIT = 10.0


class GaveUpError(Exception):
    """The provider keeps failing this one call, though it answers others."""


class _ProviderError(Exception):
    def __init__(self, error: Exception) -> None:
        super().__init__(faults.describe(error))
        self.attempts = _ATTEMPTS_IF_HUNG if faults.hung(error) else _ATTEMPTS


@dataclass
class _Health:
    """Of one kind of call, since a judge can be down while the target answers."""

    failures: int = 0
    """Since the last answer."""
    failing_since: float = 0.0
    answered_at: float = 0.0
    sound: tuple[Attempt[Any], int] | None = None
    """A call that was answered. If it fails too, the provider is down."""
    scouts: int = 0
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)


class Meter:
    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger, self._settings = ledger, settings
        self._throttle = Throttle(settings.calls_at_once, settings.calls_per_minute)
        self._health: defaultdict[str, _Health] = defaultdict(_Health)
        self._line = asyncio.Lock()
        self._landed = asyncio.Event()
        self._fatal: KeepgateError | None = None

    async def call(self, kind: str, attempt: Attempt[T], calls: int = 1) -> T:
        """`kind` is target, model, scorer or proposer. The call's own exceptions pass through."""
        health = self._health[kind]
        # A run can do without a proposer's answer, so it is never stopped to wait for one.
        waits = kind != "proposer"
        for number in count(1):
            try:
                # Later tries wait for a quieter moment, in case the errors mean "too many at once".
                return await self._try(kind, attempt, calls, share=min(2 / number, 1))
            except _ProviderError as error:
                failure = error
            if number >= failure.attempts:
                break
            if number == 1 and not health.sound and health.scouts < _SCOUTS:
                # Nothing has been answered yet. These give up, so that other cases get their turn.
                health.scouts, waits = health.scouts + 1, False
            await self._sleep(_backoff(number))
            doubtful = health.failures >= _SUSPICIOUS_FAILURES or number == failure.attempts - 1
            if waits and doubtful and (answered := await self._outlast(kind, attempt, calls, failure)):
                return answered[0]
        raise GaveUpError(str(failure))

    async def _outlast(self, kind: str, attempt: Attempt[T], calls: int, failure: Exception) -> list[T]:
        """Wait until the provider answers anything. Gives the call's result, if that was what it answered."""
        health = self._health[kind]
        # One call at a time asks whether it is back, to spare the budget.
        async with health.asking:
            for number in count(1):
                if not health.failures:
                    break
                if self._fatal:
                    raise self._fatal
                left = health.failing_since + self._settings.patience - time.monotonic()
                if left <= 0 and (number > 1 or not health.sound):
                    raise self._stop(self._outage(kind, failure))
                await self._sleep(min(_backoff(number), left))
                while health.failures and self._ledger.flying(kind):
                    await self._landing()
                with suppress(_ProviderError):
                    if health.failures and health.sound:
                        await self._ask_again(kind, *health.sound)
                    elif health.failures:
                        return [await self._try(kind, attempt, calls)]
        return []

    async def _ask_again(self, kind: str, attempt: Attempt[Any], calls: int) -> None:
        try:
            await self._try(kind, attempt, calls)
        except Exception as error:
            # A crash is an answer too, and it is not the crash of the case that waits.
            if isinstance(error, _ProviderError) or _ends_the_work(error):
                raise

    async def _try(self, kind: str, attempt: Attempt[T], calls: int, share: float = 1.0) -> T:
        await self._enter(kind, calls, share)
        started = time.monotonic()
        try:
            async with asyncio.timeout(min(self._settings.timeout, self._ledger.seconds_left)):
                result, cost = await attempt()
        except BaseException as error:
            self._leave(kind)
            culprit, cost = faults.blame(error), spent_before(error).cost
            # A provider bills a call that we stopped waiting for, and a crash takes its figure with it.
            unreported = faults.hung(error) or (culprit == "agent" and cost is None)
            self._ledger.charge_failure(kind, cost, unreported=unreported, retried=culprit == "provider")
            if isinstance(error, Exception) and not _ends_the_work(error):
                self._take_note(kind, error, started)
            raise
        self._leave(kind)
        self._answered(kind)
        self._health[kind].sound = attempt, calls
        self._ledger.charge(kind, cost)
        return result

    async def _enter(self, kind: str, calls: int, share: float) -> None:
        async with self._line:
            while True:
                if self._fatal:
                    raise self._fatal
                room = self._ledger.has_room(kind, calls)
                if (pause := self._throttle.seconds_to_wait(calls)) > 0:
                    await self._sleep(pause)
                elif room and not self._throttle.full(share):
                    break
                else:
                    await self._landing()
            self._ledger.start(kind, calls)
            self._throttle.start(calls)

    def _leave(self, kind: str) -> None:
        self._throttle.land()
        self._ledger.land(kind)
        self._landed.set()

    async def _landing(self) -> None:
        self._landed.clear()
        await self._landed.wait()

    def _answered(self, kind: str) -> None:
        health = self._health[kind]
        health.failures, health.answered_at = 0, time.monotonic()
        if kind != "scorer":
            self._throttle.answered()

    def _take_note(self, kind: str, error: Exception, started: float) -> None:
        """Returns only if the error is the agent's own."""
        self._ledger.require_time()
        culprit, health = faults.blame(error), self._health[kind]
        if culprit == "agent":
            self._answered(kind)
            return
        if culprit == "setup":
            raise self._stop(SetupError(faults.advice(error))) from None
        if not health.failures:
            health.failing_since = max(started, health.answered_at)
        health.failures += 1
        pause = max(faults.retry_after(error) or 0, 0)
        if pause > self._settings.patience:
            raise self._stop(self._outage(kind, f"it asks for a pause of {pause:.0f} seconds")) from None
        self._throttle.failed(rate_limited=faults.rate_limited(error), pause=pause)
        raise _ProviderError(error) from None

    def _outage(self, kind: str, cause: object) -> OutageError:
        who = "scorer" if kind == "scorer" else "provider"
        return OutageError(
            f"The {who} is not answering within {self._settings.patience:g} seconds ({cause})."
            " Nothing is lost: run the same command again to resume."
        )

    def _stop(self, fault: KeepgateError) -> KeepgateError:
        self._fatal = self._fatal or fault
        return self._fatal

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(min(seconds, self._ledger.seconds_left))


def _ends_the_work(error: Exception) -> bool:
    return isinstance(error, KeepgateError) and not isinstance(error, UnusableReplyError)


def _backoff(number: int) -> float:
    return float(min(0.1 * 3 ** min(number - 1, 5), _LONGEST_WAIT)) * random.uniform(0.7, 1)
