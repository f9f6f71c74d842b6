"""The search as the loop sees it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from keepgate import gate
from keepgate.search import prior
from keepgate.search.cost import fit_cost
from keepgate.search.evidence import Evidence
from keepgate.search.quality import Quality, fit_quality
from keepgate.search.records import Entry, Estimate, Fits, Mixture, Standing, Terms, Trial


class Search:
    def __init__(
        self, cases: Sequence[str], terms: Terms, *, seed: int, concurrency: int, pool: int | None = None
    ) -> None:
        self.terms = terms
        self._concurrency, self._pool = concurrency, pool
        self._random = np.random.default_rng(seed)
        self._evidence = Evidence(cases)
        self._entries: dict[str, Entry] = {}
        self._open: list[str] = []
        self._live: list[str] = []
        self._quality: Quality | None = None
        self._helps: dict[str, float] = {}
        self._estimates: dict[str, Estimate] = {}
        self._standing = Standing()
        self._stuck = False

    @property
    def open(self) -> Mixture:
        return tuple(self._open)

    def add(self, entry: Entry, status: str = "open") -> None:
        if entry.id not in self._entries:
            self._entries[entry.id] = entry
            if status == "open":
                self._open.append(entry.id)
                self._stuck = False
            elif status == "live":
                self._live = list(self._with_live([entry.id]))

    def drop(self, id: str) -> None:
        self._open = [e for e in self._open if e != id]

    def released(self, mixture: Iterable[str]) -> None:
        self._live = list(self._with_live(e for e in mixture if e not in self._live))
        self._open = [e for e in self._open if e not in self._live]
        self._standing = Standing()

    def observe(self, trial: Trial, score: float | None, cost: float | None) -> None:
        self._evidence.add(trial, score, cost, self._entries)

    def estimate(self, id: str) -> Estimate:
        return self._estimates.get(id) or Estimate(id, 0.0, 0.0, None, 0, "not tried yet")

    def wanted(self, spent: int, left: int) -> int:
        if not self.failures(1) or left - self._reserve(spent, left) < 0.3 * (spent + left):
            return 0
        return max(self._places(spent + left) - sum(self._helps.get(e, 0) < 0.9 for e in self._open), 0)

    def failures(self, count: int) -> list[str]:
        failing = [case for case, score in self._evidence.latest.items() if score < 1]
        return [self._evidence.cases[n] for n in self._random.permutation(failing)[:count]]

    def plan(self, spent: int, left: int, fits: Fits) -> list[Trial]:
        size = min(max((spent + left) // 40, 16), max(2 * self._concurrency, 64), left)
        weight = np.ones(len(self._evidence.cases))
        if self._quality:
            weight = self._quality.slopes(self._on(self._with_live(self._standing.best))) ** 2 + 1e-9
        doubtful = [e for e in self._open if self._helps.get(e, 0) < 0.9][: self._places(spent + left)]
        active = [e for e in self._open if e in doubtful or self._helps.get(e, 0) >= 0.9]
        trials: list[Trial] = []
        for _ in range(size // 4):
            drawn = [e for e in active if self._random.random() < min(self._helps.get(e, 0.4), 0.9)]
            mixture = self._with_live(
                self._fitting([drawn[n] for n in self._random.permutation(len(drawn))], fits)
            )
            taken, number = self._evidence.taken(mixture), self._evidence.number
            seen = {number[c] for e in mixture for c in self._entries[e].written_from if c in number}
            order = np.argsort(self._random.exponential(size=len(weight)) / weight).tolist()
            cases = [c for c in order if c not in taken and c not in seen][:4]
            taken.update(cases)
            trials += [Trial(mixture, self._evidence.cases[c]) for c in cases]
        self._stuck = not trials
        return sorted(trials, key=lambda trial: trial.mixture)

    def refit(self, fits: Fits) -> Standing:
        if not self._evidence.rows:
            return self._standing
        table = self._evidence.table([*self._live, *self._open])
        quality = self._quality = fit_quality(table, len(self._evidence.cases), self._quality)
        live = self._on(self._live)
        measured = fit_cost(table, live)
        rises = np.zeros(len(live)) if measured is None else measured
        slope = float(quality.slopes(self._on(self._with_live(self._standing.best))).mean())
        mean, variance = prior.moments(quality.belief)
        bar = 0.02 + 0.2 * rises / max(slope, 0.02)
        helps = (quality.belief * (bar[:, None] < prior.GRID)).sum(axis=1)
        self._helps = dict(zip(table.edits, helps.tolist(), strict=True))
        for n, e in enumerate(table.edits):
            rise = None if measured is None else float(rises[n])
            gain, spread = float(slope * mean[n]), float(slope * variance[n] ** 0.5)
            reason = f"{helps[n]:.0%} likely to be worth its cost"
            self._estimates[e] = Estimate(e, gain, spread, rise, self._evidence.trials[e], reason)
        worth = dict(zip(table.edits, mean - bar, strict=True))
        losers = [e for e in self._open if self._helps[e] < 0.15 and self._evidence.trials[e] >= 8]
        self._open = [e for e in self._open if e not in losers]
        ranked = sorted((e for e in self._open if worth[e] > 0.02), key=lambda e: -worth[e])
        best = self._fitting(ranked, fits) if self._evidence.varies else ()
        on = self._on(self._with_live(best))
        gain = float(np.mean(quality.scores(on) - quality.scores(live)))
        spread = slope * float((on - live) @ quality.covariance[:-1, :-1] @ (on - live)) ** 0.5
        self._standing = Standing(best, gain, spread, float((on - live) @ rises), min(abs(gain) + 0.15, 1))
        return replace(self._standing, dropped=tuple(self._estimates[e] for e in losers))

    def over(self, spent: int, left: int, dry: bool) -> bool:
        idle = not self._open and self._evidence.count > 0 and (dry or not self.failures(1))
        return self._stuck or idle or left <= self._reserve(spent, left)

    def worth_a_look(self, left: int) -> bool:
        s, t = self._standing, self.terms
        cases = min(t.sealed, int(left / t.calls_a_case))
        return bool(s.best) and (
            gate.prospect(s.gain, s.spread, s.disagreement, s.cost_rise, t.sealed, t.level, t.rules, cases)
            > 0.4
        )

    def _reserve(self, spent: int, left: int) -> float:
        return min(self.terms.sealed * self.terms.calls_a_case, 0.3 * (spent + left))

    def _places(self, budget: int) -> int:
        return self._pool or min(max(budget // 75, 4), 48)

    def _on(self, mixture: Sequence[str]) -> np.ndarray:
        return np.array([e in mixture for e in self._quality.edits] if self._quality else [], float)

    def _with_live(self, edits: Iterable[str]) -> Mixture:
        return tuple({self._entries[e].factor: e for e in (*self._live, *edits)}.values())

    def _fitting(self, ranked: Sequence[str], fits: Fits) -> Mixture:
        chosen = list({self._entries[e].factor: e for e in reversed(ranked)}.values())[::-1]
        while chosen and not fits(tuple(e for e in self._open if e in chosen)):
            chosen.pop()
        return tuple(e for e in self._open if e in chosen)
