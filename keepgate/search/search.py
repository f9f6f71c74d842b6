"""The search as the loop sees it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from keepgate.search.choice import Choice
from keepgate.search.cost import cost_rises, lapse_rises
from keepgate.search.evidence import Evidence
from keepgate.search.fitting import Fit
from keepgate.search.outlook import Outlook, newcomer, outlooks
from keepgate.search.planning import Planner
from keepgate.search.pool import Pool
from keepgate.search.quality import expected
from keepgate.search.records import Entry, Estimate, Fits, Mixture, Standing, Terms, Trial
from keepgate.search.reserve import promising, reserve, undecided

PLACES = 1 / 45
"""Places in the pool for each call of the budget."""
FEWEST_PLACES, MOST_PLACES = 4, 90
SURE = 0.9
BOLDNESS = 1.1
MOST_ON = 0.9
MOST_RISK = 5.0
GIVE_UP = 0.45
"""An edit is dropped when its upside is this share of a newcomer's."""
LAST_CALL = 0.3
"""With less of the search left than this, a new edit could not prove itself."""
SETTLED = 0.001
ROUNDS = 36
FEWEST_TRIALS = 6
FAIR_TRIALS = 20
THOROUGH_TRIALS = 100
LEAST_ON = 0.04
DRY_ON = 0.2
FIRST_OUTLOOK = Outlook(gain=0, spread=0, chance=0.3, upside=0.01, regret=0.01, risk=0.1)


