"""Running the sides of a comparison on the same cases, and feeding the gate in a fixed order."""

from __future__ import annotations

import asyncio
import uuid
from collections import Counter
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from keepgate.config.values import version_of
from keepgate.evaluation.messages import Comparison
from keepgate.evaluation.overlap import Overlap
from keepgate.evaluation.results import Stored
from keepgate.evaluation.runner import Runner
from keepgate.evaluation.timing import Timing
from keepgate.gate import Look, Row, Rules
from keepgate.records import Case, Outcome

T = TypeVar("T")


@dataclass(frozen=True)
class Borrowed:
    """A stored result that was compared with one from another occasion."""

    side: str
    case: Case
    stored: Stored
    fixed: bool


class Pairing:
    def __init__(
        self,
        runner: Runner,
        comparison: Comparison,
        rules: Rules,
        overlap: Overlap,
        distrust: Sequence[Borrowed] = (),
    ) -> None:
        """The sides in `distrust` use no stored result."""
        self._distrusted = {old.side for old in distrust}
        self._unpaired: list[Borrowed] = []
        self._ours: set[str] = set()
        self._runner, self._comparison, self._overlap = runner, comparison, overlap
        self.versions = {side: version_of(config) for side, config in comparison.sides.items()}
        cases = comparison.cases
        sealed = [case for case in cases if case.split == "sealed"]
        domains = Counter(case.domain for case in sealed if case.domain)
        self.look = Look(len(sealed), comparison.level, rules, sum(c.must_pass for c in cases), domains)
        self._occasion, self._timing = uuid.uuid4().hex[:12], Timing(rules.latency_floor)
        self._waiting: dict[int, Row] = {}
        self._fed = 0
        self._crashed = False
        self.stopped = False
        self.fault: Exception | None = None
        runner.results.reopen(self.versions["candidate"])

    async def run(self, index: int) -> dict[str, Outcome] | None:
        """Each side's outcome on one case, or None if the comparison has stopped."""
        if self.stopped:
            return None
        case = self._comparison.cases[index]
        try:
            with self._overlap.case():
                outcomes = await self._outcomes(index, case)
            self._crashed |= outcomes["candidate"].status == "crashed"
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

    @property
    def borrowed(self) -> list[Borrowed]:
        """Without the few halves that this same comparison left when it was cut off."""
        return [old for old in self._unpaired if old.stored.occasion not in self._ours]

    def close(self) -> None:
        """After a look that ran to its verdict."""
        if self._crashed:
            self._runner.results.spoil(self.versions["candidate"])

    async def _outcomes(self, index: int, case: Case) -> dict[str, Outcome]:
        sides = list(self.versions)
        sides = sides[index % len(sides) :] + sides[: index % len(sides)]
        stored = {side: found for side in sides if (found := self._stored(side, case))}
        occasions = {stored[side].occasion if side in stored else self._occasion for side in sides}
        together = len(occasions) == 1 and "" not in occasions
        # A comparison that is taken up again counts the cases that it has timed already.
        wanted = self._timing.wanted() or (not together and self.look.wants_timing)
        timed = sides if wanted and not together else []
        outcomes = await _all(
            {side: self._outcome(side, case, stored.get(side), side in timed) for side in sides}
        )
        if together:
            self._ours |= occasions
        elif case.split == "sealed":
            fixed = (outcomes["candidate"].score or 0) > (outcomes["released"].score or 0)
            self._unpaired += [
                Borrowed(side, case, stored[side], fixed) for side in stored.keys() - {"anchor"}
            ]
        alarming = self._timing.alarming({side: outcome.seconds for side, outcome in outcomes.items()})
        if together or timed:
            return outcomes
        if alarming:
            return await _all({side: self._timed(side, case, outcomes[side]) for side in sides})
        return outcomes | {side: replace(outcomes[side], seconds=None) for side in stored}

    def _stored(self, side: str, case: Case) -> Stored | None:
        if side in self._distrusted:
            return None
        # Running only its crashes again would let a flaky candidate pass at the second try.
        return self._runner.results.get(self.versions[side], case, any_crash=side == "candidate")

    async def _outcome(self, side: str, case: Case, stored: Stored | None, timed: bool) -> Outcome:
        if stored:
            return await self._timed(side, case, stored.outcome) if timed else stored.outcome
        return await self._runner.run(self._comparison.sides[side], self.versions[side], case, self._occasion)

    async def _timed(self, side: str, case: Case, outcome: Outcome) -> Outcome:
        config, version = self._comparison.sides[side], self.versions[side]
        return await self._runner.time_again(config, version, case, outcome, self._occasion)


async def _all(work: Mapping[str, Awaitable[T]]) -> dict[str, T]:
    """Lets every call land before a fault is raised, so that what is paid for is stored."""
    results = {}
    for side, result in zip(work, await asyncio.gather(*work.values(), return_exceptions=True), strict=True):
        if isinstance(result, BaseException):
            raise result
        results[side] = result
    return results
