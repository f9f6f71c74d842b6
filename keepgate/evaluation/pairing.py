"""Running the sides of a comparison on the same cases, and feeding the gate in a fixed order."""

from __future__ import annotations

import asyncio
from collections import Counter
from dataclasses import replace

from keepgate.config.values import version_of
from keepgate.evaluation.messages import Comparison
from keepgate.evaluation.runner import Runner
from keepgate.gate import Look, Row, Rules
from keepgate.project.inputs import digest
from keepgate.records import Case, Outcome

_RETIMED = 32
_SLOW = 0.05
"""Seconds below which no difference in latency counts, so that nothing has to be timed again."""


class Pairing:
    def __init__(self, runner: Runner, comparison: Comparison, rules: Rules) -> None:
        self._runner, self._comparison = runner, comparison
        self.versions = {side: version_of(config) for side, config in comparison.sides.items()}
        self._name = digest(self.versions)
        cases = comparison.cases
        sealed = [case for case in cases if case.split == "sealed"]
        domains = Counter(case.domain for case in sealed if case.domain)
        self.look = Look(len(sealed), comparison.level, rules, sum(c.must_pass for c in cases), domains)
        self._waiting: dict[int, Row] = {}
        self._fed = 0
        self.stopped = False
        self.fault: Exception | None = None

    async def run(self, index: int) -> dict[str, Outcome] | None:
        """Each side's outcome on one case, or None if the comparison has stopped."""
        if self.stopped:
            return None
        case = self._comparison.cases[index]
        try:
            outcomes = await self._outcomes(index, case)
            self._waiting[index] = Row(
                case, outcomes["candidate"], outcomes["released"], outcomes.get("anchor")
            )
            # In the cases' order, not the order of arrival: quick answers are not a fair sample.
            while self._fed in self._waiting and not self.look.decided:
                self.look.add(self._waiting.pop(self._fed))
                self._fed += 1
        except Exception as error:
            self.stopped, self.fault = True, self.fault or error
            return None
        self.stopped = self.stopped or self.look.decided
        return outcomes

    async def _outcomes(self, index: int, case: Case) -> dict[str, Outcome]:
        sides = list(self.versions)
        sides = sides[index % len(sides) :] + sides[: index % len(sides)]
        stored = {side: found for side in sides if (found := self._runner.stored(self.versions[side], case))}
        outcomes = {side: outcome for side, (outcome, _) in stored.items()}
        outcomes |= await self._pay([side for side in sides if side not in stored], case)
        stale = [side for side, (_, timed_in) in stored.items() if timed_in != self._name]
        if stale and (_needs_timing(index, outcomes) or self.look.wants_timing):
            return outcomes | await self._pay(stale, case)
        return outcomes | {side: replace(outcomes[side], seconds=None) for side in stale}

    async def _pay(self, sides: list[str], case: Case) -> dict[str, Outcome]:
        configs = self._comparison.sides
        calls = (self._runner.run(configs[side], self.versions[side], case, self._name) for side in sides)
        outcomes = {}
        for side, result in zip(sides, await asyncio.gather(*calls, return_exceptions=True), strict=True):
            if isinstance(result, BaseException):
                raise result
            outcomes[side] = result
        return outcomes


def _needs_timing(index: int, outcomes: dict[str, Outcome]) -> bool:
    """The first cases give the median. After them, only what may be a slow tail is timed again."""
    seconds = [outcome.seconds or 0.0 for outcome in outcomes.values()]
    if index < _RETIMED:
        return max(seconds) >= _SLOW
    return (outcomes["candidate"].seconds or 0.0) > 3 * min(seconds) + _SLOW
