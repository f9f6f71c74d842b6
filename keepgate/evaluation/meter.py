"""The one door for paid calls: caps, time-outs, retries, and concurrency that backs off."""

from __future__ import annotations

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from keepgate.errors import KeepgateError, OutageError, SetupError
from keepgate.evaluation import faults
from keepgate.evaluation.ledger import Ledger
from keepgate.project.settings import Settings

T = TypeVar("T")

_ATTEMPTS = 5
_ATTEMPTS_IF_HUNG = 2
_GIVEN_UP_IN_A_ROW = 2
_LONGEST_WAIT = 10.0


class GaveUpError(Exception):
    """The provider keeps failing this one call, though it answers others."""


class Meter:
    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger, self._settings = ledger, settings
        self._limit = float(settings.calls_at_once)
        self._flying = 0
        self._line = asyncio.Lock()
        self._landed = asyncio.Event()
        self._probe = asyncio.Lock()
        self._paused_until = self._cut_at = self._answered_at = 0.0
        self._failing_since: float | None = None
        self._given_up = 0
        self._fatal: KeepgateError | None = None

    async def call(
        self, kind: str, attempt: Callable[[], Awaitable[tuple[T, float | None]]], calls: int = 1
    ) -> tuple[T, float]:
        """The result of `attempt`, which also gives its cost, and the seconds it took."""
        began, attempts = time.monotonic(), 0
        while True:
            await self._enter(kind, calls)
            started, attempts = time.monotonic(), attempts + 1
            try:
                async with asyncio.timeout(min(self._settings.timeout, self._ledger.seconds_left)):
                    result, cost = await attempt()
            except KeepgateError:
                raise
            except Exception as error:
                self._note(error, started)
                failure = error
            else:
                seconds = time.monotonic() - started
                self._answered()
                self._ledger.charge(kind, cost, seconds)
                return result, seconds
            finally:
                self._flying -= 1
                self._ledger.land(kind)
                self._landed.set()
            await self._wait_or_give_up(failure, attempts, began)

    async def _enter(self, kind: str, calls: int) -> None:
        async with self._line:
            while True:
                if self._fatal:
                    raise self._fatal
                room = self._ledger.has_room(kind, calls)
                if (pause := self._paused_until - time.monotonic()) > 0:
                    await self._sleep(pause)
                elif room and self._flying < int(self._limit):
                    break
                else:
                    self._landed.clear()
                    await self._landed.wait()
            self._ledger.start(kind, calls)
            self._flying += 1

    def _answered(self) -> None:
        self._answered_at, self._failing_since, self._given_up = time.monotonic(), None, 0
        self._limit = min(self._limit + 1 / self._limit, self._settings.calls_at_once)

    def _note(self, error: Exception, started: float) -> None:
        """Slow down if the provider failed. Any other exception is raised."""
        now, culprit = time.monotonic(), faults.blame(error)
        if culprit == "agent":
            self._answered()
            raise error
        if culprit == "setup":
            self._fatal = SetupError(faults.advice(error))
            raise self._fatal from None
        self._failing_since = self._failing_since or max(started, self._answered_at)
        self._paused_until = max(self._paused_until, now + (faults.retry_after(error) or 0))
        # Calls that were already in flight at the last cut say nothing about the new limit.
        if started > self._cut_at:
            self._limit, self._cut_at = max(1.0, self._limit / 2), now

    async def _wait_or_give_up(self, error: Exception, attempts: int, began: float) -> None:
        tired = attempts >= (_ATTEMPTS_IF_HUNG if isinstance(error, TimeoutError) else _ATTEMPTS)
        if tired and (self._answered_at > began or self._given_up < _GIVEN_UP_IN_A_ROW):
            self._given_up += 1
            raise GaveUpError(faults.describe(error))
        backoff = min(0.1 * 3 ** min(attempts - 1, 5), _LONGEST_WAIT) * random.uniform(0.7, 1)
        if not tired:
            await self._sit_out(backoff, error)
            return
        # The provider is down. One call at a time asks whether it is back, to spare the budget.
        async with self._probe:
            if self._failing_since is not None:
                await self._sit_out(backoff, error)

    async def _sit_out(self, seconds: float, error: Exception) -> None:
        now, patience = time.monotonic(), self._settings.patience
        deadline = (self._failing_since or now) + patience
        if not self._fatal and max(now, self._paused_until) >= deadline:
            self._fatal = OutageError(
                f"The provider is not answering within {patience:g} seconds ({faults.describe(error)})."
                " Nothing is lost: run the same command again to resume."
            )
        if self._fatal:
            raise self._fatal
        await self._sleep(min(seconds, deadline - now))

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(min(seconds, self._ledger.seconds_left))
