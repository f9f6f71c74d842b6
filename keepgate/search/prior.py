"""What edits tend to do, in log-odds, learned from the edits seen so far (empirical Bayes).

An edit has a broad effect, on every case alike, and may have a narrow one, on a few cases. Each has a
prior that blends fixed shapes. The shares of the blend are fitted, so that it can mean many small
effects in one project and a few large ones in another.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from keepgate.search.evidence import Floats

START_WEIGHT = 20
"""How many edits the starting shares count for."""

GRID = 0.05 * np.sinh(np.linspace(-5.8, 5.8, 117))
SCALES = np.array([0.15, 0.45, 1.4, 4.0])
BROAD_START = np.array([0.40, 0.15, 0.08, 0.03, 0.005, 0.19, 0.11, 0.025, 0.01])
"""Nothing, help at each scale, harm at each scale."""

REACH, LIFT, SCATTER, NARROW_START = np.array(
    [
        # the share of cases it touches, its mean and deviation there, the starting share of such edits
        (0.00, 0.0, 1.0, 0.68),  # none
        (1.00, 0.0, 0.8, 0.10),  # reshuffles answers
        (0.08, 2.5, 1.0, 0.10),  # helps a few cases
        (0.08, 7.0, 2.0, 0.03),  # settles a few
        (0.25, 6.0, 2.0, 0.03),  # settles many
        (0.08, -2.5, 1.0, 0.04),  # harms a few
        (0.15, -6.0, 2.0, 0.02),  # breaks some
    ],
    np.float32,
).T
JITTER = 0.02
"""The variance from case to case that any edit is allowed."""

LEVEL_VARIANCES = np.array([0.003, 0.04, 0.3, 1.5, 7.0])
LEVEL_SHARES = np.array([0.35, 0.15, 0.15, 0.2, 0.15])


def _broad_shapes() -> Floats:
    nothing = np.exp(-0.5 * (GRID / 0.02) ** 2)
    helps = np.exp(-0.5 * (GRID / SCALES[:, None]) ** 2) * (GRID > 0)
    shapes: Floats = np.vstack([nothing, helps, helps[:, ::-1]]) * np.gradient(GRID)
    return _normalised(shapes)


def _normalised(rows: Floats) -> Floats:
    totals: Floats = rows.sum(axis=-1, keepdims=True)
    return rows / totals


def _likelihoods(logs: Floats) -> Floats:
    scaled: Floats = np.exp((logs - logs.max(axis=1, keepdims=True)).astype(float))
    return scaled


def _shares(likelihoods: Floats, start: Floats) -> Floats:
    """Expectation-maximisation, from one row of likelihoods an edit."""
    shares = start
    for _ in range(15):
        shares = _normalised(_normalised(likelihoods * shares + 1e-300).sum(axis=0) + START_WEIGHT * start)
    return shares


BROAD_SHAPES = _broad_shapes()


@dataclass(frozen=True, slots=True)
class Broad:
    prior: Floats
    beliefs: Floats
    """One row an edit: its posterior on GRID."""
    mean: Floats
    variance: Floats


def broad(precision: Floats, shift: Floats) -> Broad:
    """From a normal likelihood for each edit."""
    likely = _likelihoods(shift[:, None] * GRID - 0.5 * precision[:, None] * GRID**2)
    prior = _shares(likely @ BROAD_SHAPES.T, BROAD_START) @ BROAD_SHAPES
    beliefs = _normalised(likely * prior)
    mean = beliefs @ GRID
    return Broad(prior, beliefs, mean, np.maximum(beliefs @ GRID**2 - mean**2, 1e-4))


@dataclass(frozen=True, slots=True)
class Narrow:
    prior: Floats
    beliefs: Floats
    """One row an edit: the chance of each shape."""
    mean: Floats
    """One row a case, one column an edit."""
    variance: Floats


def on_a_new_case(beliefs: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of narrow effects on a case that they were not tried on."""
    mean = beliefs @ (REACH * LIFT)
    return mean, beliefs @ (REACH * (LIFT**2 + SCATTER**2)) - mean**2 + JITTER


def narrow(precision: Floats, shift: Floats) -> Narrow:
    """From a normal likelihood for each case (rows) and edit (columns)."""
    # Most pairs of case and edit were never tried, and those that were decide everything.
    edit, case = np.nonzero(precision.T)
    tried, pull = precision[case, edit], shift[case, edit]
    reach, lift, scatter = REACH[1:, None], LIFT[1:, None], SCATTER[1:, None] ** 2
    variance = 1 / (tried + 1 / scatter)
    mean = (pull + lift / scatter) * variance
    surprise = np.clip(0.5 * (mean**2 / variance - lift**2 / scatter), -30, 30)
    touched = reach * np.sqrt(variance / scatter) * np.exp(surprise)
    either = 1 - reach + touched
    edits = precision.shape[1]
    logs = [np.zeros(edits), *(np.bincount(edit, row, edits) for row in np.log(either))]
    likely = _likelihoods(np.array(logs).T)
    prior = _shares(likely, NARROW_START)
    beliefs = _normalised(likely * prior)
    chance = touched / either * beliefs.T[1:].astype(np.float32)[:, edit]
    means, variances = (np.tile(m.astype(np.float32), (len(precision), 1)) for m in on_a_new_case(beliefs))
    means[case, edit] = first = (chance * mean).sum(axis=0)
    variances[case, edit] = (chance * (mean**2 + variance)).sum(axis=0) - first**2 + JITTER
    return Narrow(prior, beliefs, means, variances)


def smooth(values: Floats) -> Floats:
    """The correlation of a parameter's levels: neighbours do alike. Ranks, since the scale is unknown."""
    rank = np.argsort(np.argsort(values)) / max(len(values) - 1, 2)
    near: Floats = np.exp(-0.5 * ((rank[:, None] - rank) / 0.3) ** 2)
    return 0.3 + 0.65 * near + 0.05 * np.eye(len(values))


def level_variance(correlation: Floats, precision: Floats, shift: Floats) -> float:
    """How much a parameter matters, from a normal likelihood for its levels."""
    covariances = LEVEL_VARIANCES[:, None, None] * correlation
    widened = np.eye(len(shift)) + covariances @ precision
    logs = 0.5 * (np.linalg.solve(widened, covariances) @ shift @ shift - np.linalg.slogdet(widened)[1])
    return float(_normalised(_likelihoods(logs[None]) * LEVEL_SHARES)[0] @ LEVEL_VARIANCES)
