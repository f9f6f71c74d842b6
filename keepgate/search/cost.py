"""What each edit does to the measures that the gate guards: cost, and refusals or hallucinations."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from keepgate.search.evidence import Floats, Table

USUAL_RISE = 0.03
"""How far most edits are from the rise that their size predicts. A few are far off, as in Student's t."""
UNMEASURED_RISE = 1e-4
"""What a character is taken to add to the cost, where cost is not measured."""


@dataclass(frozen=True, slots=True)
class Rises:
    mean: Floats
    spread: Floats
    measured: bool = True

    @property
    def cautious(self) -> Floats:
        """A saving counts only as far as it is clear, so that noise in costs cannot make a winner."""
        return np.where(self.mean > 0, self.mean, np.minimum(self.mean + 2 * self.spread, 0))


def cost_rises(table: Table, sizes: Floats) -> Rises:
    """In logarithms, which need no estimate of the live version's cost and make light of long cases."""
    if not np.nansum(table.cost):
        return Rises(np.maximum(sizes, 0) * UNMEASURED_RISE, np.zeros(len(sizes)), measured=False)
    return _regress(table, np.log(np.maximum(table.cost / np.nanmean(table.cost), 0.05)), sizes)


def lapse_rises(table: Table) -> Floats:
    """The least by which each edit clearly raises the rate of refusals and hallucinations."""
    none = np.zeros(len(table.edits))
    if not np.nansum(table.lapse):
        return none
    rises = _regress(table, table.lapse, none)
    return rises.mean - 3 * rises.spread


def _regress(table: Table, values: Floats, sizes: Floats) -> Rises:
    """Each edit's effect. NaN is left out."""
    measured = np.isfinite(values).astype(np.float32)
    columns = [table.on, table.on @ sizes / 1000, measured, np.nan_to_num(values)]
    rows = np.column_stack([column.astype(np.float32) for column in columns]) * measured[:, None]
    # Cases differ far more than repeats do, so nearly all of each case's mean is taken out.
    counts = np.maximum(table.by_case(measured), 1)
    rows -= table.by_row(table.by_case(rows) * ((1 - (1 + 10 * counts) ** -0.5) / counts)[:, None])
    rows = rows[measured > 0].astype(float)
    products = rows.T @ rows
    gram, shift, total = products[:-1, :-1], products[-1, :-1], products[-1, -1]
    noise, doubt = max(total, 1e-3) / len(rows) / 4, np.append(np.full(len(sizes), 0.01), (4, 100))
    for _ in range(4):
        covariance = np.linalg.inv(gram / noise + np.diag(1 / doubt))
        mean, variance = covariance @ shift / noise, np.diag(covariance)
        freedom = max(len(rows) - np.sum(1 - variance / doubt), 1)
        noise = max(total - 2 * mean @ shift + mean @ gram @ mean, 1e-3) / freedom
        doubt[:-2] = (mean[:-2] ** 2 + variance[:-2] + USUAL_RISE**2) / 2
    reading = np.column_stack([np.eye(len(sizes)), sizes / 1000, np.zeros(len(sizes))])
    return Rises(reading @ mean, np.sqrt(np.sum(reading @ covariance * reading, axis=1)))
