"""Plans a round: which edits to mix, and which case to run each mixture on."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from keepgate.search.choice import Choice
from keepgate.search.evidence import MOST_A_CASE, Evidence, Floats
from keepgate.search.pool import Pool
from keepgate.search.quality import expected, slope
from keepgate.search.records import Fits, Mixture, Trial

SHARPNESS = 4
"""How strongly the most telling cases are preferred."""
EXPLORE = 0.08
"""The share of trials on cases that are expected to fail: only they can show an edit that fixes them."""
NEW_CASES = 25
"""The untried cases together count as at most this many, or no case would ever be tried twice."""
MOST_WIDE = 0.9
SMALL_BUDGET = 1500
BASELINE = 0.02
"""The share of trials on the live version alone, which anchor the forecast."""
MOST_ON = 0.9


@dataclass(frozen=True)
class Planner:
    pool: Pool
    evidence: Evidence
    random: np.random.Generator

    def mixtures(self, chances: Mapping[str, float], count: int, fits: Fits) -> list[Mixture]:
        """Each edit is on with its chance, and at most one of a factor."""
        ids, taken = list(chances), dict[str, float]()
        factors = [self.pool.entries[id].factor for id in ids]
        low = np.zeros(len(ids))
        for n, factor in enumerate(factors):
            low[n] = taken.get(factor, 0.0)
            taken[factor] = low[n] + chances[ids[n]]
        place = {factor: n for n, factor in enumerate(taken)}
        draws = self.random.random((count, len(taken))) * self._stretch(list(taken.values()))
        draws = draws[:, [place[factor] for factor in factors]]
        on = (low <= draws) & (draws < low + list(chances.values()))
        on[self.random.random(count) < BASELINE] = False
        return [self._trimmed(tuple(ids[n] for n in np.flatnonzero(row)), fits) for row in on]

    @staticmethod
    def _stretch(totals: list[float]) -> Floats:
        """A factor of many levels is still off now and then, or its gain could not be measured."""
        return np.array([1 if total == 1 else max(total / MOST_ON, 1) for total in totals])

    def _trimmed(self, mixture: Mixture, fits: Fits) -> Mixture:
        while mixture and not fits(mixture):
            kept = np.sort(self.random.permutation(len(mixture))[: len(mixture) * 2 // 3])
            mixture = tuple(mixture[n] for n in kept)
        return mixture

    def trials(self, mixtures: list[Mixture], choice: Choice | None, budget: int, fits: Fits) -> list[Trial]:
        """One for each mixture that has a case left, sorted so that prompts that begin alike run together."""
        cases, weights = self._weights(mixtures, choice, budget)
        orders = np.argsort(self.random.exponential(size=weights.shape) / weights)
        trials, unpaired = [], list[int]()
        for mixture, order in zip(mixtures, orders, strict=True):
            trial = self._first_free(mixture, unpaired + cases[order].tolist(), fits)
            if trial:
                trials.append(trial)
                # One score on a new case says little but how hard it is, so the next mixture gets it too.
                if (number := self.evidence.number[trial.case]) in unpaired:
                    unpaired.remove(number)
                elif choice and number not in self.evidence.worst:
                    unpaired.append(number)
        return sorted(trials, key=lambda trial: trial.mixture)

    def _first_free(self, mixture: Mixture, cases: list[int], fits: Fits) -> Trial | None:
        whole = self.pool.with_live(mixture)
        for number in cases:
            case = self.evidence.cases[number]
            # Leaving out the edits that were written from a case keeps every case usable.
            rest = tuple(id for id in mixture if case not in self.pool.entries[id].written_from)
            on = whole if rest == mixture else self.pool.with_live(rest)
            if number not in (taken := self.evidence.taken(on)) and (rest == mixture or fits(rest)):
                taken.add(number)
                return Trial(on, case)
        return None

    def _wide_share(self, budget: int) -> float:
        """Parameters trade some cases for others, and a few chosen cases would misjudge the balance.

        So the more of the pool is levels, the more trials range over all cases. On a small budget
        noise is the greater danger.
        """
        levels = sum(self.pool.entries[id].value is not None for id in self.pool.open)
        return MOST_WIDE * math.pow(
            levels / max(len(self.pool.open), 1), max(SMALL_BUDGET / max(budget, 1), 1)
        )

    def _weights(
        self, mixtures: list[Mixture], choice: Choice | None, budget: int
    ) -> tuple[np.ndarray, Floats]:
        """The cases on offer, and how much each mixture would learn from each."""
        seen = choice.quality.cases if choice else np.zeros(0, int)
        unseen = np.setdiff1d(np.arange(len(self.evidence.cases)), seen)
        unseen = self.random.permutation(unseen)[: max(NEW_CASES, 2 * len(mixtures))]
        if not choice:
            return unseen, np.ones((len(mixtures), len(unseen)))
        odds = choice.quality.odds(choice.on(mixtures))
        draw, slopes = self.random.random((len(mixtures), 1)), slope(*odds)
        wide = draw > 1 - self._wide_share(budget)
        aimed = np.where(draw < EXPLORE, 1 - expected(*odds), slopes) ** SHARPNESS
        weights = np.where(wide, slopes, aimed) + 1e-12
        weights[:, choice.quality.counts >= MOST_A_CASE] *= 1e-3
        untried = len(self.evidence.cases) - len(seen)
        weights[:, -1:] *= np.where(wide, untried, min(NEW_CASES, untried)) / max(len(unseen), 1) + 1e-12
        return np.append(seen, unseen), weights[:, np.minimum(np.arange(len(seen) + len(unseen)), len(seen))]
