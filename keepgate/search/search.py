"""The search as the loop sees it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keepgate.search.choice import Choice
from keepgate.search.cost import cost_rises, lapse_rises
from keepgate.search.evidence import Evidence, Table
from keepgate.search.fitting import Fit
from keepgate.search.outlook import newcomer, outlooks
from keepgate.search.planning import Planner
from keepgate.search.pool import Pool
from keepgate.search.quality import expected
from keepgate.search.records import Entry, Estimate, Fits, Mixture, Standing, Terms, Trial
from keepgate.search.reserve import promising, reserve, undecided
from keepgate.search.roster import Roster

LAST_CALL = 0.3
"""With a smaller share of the search left, a new edit could not prove itself."""
ROUNDS, SMALLEST_ROUND, LARGEST_ROUND = 36, 8, 192
LEAST_REGRET, REGRET_SHARE = 0.001, 0.01
"""What an early end may be expected to lose: this much, plus this share of the gain in hand."""


class Search:
    """`spent` and `left` are calls of this run, and `left` includes what the gate will need."""

    def __init__(
        self, cases: Sequence[str], terms: Terms, *, seed: int, concurrency: int, pool: int | None = None
    ) -> None:
        self.terms = terms
        self._concurrency = concurrency
        self._random = np.random.default_rng(seed)
        self._evidence, self._pool = Evidence(cases), Pool()
        self._planner = Planner(self._pool, self._evidence, self._random)
        self._roster = Roster(self._pool, self._evidence, pool)
        self._fit: Fit | None = None
        self._choice: Choice | None = None
        self._standing = Standing()
        self._estimates: dict[str, Estimate] = {}
        self._shown: Counter[int] = Counter()
        self._stuck = False

    @property
    def open(self) -> Mixture:
        """The edits that are under trial or wait for a place."""
        return tuple(self._pool.open)

    def add(self, entry: Entry, status: str = "open") -> None:
        """`status` is "dropped" or "live" for an edit that an earlier run settled."""
        self._stuck &= entry.id in self._pool.entries
        self._pool.add(entry, status)

    def drop(self, id: str) -> None:
        self._pool.drop(id)
        if id in self._standing.best:
            rest = self._pool.in_order(self._standing.best)
            self._standing = self._choice.forecast(rest) if self._choice else Standing()

    def observe(
        self, trial: Trial, score: float | None, cost: float | None, lapse: float | None = None
    ) -> None:
        """A score of None is no evidence. `lapse` is 1 for a refusal or a hallucination, else 0."""
        memorised = any(self._pool.memorised(id, trial.case) for id in trial.mixture)
        self._evidence.add(trial, None if memorised else score, cost, lapse)

    def estimate(self, id: str) -> Estimate:
        return self._estimates.get(id) or Estimate(id, 0.0, 0.0, None, 0, "not tried yet")

    def wanted(self, spent: int, left: int) -> int:
        """How many new edits to ask the proposers for now."""
        searching = left - self._reserve(spent, left)
        if not self._evidence.count or (self._all_pass() and self._pool.entries):
            return 0
        if searching < LAST_CALL * (spent + searching) and self._pool.open:
            return 0
        self._roster.budget = spent + left
        places = self._roster.places
        free = places - len(self._roster.contenders())
        # Each may cost several calls, and the first ones should not all be written from the same failures.
        return max(min(free, math.ceil(places / 2), searching // 16), 0)

    def failures(self, count: int) -> list[str]:
        """A fresh draw of cases that were seen to fail, and are likely to under the best mixture."""
        failed = np.array([case for case, score in self._evidence.worst.items() if score < 1], int)
        shortfall = np.full(len(self._evidence.cases), 0.5)
        if choice := self._choice:
            scores = expected(*choice.quality.odds(choice.on([self._standing.best])[0]))
            shortfall[choice.quality.cases] = 1 - scores[:-1]
        weights = (shortfall[failed] + 1e-9) / [1 + self._shown[case] for case in failed.tolist()]
        drawn = failed[np.argsort(self._random.exponential(size=len(failed)) / weights)[:count]].tolist()
        self._shown.update(drawn)
        return [self._evidence.cases[case] for case in drawn]

    def plan(self, spent: int, left: int, fits: Fits) -> list[Trial]:
        """The next round. With no edits yet, a baseline."""
        budget, searching = spent + left, left - self._reserve(spent, left)
        # Large enough to keep every connection busy, unless that would leave too few rounds to learn in.
        size = max(min(budget // ROUNDS, LARGEST_ROUND), min(2 * self._concurrency, budget // 20))
        # With much remembered, a small round would change little and still cost a whole refit.
        size = max(size, min(self._evidence.count // 64, 64, budget // 6))
        size = min(max(size, SMALLEST_ROUND), searching if searching > 0 else max(left, 0))
        self._roster.budget = budget
        mixtures = self._planner.mixtures(self._roster.chances(self._standing.best), size, fits)
        trials = self._planner.trials(mixtures, self._choice, budget, fits)
        self._stuck = not trials
        return trials

    def refit(self, fits: Fits) -> Standing:
        """Take in the observations so far, choose the best mixture and retire the losers."""
        pool, evidence = self._pool, self._evidence
        if not evidence.count:
            return self._standing
        tried = [id for id in pool.open if evidence.trials[id]]
        table = evidence.table([*pool.live, *tried])
        self._fit = Fit(table, pool.levels(table.edits), len(evidence.cases), self._fit)
        rises = cost_rises(table, pool.sizes(table.edits))
        barred = self._bar_lapses(table)
        self._choice = choice = Choice(pool, self._fit.quality, rises, evidence.varies)
        start = pool.in_order(self._standing.best)
        self._standing = choice.best(start, pool.in_order(tried), self.terms, fits)
        best = self._standing.best
        self._roster.outlooks = outlooks(choice, best, tried, self._random)
        self._roster.newcomer = newcomer(choice, best, self._random)
        for n, id in enumerate(tried, len(pool.live)):
            rise = math.expm1(rises.mean[n]) if rises.measured else None
            self._estimates[id] = self._estimate(id, rise, barred.get(id))
        losers = [*barred, *self._roster.losers(best)]
        for id in losers:
            pool.drop(id)
        return replace(self._standing, dropped=tuple(map(self.estimate, losers)))

    def over(self, spent: int, left: int, dry: bool) -> bool:
        """Whether to stop searching. `dry`: the proposers have nothing new."""
        self._roster.dry = dry
        if self._stuck or left <= 0:
            return True
        if left <= self._reserve(spent, left) and self.worth_a_look(left):
            return True
        if not (dry or self._all_pass()) or undecided(self._standing, self.terms):
            return False
        return self._roster.settled(LEAST_REGRET + REGRET_SHARE * self._standing.gain, thorough=spent < left)

    def worth_a_look(self, left: int) -> bool:
        """A look spends part of the error budget, so a poor prospect is left to the next run."""
        return promising(self._standing, self.terms, left)

    def _all_pass(self) -> bool:
        worst = self._evidence.worst
        enough = self._evidence.count >= min(2 * len(self._evidence.cases), 200)
        return enough and all(score == 1 for score in worst.values())

    def _reserve(self, spent: int, left: int) -> int:
        return reserve(self._standing, self.terms, spent, left)

    def _bar_lapses(self, table: Table) -> dict[str, str]:
        """Drop the edits that a guard would object to whatever they gain, and say why."""
        rules = self.terms.rules
        reasons = {
            id: f"It raises refusals or hallucinations by {100 * rise:.0f} points or more."
            for id, rise in zip(table.edits, lapse_rises(table), strict=True)
            if rise > max(rules.refusal_rise, rules.hallucination_rise) and id in self._pool.open
        }
        for id in reasons:
            self._pool.drop(id)
        return reasons

    def _estimate(self, id: str, rise: float | None, reason: str | None) -> Estimate:
        outlook, trials = self._roster.outlook(id), self._evidence.trials[id]
        cost = "" if rise is None else f" at {rise:+.0%} cost"
        reason = reason or (
            f"{100 * outlook.gain:+.1f} ± {100 * outlook.spread:.1f} points{cost} over {trials} trials:"
            f" {outlook.chance:.0%} likely to belong in the best mixture"
        )
        return Estimate(id, outlook.gain, outlook.spread, rise, trials, reason)
