"""Coordinate descent on the Gram matrix of the columns that have entered, for many folds of one design.

No fold has a copy of the design: a fold's residual is 0 on its held-out patients and orthogonal to its
free columns, so its products with the shared columns are already the right ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from psn.jit import vector_kernel

_MOST_SWEEPS = 100_000


class WorkingSets(NamedTuple):
    """Per problem, the columns that have entered, in order of entry."""

    size: np.ndarray
    holds: np.ndarray
    column: np.ndarray
    gram: np.ndarray
    covariance: np.ndarray  # with the response
    beta: np.ndarray
    earlier: np.ndarray  # beta at the penalty before

    @classmethod
    def empty(cls, problems: int, columns: int, dtype: DTypeLike, room: int = 80) -> "WorkingSets":
        size, holds = np.zeros(problems, np.int64), np.zeros((problems, columns), bool)
        covariance, beta, earlier = np.zeros((3, problems, room), dtype)
        column, gram = np.zeros((problems, room), np.int64), np.zeros((problems, room, room), dtype)
        return cls(size, holds, column, gram, covariance, beta, earlier)

    def clear(self) -> None:
        self.size[:], self.holds[:] = 0, False

    def doubled(self) -> "WorkingSets":
        grown = self.empty(len(self.size), self.holds.shape[1], self.gram.dtype, 2 * self.gram.shape[1])
        for old, new in zip(self, grown, strict=True):
            new[tuple(map(slice, old.shape))] = old
        return grown


@vector_kernel
def admit(
    sets: WorkingSets,
    columns: np.ndarray,
    scale: np.ndarray,
    trains: np.ndarray,
    fixed: np.ndarray,
    projectors: np.ndarray,
    responses: np.ndarray,
    slopes: np.ndarray,
    pending: np.ndarray,
    threshold: float,
    tolerance: np.ndarray,
) -> bool:
    """Add the columns that would move by more than the tolerance. False if there is no room left."""
    p, n = columns.shape
    own, weighted = np.empty(n), np.empty(n, columns.dtype)
    for problem in pending:
        bar, slope, scaling, holds = (
            threshold + 0.3 * np.sqrt(tolerance[problem]),
            slopes[problem],
            scale[problem],
            sets.holds[problem],
        )
        for start in range(0, p, 64):
            found, some, their, held = (
                0,
                slope[start : start + 64],
                scaling[start : start + 64],
                holds[start : start + 64],
            )
            for j in range(len(some)):  # counting is vectorised, and mostly finds nothing
                found += (abs(some[j] * their[j]) > bar) & ~held[j]
            for j in range(start, min(start + 64, p) if found else 0):
                if holds[j] or abs(slope[j] * scaling[j]) <= bar:
                    continue
                at = sets.size[problem]
                if at == sets.gram.shape[1]:
                    return False
                for i in range(n):
                    own[i] = columns[j, i]
                _project_out(own, fixed, projectors[problem])
                share, covariance = scaling[j] / trains[problem].sum(), 0.0
                for i in range(n):
                    weighted[i] = own[i] * trains[problem, i] * share
                    covariance += weighted[i] * responses[problem, i]
                sets.column[problem, at], sets.covariance[problem, at], holds[j] = j, covariance, True
                sets.beta[problem, at] = sets.earlier[problem, at] = 0
                for other in range(at + 1):
                    k = sets.column[problem, other]
                    product = columns.dtype.type(0)
                    for i in range(n):
                        product += weighted[i] * columns[k, i]
                    sets.gram[problem, at, other] = sets.gram[problem, other, at] = product * scaling[k]
                sets.size[problem] += 1
    return True


@vector_kernel
def _project_out(values: np.ndarray, fixed: np.ndarray, projector: np.ndarray) -> None:
    weights = np.zeros(len(projector))
    for k in range(len(projector)):
        total = 0.0
        for i in range(len(values)):
            total += projector[k, i] * values[i]
        weights[k] = total
    for k in range(len(projector)):
        for i in range(len(values)):
            values[i] -= weights[k] * fixed[i, k]


@vector_kernel
def descend(
    sets: WorkingSets,
    columns: np.ndarray,
    scale: np.ndarray,
    trains: np.ndarray,
    fixed: np.ndarray,
    projectors: np.ndarray,
    responses: np.ndarray,
    pending: np.ndarray,
    l1: float,
    l2: np.ndarray,
    tolerance: np.ndarray,
    stride: float,
    residuals: np.ndarray,
) -> None:
    """Solve on the working sets, and leave every patient's residual. A `stride` ≥ 0 starts a new penalty."""
    real, n = columns.dtype.type, columns.shape[1]
    for problem in pending:
        size, gram, beta, earlier = sets.size[problem], sets.gram[problem], sets.beta[problem], sets.earlier[problem]
        slope, inverse = sets.covariance[problem, :size].copy(), np.empty(size, columns.dtype)
        for a in range(size):
            if stride >= 0:
                ahead = beta[a] + stride * (beta[a] - earlier[a])
                earlier[a], beta[a] = beta[a], ahead if ahead * beta[a] > 0 else 0
            inverse[a] = 1 / (gram[a, a] + l2[problem]) if gram[a, a] > 1e-6 else 0
            weight = beta[a]
            for b in range(size if weight else 0):
                slope[b] -= weight * gram[a, b]
        threshold = real(l1)
        for _ in range(_MOST_SWEEPS):
            largest = real(0)
            for a in range(size):
                pull = slope[a] + gram[a, a] * beta[a]
                change = (pull - min(max(pull, -threshold), threshold)) * inverse[a] - beta[a]
                if change:
                    beta[a] += change
                    largest = max(largest, gram[a, a] * change * change)
                    for b in range(size):
                        slope[b] -= change * gram[a, b]
            if largest <= tolerance[problem]:
                break
        fitted = np.zeros(n, columns.dtype)
        for a in range(size):
            j = sets.column[problem, a]
            weight = beta[a] * scale[problem, j]
            for i in range(n if weight else 0):
                fitted[i] += weight * columns[j, i]
        for i in range(n):
            residuals[problem, i] = responses[problem, i] - fitted[i]
        _project_out(residuals[problem], fixed, projectors[problem])
