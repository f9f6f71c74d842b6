"""Running proposers: metered like any call, and stored, so that a resumed run does not pay again."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from keepgate.config.values import plain
from keepgate.errors import BudgetError, KeepgateError, SetupError, UnusableReplyError
from keepgate.evaluation.faults import describe
from keepgate.evaluation.messages import Answer, Question, Setup
from keepgate.evaluation.runner import Runner
from keepgate.evaluation.store import Store
from keepgate.proposers import BUILT_IN, built_in
from keepgate.records import Ask
from keepgate.secrets import redact_all
from keepgate.targets.loading import load_object
from keepgate.targets.usage import metered

MOST_CANDIDATES = 500


class Proposing:
    def __init__(self, setup: Setup, store: Store, runner: Runner, names: list[str]) -> None:
        self._setup, self._store, self._runner = setup, store, runner
        self._built_in = {
            n: built_in(n, setup.room, self._ask_for(n), setup.seed) for n in names if n in BUILT_IN
        }
        self._users = {name: _load(name) for name in names if name not in BUILT_IN}
        self._asked: dict[str, asyncio.Task[Answer]] = {}

    def ask(self, question: Question) -> None:
        if self._store.get(question.key) is None:
            self._asked[question.key] = asyncio.create_task(self._answer(question))

    async def answer(self, key: str) -> Answer | None:
        """None for a question that was in flight when an earlier worker died."""
        if task := self._asked.pop(key, None):
            return await task
        found = self._store.get(key)
        return Answer(**found) if found else None

    def _ask_for(self, name: str) -> Ask | None:
        # The local model is too small to propose, and `topology` can do without one.
        model = self._setup.settings.model
        return None if model is None or (model.is_local and name == "topology") else self._runner.ask

    async def _answer(self, question: Question) -> Answer:
        answer = Answer(question.key, question.proposer, question.kept, list(question.failures))
        try:
            async with self._runner.places:
                answer = replace(answer, candidates=_candidates(await self._invoke(question)))
        except BudgetError:
            return answer
        except Exception as error:
            if isinstance(error, KeepgateError) and not isinstance(error, UnusableReplyError):
                raise
            answer = replace(
                answer, problem=describe(error), crashed=not isinstance(error, UnusableReplyError)
            )
        self._store.put(question.key, asdict(answer))
        return answer

    async def _invoke(self, question: Question) -> Any:
        failures = redact_all(list(question.failures.values()))
        if proposer := self._built_in.get(question.proposer):
            if proposer.needs_failures and not failures:
                return []
            return await proposer.propose(question.config, failures, question.denials)
        function = self._users[question.proposer]
        extra = {"denials": question.denials} if "denials" in inspect.signature(function).parameters else {}

        async def attempt() -> tuple[Any, float | None]:
            config, model = deepcopy(question.config), self._setup.settings.model
            result, usage = await metered(partial(function, **extra), config, failures, model=model)
            return result, usage.cost

        return await self._runner.meter.call("proposer", attempt, getattr(function, "calls", 1))


def _load(name: str) -> Any:
    if ":" not in name:
        raise SetupError(
            f"keepgate.yaml: {name!r} is not a proposer. Use module:name, or one of {', '.join(BUILT_IN)}."
        )
    function = load_object(name, "proposer")
    if not callable(function):
        raise SetupError(f"keepgate.yaml: the proposer {name} must be a function of (config, failures).")
    return function


def _candidates(result: Any) -> list[dict[str, Any]]:
    found = [result] if isinstance(result, Mapping) else list(result or ())
    if not all(isinstance(candidate, Mapping) for candidate in found):
        raise UnusableReplyError("A proposer must return a list of mappings.")
    if len(found) > MOST_CANDIDATES:
        raise UnusableReplyError(f"A proposer may return {MOST_CANDIDATES} candidates a call at most.")
    try:
        # Redacted before they enter graph state, and so the checkpoints. The firewall denies the marker.
        return [redact_all(plain(candidate, "a candidate")) for candidate in found]
    except SetupError as error:
        raise UnusableReplyError(str(error)) from None
