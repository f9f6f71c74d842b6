"""How edits' effects are distributed, learned from the edits seen so far (empirical Bayes).

Effects are in log-odds. The prior is a blend of "nothing" and of help and harm at several scales,
held on a grid, so that it can be many small effects in one project and a few large ones in another.
"""

from __future__ import annotations

import numpy as np

from keepgate.search.regression import Floats

GRID = 0.05 * np.sinh(np.linspace(-5.8, 5.8, 117))
SCALES = np.array([0.15, 0.45, 1.4])
START = np.array([0.36, 0.15, 0.1, 0.04, 0.19, 0.12, 0.04])
"""Before any evidence: nothing, help at each scale, harm at each scale."""
START_WEIGHT = 10
"""How many edits that opinion counts for."""


def _shapes() -> Floats:
    width = np.gradient(GRID)
    nothing = np.exp(-0.5 * (GRID / 0.02) ** 2) * width
    helps = np.exp(-0.5 * (GRID / SCALES[:, None]) ** 2) * width * (GRID > 0)
    shapes: Floats = np.vstack([nothing, helps, helps[:, ::-1]])
    return shapes / shapes.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


SHAPES = _shapes()


def beliefs(precision: Floats, shift: Floats) -> Floats:
    """Each edit's posterior on GRID, from a normal likelihood for each."""
    log = shift[:, None] * GRID - 0.5 * precision[:, None] * GRID**2
    likely = np.exp(log - log.max(axis=1, keepdims=True))
    by_shape, shares = likely @ SHAPES.T + 1e-300, START
    for _ in range(20):
        counts = shares * (by_shape / (by_shape @ shares)[:, None]).sum(axis=0) + START_WEIGHT * START
        shares = counts / counts.sum()
    belief: Floats = likely * (shares @ SHAPES)
    return belief / belief.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def moments(belief: Floats) -> tuple[Floats, Floats]:
    mean = belief @ GRID
    return mean, np.maximum(belief @ GRID**2 - mean**2, 1e-5)
