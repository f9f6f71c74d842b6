"""One config on one case. Screening and the gate both come through here."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any

from keepgate.errors import KeepgateError, SetupError, UnusableReplyError
from keepgate.evaluation.faults import describe
from keepgate.evaluation.ledger import Ledger
from keepgate.evaluation.messages import Setup
from keepgate.evaluation.meter import GaveUpError, Meter
from keepgate.evaluation.stage import Stage
from keepgate.evaluation.store import Store
from keepgate.models import chat_model, price_of
from keepgate.project.inputs import case_digest
from keepgate.records import Case, Config, Outcome, Reply
from keepgate.scoring import load_scorer, measure
from keepgate.secrets import redact, redact_all
from keepgate.targets.loading import load_target

_LONGEST_OUTPUT = 20_000
_MEASURES = ("score", "cost", "tokens", "seconds", "refused", "hallucinated", "precision", "tool_calls")


class Runner:
    def __init__(self, setup: Setup, store: Store, ledger: Ledger, stage: Stage | None) -> None:
        settings = setup.settings
        self._setup, self._store, self._ledger, self._stage = setup, store, ledger, stage
        self.meter = Meter(ledger, settings)
        # A case keeps its place until it is scored and stored, so that few are ever in flight.
        self.places = asyncio.Semaphore(settings.calls_at_once)
        model = settings.model
        if model and settings.target in ("chat", "router") and price_of(model.name, 1, 1, model) is None:
            ledger.require_price(f"The price of {model.name}")
        self._target = load_target(settings.target, model, settings.router, setup.root)
        self.scorer = load_scorer(settings.scorer, self.ask if model else None)
        self._chat: Any = None

    def stored(self, version: str, case: Case) -> tuple[Outcome, str] | None:
        """A paid result, and the comparison in which it was timed."""
        key = self._key(version, case)
        found = self._store.get(key) or self._store.get(f"{key}:{self._setup.run}")
        return (Outcome(**found["outcome"]), found["timed_in"]) if found else None

    async def run(self, config: Config, version: str, case: Case, timed_in: str = "") -> Outcome:
        """Pay for a result, and store it."""
        key = self._key(version, case)
        async with self._stage.showing(config) if self._stage else nullcontext(), self.places:
            repeats = range(self._setup.settings.repeats)
            outcome = _mean([await self._once(config, case, f"{key}:{timed_in}:{n}") for n in repeats])
            # A crash or a judge's slip may not recur, so it stands for this run only.
            if outcome.status != "outage":
                lasting = key if outcome.status == "ok" else f"{key}:{self._setup.run}"
                self._store.put(lasting, {"outcome": asdict(outcome), "timed_in": timed_in})
        self._ledger.cases += 1
        return outcome

    async def ask(self, messages: Sequence[Mapping[str, str]]) -> str:
        settings = self._setup.settings.model
        if settings is None:
            raise SetupError("A judge or proposer needs a model. Set `model` in keepgate.yaml.")
        if price_of(settings.name, 1, 1, settings) is None:
            self._ledger.require_price(f"The price of {settings.name}")
        self._chat = self._chat or chat_model(settings)

        async def attempt() -> tuple[str, float | None]:
            message = await self._chat.ainvoke(redact_all([dict(m) for m in messages]))
            used = message.usage_metadata
            cost = used and price_of(settings.name, used["input_tokens"], used["output_tokens"], settings)
            return str(message.text), cost

        try:
            return (await self.meter.call("model", attempt))[0]
        except GaveUpError as error:
            raise UnusableReplyError(f"The model did not answer: {error}") from None

    def _key(self, version: str, case: Case) -> str:
        return f"{self._setup.fingerprint}:{version}:{case_digest(case)}"

    async def _once(self, config: Config, case: Case, key: str) -> Outcome:
        try:
            reply, seconds = await self._reply(config, case, f"{key}:{self._setup.run}")
        except GaveUpError as error:
            return Outcome("outage", error=str(error))
        except _CrashError as error:
            return Outcome("crashed", error=str(error))
        try:
            score, problem = await self.scorer.score(case, reply), None
        except UnusableReplyError as error:
            score, problem = None, redact(str(error))[:300]
        tokens = [count for count in (reply.input_tokens, reply.output_tokens) if count is not None]
        return Outcome(
            "ok" if problem is None else "unscored",
            score=score,
            output=redact(reply.output)[:_LONGEST_OUTPUT],
            error=problem,
            cost=reply.cost,
            tokens=sum(tokens) if tokens else None,
            seconds=seconds,
            **asdict(measure(case, reply, score)),
        )

    async def _reply(self, config: Config, case: Case, key: str) -> tuple[Reply, float]:
        # Where more calls follow before the outcome is stored, a kill must not lose this one.
        keep = self.scorer.calls or self._setup.settings.repeats > 1
        if keep and (found := self._store.get(key)):
            return Reply(**found["reply"]), found["seconds"]

        async def attempt() -> tuple[Reply, float | None]:
            reply = await self._target(config, case.input)
            return reply, reply.cost

        try:
            reply, seconds = await self.meter.call("target", attempt)
        except (KeepgateError, GaveUpError):
            raise
        except Exception as error:
            raise _CrashError(describe(error)) from None
        if keep:
            self._store.put(key, {"reply": redact_all(asdict(reply)), "seconds": seconds})
        return reply, seconds


class _CrashError(Exception):
    pass


def _mean(outcomes: Sequence[Outcome]) -> Outcome:
    """Repeats of a case are one case of evidence."""
    answered = [outcome for outcome in outcomes if outcome.status == "ok"]
    if len(outcomes) == 1 or not answered:
        return outcomes[0]
    means: dict[str, Any] = {}
    for name in _MEASURES:
        values = [value for outcome in answered if (value := getattr(outcome, name)) is not None]
        means[name] = fmean(values) if values else None
    means["score"] *= len(answered) / (len(answered) + sum(o.status == "crashed" for o in outcomes))
    return replace(answered[0], **means)
