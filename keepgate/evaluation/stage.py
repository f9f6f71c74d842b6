"""An applier's outside system, which shows one config at a time."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import deepcopy
from typing import Any

from keepgate.errors import EvaluationError, KeepgateError, SetupError
from keepgate.evaluation.faults import describe
from keepgate.evaluation.messages import Setup
from keepgate.records import Config
from keepgate.secrets import redact
from keepgate.targets.loading import in_thread_or_await, load_object


class Stage:
    def __init__(self, spec: str, setup: Setup) -> None:
        applier = load_object(spec, "applier")
        self._applier = applier() if isinstance(applier, type) else applier
        if not all(callable(getattr(self._applier, name, None)) for name in ("apply", "rollback")):
            raise SetupError(f"The applier {spec} needs `apply(config) -> token` and `rollback(token)`.")
        self._timeout = max(setup.settings.timeout, setup.settings.patience)
        self._released = setup.released
        self._shown: Config | None = setup.released
        self._token: Any = None
        self._tokens: list[str] = []
        self._users = 0
        self._turn = asyncio.Condition()
        self._calling: asyncio.Task[Any] | None = None

    @asynccontextmanager
    async def showing(self, config: Config) -> AsyncIterator[None]:
        """Calls for the config on show join in. Others wait until those have ended."""
        async with self._turn:
            await self._turn.wait_for(lambda: self._shown == config or not self._users)
            if self._shown != config:
                await self._show(config)
            self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            async with self._turn:
                self._turn.notify_all()

    async def clear(self) -> list[str]:
        """Go back to the released config. Gives the tokens that were issued since the last time."""
        async with self.showing(self._released):
            tokens, self._tokens = self._tokens, []
            return tokens

    async def install(self, released: Config) -> None:
        self._shown = None
        await self._call("apply", deepcopy(released))
        self._released = self._shown = released

    async def _show(self, config: Config) -> None:
        # None stands for "unknown" until the applier has answered.
        shown, self._shown = self._shown, None
        if shown is None:
            await self._call("apply", deepcopy(self._released))
        elif shown != self._released:
            await self._call("rollback", self._token)
        if config != self._released:
            self._token = await self._call("apply", deepcopy(config))
            self._tokens.append(redact(str(self._token))[:200])
        self._shown = config

    async def _call(self, method: str, argument: Any) -> Any:
        try:
            async with asyncio.timeout(self._timeout):
                # A change that we stopped waiting for may still take effect, and would undo this one.
                if self._calling:
                    await asyncio.gather(asyncio.shield(self._calling), return_exceptions=True)
                self._calling = asyncio.create_task(
                    in_thread_or_await(getattr(self._applier, method), argument)
                )
                return await asyncio.shield(self._calling)
        except TimeoutError:
            raise KeepgateError(
                f"The applier's {method} timed out, so its system may show a trial."
                " Mend it and run again: the released config is then applied first."
            ) from None
        except Exception as error:
            raise EvaluationError(f"The applier's {method} failed: {describe(error)}") from None
