"""Each edit's effect on the cost of a case."""

from __future__ import annotations

import numpy as np

from keepgate.search.evidence import Floats, Table

USUAL_RISE = 0.03
"""How far most edits are from the cost that their size predicts. A few are far off, as in Student's t."""


def fit_cost(table: Table, sizes: Floats, live: Floats) -> Floats | None:
    """Each edit's rise as a share of the live version's cost, or None where cost is not measured.

    A saving counts only as far as it is clear, so that noise in costs cannot make a winner.
    """
    measured = np.isfinite(table.cost).astype(np.float32)
    cost = np.nan_to_num(table.cost)
    if not cost.any():
        return None
    cost = cost * measured.sum() / cost.sum()
    rows = np.column_stack([table.on, table.on @ sizes / 1000, measured, cost]).astype(np.float32)
    rows *= measured[:, None]
    # Cases differ in cost far more than repeats do, so nearly all of each case's mean is taken out.
    counts = np.maximum(table.by_case(measured), 1)
    rows -= table.by_row(table.by_case(rows) * ((1 - (1 + 30 * counts) ** -0.5) / counts)[:, None])
    rows = rows[measured > 0].astype(float)
    products = rows.T @ rows
    gram, shift, total = products[:-1, :-1], products[-1, :-1], products[-1, -1]
    noise, doubt = 0.01, np.append(np.full(len(sizes), 0.1), (1, 100))
    for _ in range(3):
        covariance = np.linalg.inv(gram / noise + np.diag(1 / doubt))
        mean, variance = covariance @ shift / noise, np.diag(covariance)
        freedom = max(len(rows) - np.sum(1 - variance / doubt), 1)
        noise = max(total - 2 * mean @ shift + mean @ gram @ mean, 1e-3) / freedom
        doubt[:-2] = (mean[:-2] ** 2 + variance[:-2] + USUAL_RISE**2) / 2
    rises = mean[:-2] + mean[-2] * sizes / 1000
    clear: Floats = np.where(rises > 0, rises, np.minimum(rises + 2 * np.sqrt(variance[:-2]), 0))
    return clear / max(float(mean[-1] + live @ rises), 0.05)
