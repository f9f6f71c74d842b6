"""What the graph can ask of its worker."""

from __future__ import annotations

import asyncio
import importlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from keepgate.config.values import version_of
from keepgate.errors import BudgetError
from keepgate.evaluation.ledger import Ledger
from keepgate.evaluation.messages import Answer, Comparison, Question, Setup
from keepgate.evaluation.overlap import Overlap
from keepgate.evaluation.pairing import Borrowed, Pairing
from keepgate.evaluation.proposing import Proposing
from keepgate.evaluation.runner import Runner
from keepgate.evaluation.stage import Stage
from keepgate.evaluation.staleness import has_drifted
from keepgate.evaluation.store import KEPT_SECONDS, Store
from keepgate.project.folder import Folder
from keepgate.records import Case, Config, Outcome

_INSPECT = "keepgate.evaluation.inspect_eval"
_REMOTE_KEPT_SECONDS = 12 * 3600


class Evaluator:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._folder, settings = setup, Folder(setup.root), setup.settings
        # A service can be redeployed unseen, unless `revision` names what it runs.
        unseen = (settings.applier or "://" in settings.target) and settings.revision is None
        self._store = Store(self._folder.data, _REMOTE_KEPT_SECONDS if unseen else KEPT_SECONDS)
        self.ledger = Ledger(setup, self._store)
        self._stage = Stage(settings.applier, setup) if settings.applier else None

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self._setup, self._store, self.ledger, self._stage)

    async def load(self, proposers: list[str]) -> None:
        """Import the project's code, so that a mistake shows before any call."""
        self._proposing = Proposing(self._setup, self._store, self._runner, proposers)

    async def screen(
        self, work: Sequence[tuple[Config, list[Case]]], fresh: bool = False
    ) -> list[Outcome | None]:
        """An outcome for each config on each of its cases, or None where the budget ran out.

        With `fresh`, stored results are passed over.
        """

        async def one(config: Config, version: str, case: Case) -> Outcome | None:
            if not fresh and (found := self._runner.results.get(version, case)):
                return found.outcome
            try:
                return await self._runner.run(config, version, case)
            except BudgetError:
                return None

        named = [(config, version_of(config), cases) for config, cases in work]
        tasks = [asyncio.create_task(one(c, v, case)) for c, v, cases in named for case in cases]
        try:
            outcomes = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        return outcomes

    async def ask(self, questions: Sequence[Question]) -> None:
        for question in questions:
            self._proposing.ask(question)

    async def answers(self, keys: Sequence[str]) -> list[Answer]:
        return [answer for key in keys if (answer := await self._proposing.answer(key))]

    async def compare(self, comparison: Comparison) -> dict[str, Any]:
        """The gate's judgement as plain data, with the name of its log."""
        pairing, log = await self._look(comparison, ())
        if pairing.borrowed and pairing.look.judgement().verdict == "released":
            try:
                drifted = await has_drifted(self._runner, pairing, comparison)
            except BudgetError:
                drifted = True
            # Both looks then have to pass, so the second adds nothing to the chance of releasing noise.
            if drifted:
                pairing, log = await self._look(comparison, pairing.borrowed)
        cut_short = pairing.fault if not pairing.look.decided else None
        if cut_short and not isinstance(cut_short, BudgetError):
            raise cut_short
        judgement = asdict(pairing.look.judgement())
        if not cut_short:
            pairing.close()
        else:
            if judgement["verdict"] == "released" and not comparison.fitted_to_budget:
                reason = f"Cut short before the guards had seen enough cases. {judgement['reason']}"
                more = len(comparison.cases) - judgement["cases"]
                judgement |= {"verdict": "inconclusive", "reason": reason, "more_cases": more}
            judgement["reason"] += f" {cut_short} The results so far are kept for the next run."
        return {**judgement, "log": log, "cut_short": bool(cut_short)}

    async def _look(self, comparison: Comparison, distrust: Sequence[Borrowed]) -> tuple[Pairing, str]:
        # Not earlier, beside the search: openai's client crashes on a half-imported httpx.
        inspect_eval = await asyncio.to_thread(importlib.import_module, _INSPECT)
        settings = self._setup.settings
        most = -(-settings.calls_at_once // len(comparison.sides))
        overlap = Overlap(most)
        pairing = Pairing(self._runner, comparison, settings.gate, overlap, distrust)
        # An applier's system is switched once for all the cases in flight, so it gets many.
        log = await inspect_eval.evaluate(
            pairing, comparison, self._folder.logs, lambda: most if self._stage else overlap.cases()
        )
        return pairing, log

    async def clear_stage(self) -> list[str]:
        return await self._stage.clear() if self._stage else []

    async def install(self, released: Config) -> None:
        if self._stage:
            await self._stage.install(released)
