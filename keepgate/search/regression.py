"""Linear regression in which every case has coefficients of its own, around shared ones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from keepgate.search.evidence import Floats, Table


@dataclass(frozen=True, slots=True)
class Regression:
    """What the rows say about the shared coefficients, with the cases' own integrated out.

    With K the covariance of the rows, `x` is K⁻¹x, `response` is K⁻¹y and `diagonal` is that of K⁻¹.
    """

    x: Floats
    response: Floats
    diagonal: Floats
    precision: Floats
    shift: Floats

    def posterior(self, precision: Floats, shift: Floats) -> tuple[Floats, Floats]:
        """Mean and covariance under a normal prior, given as its precision and precision times mean."""
        covariance = np.linalg.inv(self.precision + precision)
        return covariance @ (self.shift + shift), covariance

    def surprises(self, mean: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """The precision with which all other rows predict each row, and that times their error."""
        shared = np.einsum("ij,ij->i", self.x @ covariance.astype(np.float32), self.x)
        return np.maximum(self.diagonal - shared, 1e-6), self.response - self.x @ mean.astype(np.float32)


def regress(table: Table, x: Floats, response: Floats, noise: Floats, own: Floats) -> Regression:
    """`own` has one row a case: the variances of its own coefficients.

    K has one block a case, and blocks of one size are inverted together. Products over all rows are
    most of a refit's time, so they are in single precision.
    """
    solved, solved_response, diagonal = np.empty_like(x), np.empty(len(x)), np.empty(len(x))
    for rows, cases, size in table.runs:
        blocks, ends = x[rows].reshape(-1, size, x.shape[1]), np.arange(size)
        covariance = (blocks * own[cases, None]) @ blocks.transpose(0, 2, 1)
        covariance[:, ends, ends] += noise[rows].reshape(-1, size)
        inverse = np.linalg.inv(covariance)
        solved[rows] = (inverse @ blocks).reshape(-1, x.shape[1])
        solved_response[rows] = (inverse @ response[rows].reshape(-1, size, 1)).ravel()
        diagonal[rows] = inverse[:, ends, ends].ravel()
    precision = (x.T @ solved).astype(float)
    shift = (response.astype(np.float32) @ solved).astype(float)
    return Regression(solved, solved_response, diagonal, (precision + precision.T) / 2, shift)
