"""Bayesian linear regression with one random effect a case, which is solved for in closed form."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Design:
    """One row a trial, sorted by case."""

    x: Floats
    case: Ints
    """Each row's place in `starts`."""
    starts: Ints
    """The first row of each case."""

    def by_case(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)


@dataclass(frozen=True, slots=True)
class Likelihood:
    """What rows of known precision say about the coefficients, with the cases' effects integrated out."""

    precision: Floats
    shift: Floats
    centred: Floats
    """Each row less its case's `lean`."""
    lean: Floats
    """A case's effect is `alone - lean @ coefficients`, give or take `case_variance`."""
    alone: Floats
    case_variance: Floats


def likelihood(design: Design, weight: Floats, response: Floats, between_cases: float) -> Likelihood:
    case_variance = 1 / (design.by_case(weight) + 1 / between_cases)
    # Single precision halves the time of the products over all rows, which is most of a refit.
    single = weight.astype(np.float32)[:, None]
    lean = design.by_case(design.x * single) * case_variance.astype(np.float32)[:, None]
    centred = design.x - lean[design.case]
    scaled = centred * np.sqrt(single)
    precision = (scaled.T @ scaled).astype(float) + (lean.T @ lean) / between_cases
    shift = (weight * response).astype(np.float32) @ centred
    alone = design.by_case(weight * response) * case_variance
    return Likelihood(precision, shift.astype(float), centred, lean, alone, case_variance)


def posterior(data: Likelihood, precision: Floats, shift: Floats) -> tuple[Floats, Floats]:
    """Mean and covariance under independent normal priors, given as precision and precision times mean."""
    covariance = np.linalg.inv(data.precision + np.diag(precision))
    return covariance @ (data.shift + shift), covariance


def variances(rows: Floats, covariance: Floats) -> Floats:
    """The variance of each row's prediction."""
    product: Floats = np.einsum("ij,ij->i", rows @ covariance.astype(rows.dtype), rows)
    return np.maximum(product, 0)
