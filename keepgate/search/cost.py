"""Each edit's effect on the cost of a case."""

from __future__ import annotations

import numpy as np

from keepgate.search.evidence import Table
from keepgate.search.regression import Floats, likelihood, posterior


def fit_cost(table: Table, live: Floats) -> Floats | None:
    """Each edit's rise as a share of the live version's cost, or None where cost is not measured."""
    rows = np.flatnonzero(np.isfinite(table.cost))
    if not len(rows) or (unit := table.cost[rows].mean()) <= 0:
        return None
    design, _ = table.design(np.column_stack([table.on, np.ones(len(table.on), np.float32)]), rows)
    precision = np.append(np.full(len(live), 100.0), 1e-3)
    data = likelihood(design, np.full(len(rows), 400.0), table.cost[rows] / unit, 0.05)
    mean, _ = posterior(data, precision, np.zeros(len(precision)))
    rises: Floats = mean[:-1] / max(mean[-1] + live @ mean[:-1], 0.05)
    return rises
