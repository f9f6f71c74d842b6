"""Each edit's effect on the score: a logistic regression with one random effect a case."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from keepgate.search import prior
from keepgate.search.evidence import Table
from keepgate.search.regression import Floats, likelihood, posterior, variances


def expected(mean: Floats, variance: Floats | float) -> Floats:
    """The mean score at log-odds that are known only roughly (MacKay's approximation)."""
    return 0.5 + 0.5 * np.tanh(0.5 * mean / np.sqrt(1 + np.pi / 8 * variance))


@dataclass(frozen=True, slots=True)
class Quality:
    edits: list[str]
    belief: Floats
    """One row an edit: its effect's posterior on `prior.GRID`."""
    mean: Floats
    """The edits' effects, then the intercept."""
    covariance: Floats
    case_mean: Floats
    case_variance: Floats
    between_cases: float
    sites: dict[str, tuple[float, float]]

    def odds(self, on: Floats) -> Floats:
        return self.case_mean + self.mean[-1] + on @ self.mean[:-1]

    def scores(self, on: Floats) -> Floats:
        return expected(self.odds(on), self.case_variance)

    def slopes(self, on: Floats) -> Floats:
        p = self.scores(on)
        return p * (1 - p) / np.sqrt(1 + np.pi / 8 * self.case_variance)


def fit_quality(table: Table, cases: int, last: Quality | None) -> Quality:
    x = np.column_stack([table.on, np.ones(len(table.on), np.float32)])
    design, seen = table.design(x, np.arange(len(x)))
    known = last.sites if last else {}
    precision, shift = np.array([*(known.get(e, (6.0, 0.0)) for e in table.edits), (0.1, 0.0)]).T
    between = last.between_cases if last else 4.0
    odds, doubt = np.zeros(len(x)), np.ones(len(x))
    if last:
        effects = dict(zip(last.edits, last.mean, strict=False))
        start = np.array([*(effects.get(e, 0.0) for e in table.edits), last.mean[-1]], np.float32)
        odds, doubt = x @ start + last.case_mean[table.cases], np.minimum(last.case_variance[table.cases], 3)
    for _ in range(2 if last else 8):
        p = expected(odds, doubt)
        weight = np.maximum(p * (1 - p) / np.sqrt(1 + np.pi / 8 * doubt), 0.01)
        data = likelihood(design, weight, odds + (table.score - p) / weight, between)
        mean, covariance = posterior(data, precision, shift)
        own = np.diag(covariance)[:-1]
        rest = np.maximum(1 / own - precision[:-1], 0), mean[:-1] / own - shift[:-1]
        belief = prior.beliefs(*rest)
        centre, variance = prior.moments(belief)
        wanted = np.maximum(1 / variance - rest[0], 0.3)
        precision[:-1] += 0.6 * (wanted - precision[:-1])
        shift[:-1] += 0.6 * (centre * (wanted + rest[0]) - rest[1] - shift[:-1])
        mean, covariance = posterior(data, precision, shift)
        effect = data.alone - data.lean @ mean
        odds = x @ mean.astype(np.float32) + effect[design.case]
        doubt = data.case_variance[design.case] + variances(data.centred, covariance)
        between = min((np.sum(effect**2) + 20) / (np.sum(1 - data.case_variance / between) + 5), 25)
    case_mean, case_variance = np.zeros(cases), np.full(cases, between)
    case_mean[seen], case_variance[seen] = effect, data.case_variance
    sites = dict(zip(table.edits, zip(precision, shift, strict=True), strict=False))
    return Quality(table.edits, belief, mean, covariance, case_mean, case_variance, between, sites)
