"""One config on one case. Screening and the gate both come through here."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any

from keepgate.errors import KeepgateError, SetupError, UnusableReplyError
from keepgate.evaluation.faults import describe, redacted_line
from keepgate.evaluation.ledger import Ledger
from keepgate.evaluation.messages import Setup
from keepgate.evaluation.meter import GaveUpError, Meter
from keepgate.evaluation.results import Results
from keepgate.evaluation.stage import Stage
from keepgate.evaluation.store import Store
from keepgate.models import chat_model, price_of
from keepgate.records import Case, Config, Outcome, Reply
from keepgate.scoring import load_scorer, measure
from keepgate.secrets import redact, redact_all
from keepgate.targets.loading import Target, load_target
from keepgate.targets.usage import observed, usage_of

_LONGEST_OUTPUT = 20_000
_MEASURES = ("score", "cost", "tokens", "seconds", "refused", "hallucinated", "precision", "tool_calls")


class Runner:
    def __init__(self, setup: Setup, store: Store, ledger: Ledger, stage: Stage | None) -> None:
        self._settings = settings = setup.settings
        self._ledger, self._stage = ledger, stage
        self.meter = Meter(ledger, settings)
        model = settings.model
        if model and settings.target in ("chat", "router") and price_of(model.name, 1, 1, model) is None:
            ledger.require_price(f"The price of {model.name}")
        self._target, at_once = _target_of(setup)
        # A case keeps its place until it is scored and stored, so that few are ever in flight.
        self.places = asyncio.Semaphore(at_once)
        self.scorer = load_scorer(settings.scorer, self.ask if model else None, settings.timeout)
        self.results = Results(setup, store, self.scorer.sees_case)
        # Now, since its imports would stall the calls in flight and pass for their latency.
        self._chat: Any = chat_model(model) if model and self.scorer.calls else None
        ledger.calls_a_case = self.calls_a_case

    @property
    def calls_a_case(self) -> int:
        return (1 + self.scorer.calls) * self._settings.repeats

    async def run(
        self, config: Config, version: str, case: Case, occasion: str = "", *, store: bool = True
    ) -> Outcome:
        """Pay for a result, and store it. `occasion` names the comparison that it is timed in."""
        cold = not self._ledger.timings
        async with self._place(config):
            outcome = _mean(
                [await self._once(config, version, case, n) for n in range(self._settings.repeats)]
            )
            # The first calls also pay for imports and connections, whichever side they are on.
            outcome = replace(outcome, seconds=None) if cold and occasion else outcome
            if store:
                self.results.put(version, case, outcome, occasion)
        self._ledger.cases += 1
        return outcome

    async def time_again(
        self, config: Config, version: str, case: Case, outcome: Outcome, occasion: str
    ) -> Outcome:
        """The outcome with a new timing. Its score stays: a second try must not mend it."""
        outcome, cold = replace(outcome, seconds=None), not self._ledger.timings
        if outcome.status in ("ok", "unscored"):
            async with self._place(config):
                with suppress(GaveUpError, _CrashError):
                    timings = [
                        (await self._reply(config, case)).seconds for _ in range(self._settings.repeats)
                    ]
                    outcome = replace(outcome, seconds=None if cold else _mean_of(timings))
        self.results.amend(version, case, outcome, occasion)
        return outcome

    async def ask(self, messages: Sequence[Mapping[str, str]]) -> str:
        settings = self._settings.model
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
            return await self.meter.call("model", attempt)
        except KeepgateError:
            raise
        except Exception as error:
            cause = error if isinstance(error, GaveUpError) else describe(error)
            raise UnusableReplyError(f"The model did not answer: {cause}") from None

    @asynccontextmanager
    async def _place(self, config: Config) -> AsyncIterator[None]:
        async with self._stage.showing(config) if self._stage else nullcontext(), self.places:
            yield

    async def _once(self, config: Config, version: str, case: Case, repeat: int) -> Outcome:
        # Where more calls follow before the outcome is stored, a kill must not lose this one.
        keep = self.scorer.calls or self.scorer.plain or self._settings.repeats > 1
        if not (keep and (reply := self.results.reply(version, case, repeat))):
            try:
                reply = await self._reply(config, case)
            except GaveUpError as error:
                return Outcome("outage", error=str(error))
            except _CrashError as error:
                return Outcome("crashed", error=str(error))
            if keep:
                self.results.put_reply(version, case, repeat, reply)
        try:
            score, problem = await self._score(case, reply), None
        except UnusableReplyError as error:
            score, problem = None, redacted_line(str(error))
        except GaveUpError as error:
            score, problem = None, f"The scorer did not answer: {error}"
        self._ledger.calls_a_case = self.calls_a_case
        tokens = [count for count in (reply.input_tokens, reply.output_tokens) if count is not None]
        return Outcome(
            "ok" if problem is None else "unscored",
            score=score,
            output=redact(reply.output)[:_LONGEST_OUTPUT],
            error=problem,
            cost=reply.cost,
            tokens=sum(tokens) if tokens else None,
            seconds=reply.seconds,
            **asdict(measure(case, reply, score)),
        )

    async def _reply(self, config: Config, case: Case) -> Reply:
        async def attempt() -> tuple[Reply, float | None]:
            reply = await self._target(config, case.input)
            self._ledger.timings.append(reply.seconds or 0.0)
            return reply, reply.cost

        try:
            return await self.meter.call("target", attempt)
        except (KeepgateError, GaveUpError):
            raise
        except Exception as error:
            raise _CrashError(describe(error)) from None

    async def _score(self, case: Case, reply: Reply) -> float:
        if not self.scorer.plain:
            return await self.scorer.score(case, reply)

        # It may be a judge with a client of its own, so it gets a provider's treatment.
        async def attempt() -> tuple[float, float | None]:
            model = self._settings.model
            score, seen = await observed(self.scorer.score, case, reply, model=model)
            self._ledger.calls += max(len(seen.calls) - counted, 0)
            self.scorer.calls = max(self.scorer.calls, len(seen.calls))
            return score, usage_of(seen.calls, model).cost if seen.calls else 0.0

        counted = self.scorer.calls
        return await self.meter.call("scorer", attempt, counted)


class _CrashError(Exception):
    pass


def _target_of(setup: Setup) -> tuple[Target, int]:
    """The target, and how many calls it takes at once."""
    settings = setup.settings
    if not settings.dask:
        return load_target(
            settings.target, settings.model, settings.router, setup.root
        ), settings.calls_at_once
    from keepgate.evaluation.cluster import Cluster

    cluster = Cluster(setup)
    # A longer queue on Dask would be taken for hung calls.
    return cluster, min(settings.calls_at_once, 2 * cluster.threads)


def _mean(outcomes: Sequence[Outcome]) -> Outcome:
    """Repeats of a case are one case of evidence."""
    answered = [outcome for outcome in outcomes if outcome.status == "ok"]
    crashed = [outcome for outcome in outcomes if outcome.status == "crashed"]
    if len(outcomes) == 1 or not answered:
        return (crashed or outcomes)[0]
    means: dict[str, Any] = {name: _mean_of([getattr(o, name) for o in answered]) for name in _MEASURES}
    means["score"] *= len(answered) / (len(answered) + len(crashed))
    return replace(answered[0], **means)


def _mean_of(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
