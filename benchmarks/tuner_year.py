"""A year of keepgate's tuner in the simulated world.

The schedule, the drift detector, the choice of cases, the proposer, the search and the gate are the
product's own. This file stands in for the graph and the trace, which would take hours for 60 years.
"""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
from tuner_world import BOUNDS, DAYS, DEFAULTS, QUERIES_A_DAY, Queries, Setting, World

from keepgate.cases.identity import key_of, split_of
from keepgate.config.changes import PARAMETER
from keepgate.firewall.policy import Limits, Policy, Rule
from keepgate.gate import Look, Row, Rules, fewest_cases, level_of
from keepgate.proposers import built_in
from keepgate.records import Case, Outcome
from keepgate.runs.records import ObservedRun
from keepgate.search import Entry, Search, Terms
from keepgate.tuner import recent, schedule
from keepgate.tuner.drift import Traffic
from keepgate.tuner.regime import look_for_change
from keepgate.tuner.settings import TuneSettings

START, OWN_CASES, CONCURRENCY = date(2027, 1, 1), 200, 32


@dataclass
class Year:
    path: list[Setting] = field(default_factory=list)
    calls: int = 0
    alarms: list[int] = field(default_factory=list)


class Production:
    """The year's queries, and the runs that they become under each day's setting."""

    def __init__(self, world: World, seed: int) -> None:
        random = np.random.default_rng([seed, 2])
        days = np.concatenate([np.repeat(np.arange(DAYS), QUERIES_A_DAY), np.zeros(OWN_CASES, int)])
        self._queries = world.queries(days, random)
        self._texts = world.texts(self._queries, random)
        self._keys = [key_of(text) for text in self._texts]
        self._rows = {key: row for row, key in enumerate(self._keys)}
        self.own = [Case(key, "", "right", split_of(key)) for key in self._keys[-OWN_CASES:]]

    def runs(self, day: int, setting: Setting) -> Iterator[ObservedRun]:
        first, at = day * QUERIES_A_DAY, f"{START + timedelta(day)}T12:00:00+00:00"
        for row, score in enumerate(
            self._queries[first : first + QUERIES_A_DAY].scores(setting).tolist(), first
        ):
            told = {"score": score, "correction": None if score else "right"}
            yield ObservedRun("", at, self._keys[row], self._texts[row], "right" if score else "no", **told)

    def query(self, key: str) -> Queries:
        return self._queries[[self._rows[key]]]


def live_a_year(
    production: Production, settings: TuneSettings, seed: int, max_move: float | None = None
) -> Year:
    """At a regime change, a person approves at once whatever the gate has passed, and never frees it."""
    year, traffic, setting = Year(), Traffic(), DEFAULTS
    days: list[list[ObservedRun]] = []
    last = since = None
    changed, unanswered, answered, looked = 0, False, set(), []
    for day in range(DAYS):
        today = START + timedelta(day)
        cold = schedule.warming_up((run.at for runs in days for run in runs), today, settings)
        if not cold and (last is None or today >= schedule.next_day(last, settings)):
            finding = look_for_change(traffic, today, last, since, settings)
            last, since, unanswered = today, finding.since, unanswered or bool(finding.change)
            year.alarms += [day] if finding.change else []
            runs = days[max(day + 1 - recent.PERIODS * settings.period_days, changed) :]
            found = recent.recent_cases(itertools.chain(*runs), sampled=False)
            cases = recent.cases_to_tune_on(found, production.own)
            ranges = schedule.reach(_policy(max_move), {"params": setting}, {})
            free = {name: bounds for name, bounds in ranges.items() if unanswered or name not in answered}
            tuning = Tuning(production, cases, setting, settings.max_calls, looked)
            if (better := tuning.run(free, seed * DAYS + day)) != setting:
                answered |= {name for name in BOUNDS if unanswered and better[name] != setting[name]}
                setting, changed, unanswered, looked = better, day, False, []
            year.calls += tuning.spent
        days.append(list(production.runs(day, setting)))
        for run in days[-1]:
            traffic.add(run)
        year.path.append(setting)
    return year


def _policy(max_move: float | None) -> Policy:
    rules = tuple(Rule(PARAMETER, name, bounds, max_move) for name, bounds in BOUNDS.items())
    return Policy(rules, (), Limits(), "", "")


class Tuning:
    """One run of the loop: screen the proposer's values on search cases, then look at the sealed ones."""

    def __init__(
        self, production: Production, cases: list[Case], live: Setting, budget: int, looked: list[set[str]]
    ) -> None:
        self._production, self._live, self._budget, self._looked = production, live, budget, looked
        self._search = [case.key for case in cases if case.split == "search"]
        self._sealed = [case for case in cases if case.split == "sealed"]
        if looked and sum(case.key not in looked[0] for case in self._sealed) >= len(self._sealed) / 4:
            looked.clear()
        self._terms = Terms(len(self._sealed), level_of(len(looked) + 1), Rules(), 2 + (live != DEFAULTS))
        self._edits: dict[str, tuple[str, float]] = {}
        self.spent = 0

    @property
    def _left(self) -> int:
        return self._budget - self.spent

    def run(self, free: dict[str, list[float]], seed: int) -> Setting:
        search = Search(self._search, self._terms, seed=seed, concurrency=CONCURRENCY)
        rules = [{"kind": PARAMETER, "scope": name, "bounds": bounds} for name, bounds in free.items()]
        proposer = built_in("parameters", {"permitted": rules}, None, seed)
        best, dry = (), False
        while not search.over(self.spent, self._left, dry):
            if self.spent and not dry and search.wanted(self.spent, self._left) > 0:
                offers = asyncio.run(proposer.propose({"params": self._setting(best)}, [], []))
                dry = not sum(self._admit(search, self._setting(best), offer["params"]) for offer in offers)
            for trial in search.plan(self.spent, self._left, lambda _: True):
                outcome = self._call(self._setting(trial.mixture), trial.case)
                search.observe(trial, outcome.score, outcome.cost)
            earlier, best = best, search.refit(lambda _: True).best
            dry = dry and set(best) <= set(earlier)
        candidate = self._setting(best)
        worth = candidate != self._live and search.worth_a_look(self._left)
        return candidate if worth and self._passes(candidate) else self._live

    def _admit(self, search: Search, shown: Setting, offered: Setting) -> bool:
        name = next(name for name in BOUNDS if offered[name] != shown[name])
        id = f"{name}={offered[name]}"
        if new := id not in self._edits and offered[name] != self._live[name]:
            self._edits[id] = name, offered[name]
            search.add(Entry(id, name, 0, offered[name]))
        return new

    def _passes(self, candidate: Setting) -> bool:
        terms = self._terms
        total = min(terms.sealed, max(int(self._left // terms.calls_a_case), fewest_cases(terms.level)))
        look = Look(total, terms.level, terms.rules)
        self._looked.append({case.key for case in self._sealed})
        for case in self._sealed[:total]:
            anchor = self._call(DEFAULTS, case.key) if self._live != DEFAULTS else None
            look.add(Row(case, self._call(candidate, case.key), self._call(self._live, case.key), anchor))
            if look.decided:
                break
        return look.judgement().verdict == "released"

    def _setting(self, mixture: tuple[str, ...]) -> Setting:
        return self._live | dict(self._edits[id] for id in mixture)

    def _call(self, setting: Setting, key: str) -> Outcome:
        self.spent += 1
        return Outcome("ok", float(self._production.query(key).scores(setting)[0]), cost=1.0)