class Search:
    """`spent` and `left` are calls of this run, and `left` includes what the gate will need."""

    def __init__(
        self, cases: Sequence[str], terms: Terms, *, seed: int, concurrency: int, pool: int | None = None
    ) -> None:
        self.terms = terms
        self._concurrency, self._fixed_places = concurrency, pool
        self._random = np.random.default_rng(seed)
        self._evidence, self._pool = Evidence(cases), Pool()
        self._planner = Planner(self._pool, self._evidence, self._random)
        self._fit: Fit | None = None
        self._choice: Choice | None = None
        self._standing, self._newcomer = Standing(), FIRST_OUTLOOK
        self._outlooks: dict[str, Outlook] = {}
        self._estimates: dict[str, Estimate] = {}
        self._shown: Counter[int] = Counter()
        self._room = MOST_PLACES
        self._dry = self._stuck = False

    @property
    def open(self) -> Mixture:
        """The edits that are under trial or wait for a place."""
        return tuple(self._pool.open)

    def add(self, entry: Entry, status: str = "open") -> None:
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
        places = self._places(spent + left)
        free = places - sum(map(self._needs_place, self._pool.open))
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
        size = max(min(budget // ROUNDS, 192), min(2 * self._concurrency, budget // 20), 8)
        size = min(size, searching if searching > 0 else left)
        self._room = self._places(budget)
        mixtures = self._planner.mixtures(self._chances(budget), max(size, 0), fits)
        trials = self._planner.trials(mixtures, self._choice, fits)
        self._stuck = not trials
        return trials

    def refit(self, fits: Fits) -> Standing:
        pool, evidence = self._pool, self._evidence
        if not evidence.count:
            return self._standing
        tried = [id for id in pool.open if evidence.trials[id]]
        table = evidence.table([*pool.live, *tried])
        self._fit = Fit(table, pool.levels(table.edits), len(evidence.cases), self._fit)
        rises = cost_rises(table, pool.sizes(table.edits))
        lapses = dict(zip(table.edits, lapse_rises(table), strict=True))
        tolerance = max(self.terms.rules.refusal_rise, self.terms.rules.hallucination_rise)
        barred = [id for id in tried if lapses[id] > tolerance]
        for id in barred:
            pool.drop(id)
        self._choice = choice = Choice(pool, self._fit.quality, rises, evidence.varies)
        self._standing = choice.best(
            pool.in_order(self._standing.best), pool.in_order(tried), self.terms, fits
        )
        self._outlooks = outlooks(choice, self._standing.best, tried, self._random)
        self._newcomer = newcomer(choice, self._standing.best, self._random)
        for n, id in enumerate(tried, len(pool.live)):
            self._estimates[id] = self._estimate(id, math.expm1(rises.mean[n]) if rises.measured else None)
        for id in barred:
            reason = f"It raises refusals or hallucinations by {100 * lapses[id]:.0f} points or more."
            self._estimates[id] = replace(self._estimates[id], reason=reason)
        crowded = not self._dry and 2 * sum(map(self._needs_place, pool.open)) > self._room
        losers = [id for id in tried if id in barred or self._lost(id, crowded)]
        for id in losers:
            pool.drop(id)
        return replace(self._standing, dropped=tuple(self._estimates[id] for id in losers))

    def over(self, spent: int, left: int, dry: bool) -> bool:
        """Whether to stop searching. `dry`: the proposers have nothing new."""
        self._dry = dry
        if self._stuck or left <= 0:
            return True
        if left <= self._reserve(spent, left) and self.worth_a_look(left):
            return True
        return (dry or self._all_pass()) and self._settled(spent, left)

    def worth_a_look(self, left: int) -> bool:
        """A look spends part of the error budget, so a poor prospect is left to the next run."""
        return promising(self._standing, self.terms, left)

    def _settled(self, spent: int, left: int) -> bool:
        """Whether more trials could change neither the best mixture nor the decision to look."""
        fewest = min((self._evidence.trials[id] for id in self._pool.open), default=math.inf)
        if not self._evidence.varies:
            return fewest >= 5 * FEWEST_TRIALS and self._evidence.count - len(self._evidence.worst) >= 150
        # An edit that acts on few cases looks like nothing until it has met some of them.
        doubtful = (id for id in self._pool.open if self._needs_place(id))
        if spent < left and any(self._evidence.trials[id] < THOROUGH_TRIALS for id in doubtful):
            return False
        regret = sum(self._outlook(id).regret for id in self._pool.open)
        small = regret <= SETTLED + 0.02 * self._standing.gain
        return fewest >= FEWEST_TRIALS and small and not undecided(self._standing, self.terms)

    def _all_pass(self) -> bool:
        worst = self._evidence.worst
        enough = self._evidence.count >= min(2 * len(self._evidence.cases), 200)
        return enough and all(score == 1 for score in worst.values())

    def _reserve(self, spent: int, left: int) -> int:
        return reserve(self._standing, self.terms, spent, left)

    def _places(self, budget: int) -> int:
        return self._fixed_places or min(max(round(budget * PLACES), FEWEST_PLACES), MOST_PLACES)

    def _outlook(self, id: str) -> Outlook:
        return self._outlooks.get(id, self._newcomer)

    def _needs_place(self, id: str) -> bool:
        """Proven edits need none. Nor do a parameter's levels, since only one is on at a time."""
        if self._fixed_places:
            return self._outlook(id).chance < SURE and self._evidence.trials[id] < 150
        return self._outlook(id).chance < SURE and self._pool.entries[id].value is None

    def _chances(self, budget: int) -> dict[str, float]:
        """How often to have each edit on: about as often as it is likely to belong in the best mixture."""
        waiting = set([id for id in self._pool.open if self._needs_place(id)][self._places(budget) :])
        active = {id: self._outlook(id) for id in self._pool.open if id not in waiting}
        if self._fixed_places == 1:
            return {id: 0.5 if self._needs_place(id) else float(id in self._standing.best) for id in active}
        # With few edits there is little to choose between, and an even split measures each best.
        least = 0.5 / max(len(active), 1)
        chances = {
            id: min(max(BOLDNESS * o.chance, least, LEAST_ON), MOST_ON, 1 - least) for id, o in active.items()
        }
        if self._dry:
            chances |= {id: max(chances[id], DRY_ON) for id in active if self._needs_place(id)}
        # Where edits can do great harm, a crowded mixture fails on every case and teaches nothing.
        risk = sum(chances[id] * o.risk for id, o in active.items() if self._needs_place(id))
        thinning = min(MOST_RISK / max(risk, 1e-9), 1)
        return {id: chance * thinning if self._needs_place(id) else chance for id, chance in chances.items()}

    def _lost(self, id: str, crowded: bool) -> bool:
        if id in self._standing.best or self._evidence.trials[id] < FEWEST_TRIALS:
            return False
        outlook = self._outlooks[id]
        if self._fixed_places and self._evidence.trials[id] >= 150:
            return True
        if self._evidence.trials[id] < (FAIR_TRIALS if crowded else THOROUGH_TRIALS):
            return outlook.gain + 3 * outlook.spread < 0 and self._evidence.varies
        # Giving up early pays only when another edit can have the place.
        replaceable = self._needs_place(id) and crowded
        return outlook.upside <= (GIVE_UP if replaceable else GIVE_UP / 6) * self._newcomer.upside

    def _estimate(self, id: str, rise: float | None) -> Estimate:
        outlook, trials = self._outlooks[id], self._evidence.trials[id]
        cost = "" if rise is None else f" at {rise:+.0%} cost"
        reason = (
            f"{100 * outlook.gain:+.1f} ± {100 * outlook.spread:.1f} points{cost} over {trials} trials:"
            f" {outlook.chance:.0%} likely to belong in the best mixture"
        )
        return Estimate(id, outlook.gain, outlook.spread, rise, trials, reason)
