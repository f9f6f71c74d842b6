"""Fits the model of quality by expectation propagation.

    log-odds of a trial = its case's ease + the broad and narrow effects of its edits

Scores and priors are not normal, so each is replaced by a normal stand-in (a "site") that is refined
against all the others. Sites carry over from refit to refit, so two sweeps a round are enough.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from keepgate.search import prior
from keepgate.search.evidence import Floats, Ints, Table
from keepgate.search.quality import Quality, expected, softening
from keepgate.search.regression import Regression, regress

SWEEPS, FIRST_SWEEPS = 2, 8
STEP = 0.6
"""Sites move only part of the way, because they all move at once."""
LEAST_NOISE = 0.2
MOST_EASE_VARIANCE = 25
MOST_NARROW_VARIANCE = 8

Levels = Mapping[str, tuple[Ints, Floats]]
"""For each parameter, the columns of its levels and their values."""


def _matches(now: Sequence[Any], before: Sequence[Any]) -> tuple[Ints, Ints]:
    """The places in each of what is in both."""
    _, here, there = np.intersect1d(now, before, assume_unique=True, return_indices=True)
    return here, there


def _score_sites(odds: Floats, variance: Floats, score: Floats) -> tuple[Floats, Floats]:
    """Each score as a noisy reading of its log-odds, given what the other trials predict for it."""
    chance, soft = np.clip(expected(odds, variance), 0.01, 0.99), softening(variance)
    steepness = soft * chance * (1 - chance)
    return 1 / (1 / (soft * steepness) - variance), odds + (score - chance) / steepness


class Fit:
    """The sites for one table. Columns are the edits, then the intercept."""

    def __init__(self, table: Table, levels: Levels, cases: int, last: Fit | None) -> None:
        self.table, self.levels, self.cases = table, levels, cases
        rows, edits = table.on.shape
        self.x = np.column_stack([table.on, np.ones(rows, np.float32)])
        self.weight, self.reading = _score_sites(np.zeros(rows), np.full(rows, 2.0), table.score)
        self.precision, self.shift = np.append(np.full(edits, 6.0), 0.1), np.zeros(edits + 1)
        self.level_variance = dict.fromkeys(levels, float(prior.LEVEL_SHARES @ prior.LEVEL_VARIANCES))
        self.own_mean, self.own_variance = np.zeros((2, len(table.cases), edits + 1), np.float32)
        shapes = last.quality.narrow.prior if last else prior.NARROW_START
        self.own_mean[:, :-1], self.own_variance[:, :-1] = prior.on_a_new_case(shapes)
        self.ease_variance, self.noise = 4.0, 1.0
        if last:
            self._carry_over(last)
        few = last and rows < 2 * len(last.x)
        for _ in range((SWEEPS + (rows < 500)) if few else FIRST_SWEEPS):
            self.quality: Quality = self._sweep()

    def _carry_over(self, last: Fit) -> None:
        table, known = self.table, last.quality
        self.ease_variance, self.noise = last.ease_variance, last.noise
        self.level_variance |= {name: v for name, v in last.level_variance.items() if name in self.levels}
        edits, old_edits = _matches(table.edits, known.edits)
        cases, old_cases = _matches(table.cases.tolist(), known.cases.tolist())
        self.precision[edits], self.shift[edits] = last.precision[old_edits], last.shift[old_edits]
        here, there = np.ix_(cases, edits), np.ix_(old_cases, old_edits)
        self.own_mean[here], self.own_variance[here] = last.own_mean[there], last.own_variance[there]
        rows, old_rows = _matches(table.serial.tolist(), last.table.serial.tolist())
        self.weight[rows], self.reading[rows] = last.weight[old_rows], last.reading[old_rows]
        new = np.setdiff1d(np.arange(len(self.x)), rows)
        place = np.full(len(table.cases), -1)
        place[cases] = old_cases
        on = np.zeros((len(new), len(known.edits)), np.float32)
        on[:, old_edits] = table.on[np.ix_(new, edits)]
        odds, variance = (
            by_case[np.arange(len(new)), table.by_row(place)[new]] for by_case in known.odds(on)
        )
        self.weight[new], self.reading[new] = _score_sites(odds, variance, table.score[new])

    def _sweep(self) -> Quality:
        table = self.table
        self.own_variance[:, -1] = self.ease_variance
        response = self.reading - np.einsum("ij,ij->i", self.x, table.by_row(self.own_mean))
        noise = self.noise / self.weight
        data = regress(table, self.x, response, noise, self.own_variance)
        broad = self._refine_broad(*self._posterior(data))
        mean, covariance = self._posterior(data)
        sureness, surprise = data.surprises(mean, covariance)
        pull = table.by_case(self.x * surprise.astype(np.float32)[:, None])
        grip = np.maximum(table.by_case(self.x * data.x), 0)
        ease = self.ease_variance * pull[:, -1]
        learned = self.ease_variance * grip[:, -1].sum()
        self.ease_variance = min(float((ease @ ease + 20) / (learned + 5)), MOST_EASE_VARIANCE)
        narrow = self._refine_narrow(pull[:, :-1], grip[:, :-1])
        self._refine_scores(self.reading - surprise / sureness, np.maximum(1 / sureness - noise, 1e-3))
        return self._summary(mean, covariance, ease, broad, narrow)

    def _posterior(self, data: Regression) -> tuple[Floats, Floats]:
        precision, shift = np.diag(self.precision), self.shift.copy()
        for name, (columns, values) in self.levels.items():
            precision[np.ix_(columns, columns)] = np.linalg.inv(
                self.level_variance[name] * prior.smooth(values)
            )
            shift[columns] = 0
        return data.posterior(precision, shift)

    def _refine_broad(self, mean: Floats, covariance: Floats) -> prior.Broad:
        variance, precision, shift = np.diag(covariance)[:-1], self.precision[:-1], self.shift[:-1]
        grip, pull = np.maximum(1 / variance - precision, 0), mean[:-1] / variance - shift
        for name, (columns, values) in self.levels.items():
            # Levels have a prior of their own, and say nothing of other edits.
            grip[columns] = pull[columns] = 0
            correlation, joint = prior.smooth(values), np.linalg.inv(covariance[np.ix_(columns, columns)])
            data = joint - np.linalg.inv(self.level_variance[name] * correlation)
            self.level_variance[name] = prior.level_variance(correlation, data, joint @ mean[columns])
        broad = prior.broad(grip, pull)
        wanted = np.maximum(1 / broad.variance - grip, 0.3)
        precision += STEP * (wanted - precision)
        shift += STEP * (broad.mean * (wanted + grip) - pull - shift)
        return broad

    def _refine_narrow(self, pull: Floats, grip: Floats) -> prior.Narrow:
        mean, variance = self.own_mean[:, :-1], self.own_variance[:, :-1]
        others = np.maximum(1 - grip * variance, 0.02)
        pull, grip = (pull + grip * mean) / others, grip / others
        narrow = prior.narrow(grip, pull)
        wanted = narrow.variance / np.maximum(1 - narrow.variance * grip, 0.3)
        wanted = np.minimum(wanted, MOST_NARROW_VARIANCE)
        mean += STEP * (narrow.mean + wanted * (narrow.mean * grip - pull) - mean)
        variance += STEP * (wanted - variance)
        return narrow

    def _refine_scores(self, odds: Floats, variance: Floats) -> None:
        score = self.table.score
        weight, reading = _score_sites(odds, variance, score)
        blend = self.weight + 0.8 * (weight - self.weight)
        self.reading = (0.2 * self.weight * self.reading + 0.8 * weight * reading) / blend
        self.weight = blend
        chance = expected(odds, variance)
        # Fixed answers and graded scores scatter less than coins do, so each of them tells more.
        self.noise = float(
            np.clip(np.sum((score - chance) ** 2) / (chance @ (1 - chance) + 1e-9), LEAST_NOISE, 1)
        )

    def _summary(
        self, mean: Floats, covariance: Floats, ease: Floats, broad: prior.Broad, narrow: prior.Narrow
    ) -> Quality:
        table, weight = self.table, (self.weight / self.noise).astype(np.float32)
        variance = 1 / (table.by_case(weight) + 1 / self.ease_variance)
        # A case is known best under the average mixture that it was tried with.
        usual = table.by_case(table.on * weight[:, None]) * variance[:, None]
        new_mean, new_variance = prior.on_a_new_case(narrow.beliefs)
        return Quality(
            edits=table.edits,
            cases=table.cases,
            share=np.append(np.ones(len(ease)), self.cases - len(ease)) / self.cases,
            counts=np.append(table.counts, 0),
            base=np.append(ease, 0) + mean[-1],
            effects=np.vstack([narrow.mean, new_mean], dtype=np.float32) + mean[:-1].astype(np.float32),
            base_variance=np.append(
                variance + np.sum(usual**2 * narrow.variance, axis=1), self.ease_variance
            ),
            effect_variance=np.vstack([narrow.variance * (1 - 2 * usual), new_variance], dtype=np.float32),
            scatter=self.noise,
            mean=mean[:-1],
            covariance=covariance[:-1, :-1],
            broad=broad,
            narrow=narrow,
        )
