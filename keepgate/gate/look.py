"""One look at the sealed cases."""

from __future__ import annotations

import math
from collections.abc import Mapping
from statistics import NormalDist

from keepgate.gate.guards import LAST, RUNNING, inspect
from keepgate.gate.judgement import Guard, Interval, Judgement, Row
from keepgate.gate.pairs import Pairs
from keepgate.gate.quality import score_of
from keepgate.gate.rules import Rules, fewest_cases
from keepgate.gate.verdicts import Conclusion, futile, route, rule
from keepgate.records import Outcome

PASS_MARK = 0.5
CHECK_EVERY = 8
"""Rows between searches for an objection while quality is still open."""


class Look:
    """Takes rows in an order that was fixed beforehand, and ignores any that come once it is decided.

    `total` sealed cases may be used, and `must_pass` rows come first. `domains` counts the sealed cases
    of each domain: with it, a look need not wait for domains that do not exist.
    """

    def __init__(
        self,
        total: int,
        level: float,
        rules: Rules,
        must_pass: int = 0,
        domains: Mapping[str, int] | None = None,
    ) -> None:
        if not 0 < level < 0.5:
            raise ValueError(f"A look's level is between 0 and 0.5, not {level}.")
        self._total, self._level = total, level
        self._released = Pairs("released", total, level, rules, domains)
        self._anchor = Pairs("anchor", total, level, rules, domains)
        self._unchecked = must_pass
        self._broke: list[str] = []
        self._unjudged: list[str] = []
        self._failed: dict[str, dict[str, int]] = {}
        self._phase = RUNNING
        self._settled = total < fewest_cases(level)

    @property
    def decided(self) -> bool:
        return bool(self._broke) or (self._settled and self._unchecked <= 0)

    @property
    def wants_timing(self) -> bool:
        """Whether a latency guard sees signs of harm, and needs more cases timed on both sides."""
        return any(g.name.startswith("latency") and g.status == "undecided" for g in self._guards())

    def add(self, row: Row) -> None:
        if self.decided:
            return
        self._count_failures(row)
        if row.case.must_pass or row.case.split == "search":
            self._check(row)
        if row.case.split == "sealed" and not self._settled:
            self._released.add(row.case, row.candidate, row.released)
            if row.anchor:
                self._anchor.add(row.case, row.candidate, row.anchor)
            self._settled = self._settle()

    def judgement(self) -> Judgement:
        pairs, guards = self._released, self._guards()
        conclusion = self._rule(guards)
        metrics = dict(zip(("released", "candidate"), pairs.metrics(), strict=True))
        if self._anchor.quality.seen:
            metrics["anchor"] = self._anchor.metrics()[0]
        return Judgement(
            verdict=conclusion.verdict,
            reason=conclusion.reason,
            level=self._level,
            cases=pairs.quality.seen,
            gain=pairs.quality.gain if pairs.quality.scores.count else None,
            fixed=tuple(pairs.fixed),
            broken=tuple(dict.fromkeys([*self._broke, *pairs.broken])),
            guards=guards,
            metrics=metrics,
            failed={side: dict(counts) for side, counts in self._failed.items()},
            more_cases=conclusion.more_cases,
            cost_rise=self._cost_rise(),
        )

    def _cost_rise(self) -> Interval | None:
        _, sums = self._released.spend
        low, high = sums.rise(-NormalDist().inv_cdf(self._level))
        if not sums.baseline or not math.isfinite(high):
            return None
        return Interval(sums.candidate / sums.baseline - 1, max(low, -1.0), high)

    def _count_failures(self, row: Row) -> None:
        for side in ("candidate", "released", "anchor"):
            outcome: Outcome | None = getattr(row, side)
            if outcome:
                counts = self._failed.setdefault(side, {"crashed": 0, "outage": 0, "unscored": 0})
                if outcome.status != "ok":
                    counts[outcome.status] += 1
                elif score_of(outcome) is None:
                    counts["unscored"] += 1

    def _check(self, row: Row) -> None:
        self._unchecked -= 1
        ours = score_of(row.candidate)
        if ours is not None and ours >= PASS_MARK:
            return
        theirs = [score_of(outcome) for outcome in (row.released, row.anchor) if outcome]
        if ours is not None and any(score is not None and score >= PASS_MARK for score in theirs):
            self._broke.append(row.case.key)
        elif ours is None or None in theirs:
            self._unjudged.append(row.case.key)

    def _guards(self) -> tuple[Guard, ...]:
        return inspect(self._released, self._anchor if self._anchor.quality.seen else None, self._phase)

    def _settle(self) -> bool:
        pairs = self._released
        passed = route(pairs)
        if pairs.quality.seen >= self._total or (not passed and futile(pairs, self._level)):
            self._phase = LAST
            return True
        if not passed and pairs.quality.seen % CHECK_EVERY:
            return False
        statuses = {guard.status for guard in self._guards()}
        return "objects" in statuses or (bool(passed) and statuses <= {"ok", "not measured"})

    def _rule(self, guards: tuple[Guard, ...]) -> Conclusion:
        quality, fewest = self._released.quality, fewest_cases(self._level)
        if self._broke:
            return Conclusion("rejected", f"A must_pass case broke: {self._broke[0]}.")
        if self._total < fewest:
            reason = f"Nothing can pass on {self._total} sealed cases: at least {fewest} are needed"
            more = fewest - self._total
            return Conclusion("inconclusive", f"{reason}, and far more for a small gain. Add cases.", more)
        if not quality.scores.count:
            return self._nothing_compared()
        conclusion = rule(self._released, guards, self._level, finished=self._settled)
        if conclusion.verdict == "released" and (unknown := len(self._unjudged) + max(self._unchecked, 0)):
            reason = f"{unknown} of the must_pass cases could not be judged. Try again."
            return Conclusion("inconclusive", f"{reason} {conclusion.reason}", unknown)
        return conclusion

    def _nothing_compared(self) -> Conclusion:
        seen, fewest = self._released.quality.seen, fewest_cases(self._level)
        if not seen:
            reason = f"Cut short before any sealed case: at least {fewest} are needed."
            return Conclusion("inconclusive", reason, fewest)
        causes = [(side, kind, n) for side, kinds in self._failed.items() for kind, n in kinds.items() if n]
        listed = ", ".join(f"{side} {kind}: {count}" for side, kind, count in causes)
        reason = f"None of {seen} sealed cases could be compared ({listed}). Mend the cause and try again."
        if all(kind == "outage" for _, kind, _ in causes):
            return Conclusion("inconclusive", reason, seen)
        return Conclusion("error", reason)
