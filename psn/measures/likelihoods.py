"""Negative log-likelihoods with their gradients, and their minimum under a ridge penalty."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import optimize

from psn.jit import kernel, vector_kernel

# From linear predictors (patients × outputs) to the loss and its gradient.
Loss: TypeAlias = Callable[[np.ndarray], tuple[float, np.ndarray]]


def multinomial_loss(targets: np.ndarray) -> Loss:
    """`targets` has a row of class shares per patient."""
    targets = np.ascontiguousarray(targets, float)
    return lambda predictor: _multinomial(np.ascontiguousarray(predictor), targets)


def normal_loss(target: np.ndarray, variance: float = 1.0) -> Loss:
    """Least squares, for errors of that variance."""

    def loss(predictor: np.ndarray) -> tuple[float, np.ndarray]:
        error = predictor - target[:, None]
        return float(np.vdot(error, error)) / (2 * variance), error / variance

    return loss


def cox_loss(time: np.ndarray, event: np.ndarray) -> Loss:
    """Cox's partial likelihood, with Breslow's rule for ties."""
    order = np.argsort(time, kind="stable")
    first_tied = np.searchsorted(time[order], time[order])
    return lambda predictor: _cox(np.ascontiguousarray(predictor), order, first_tied, event)


@kernel
def _multinomial(predictor: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    loss, gradient = 0.0, np.empty_like(predictor)
    for patient in range(len(predictor)):
        row = predictor[patient]
        top, total = row[0], 0.0
        for k in range(len(row)):
            top = max(top, row[k])
        for k in range(len(row)):
            gradient[patient, k] = np.exp(row[k] - top)
            total += gradient[patient, k]
            loss -= targets[patient, k] * (row[k] - top)
        loss += np.log(total)
        for k in range(len(row)):
            gradient[patient, k] = gradient[patient, k] / total - targets[patient, k]
    return loss, gradient


@kernel
def _cox(
    predictor: np.ndarray, order: np.ndarray, first_tied: np.ndarray, event: np.ndarray
) -> tuple[float, np.ndarray]:
    n, top = len(order), predictor.max()
    hazard, at_risk, jump = np.empty(n), np.zeros(n + 1), np.zeros(n)
    for at in range(n - 1, -1, -1):
        hazard[at] = np.exp(max(predictor[order[at], 0] - top, -500.0))
        at_risk[at] = at_risk[at + 1] + hazard[at]
    loss, cumulative, gradient = 0.0, 0.0, np.empty_like(predictor)
    for at in range(n):
        if event[order[at]]:
            jump[first_tied[at]] += 1 / at_risk[first_tied[at]]
            loss += np.log(at_risk[first_tied[at]]) - (predictor[order[at], 0] - top)
    for at in range(n):
        cumulative += jump[at]
        gradient[order[at], 0] = hazard[at] * cumulative - event[order[at]]
    return loss, gradient


@vector_kernel
def _forward(design: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Four patients at a time, so that each coefficient is loaded less often. The last may count more than once."""
    predictor, last = np.empty((len(design), len(coefficients))), len(design) - 1
    for a in range(0, len(design), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for k in range(len(coefficients)):
            p = q = r = s = 0.0
            for column in range(design.shape[1]):
                weight = coefficients[k, column]
                p, q = p + design[a, column] * weight, q + design[b, column] * weight
                r, s = r + design[c, column] * weight, s + design[d, column] * weight
            predictor[a, k], predictor[b, k], predictor[c, k], predictor[d, k] = p, q, r, s
    return predictor


@vector_kernel
def _backward(design: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    slope, last = np.zeros((gradient.shape[1], design.shape[1])), len(design) - 1
    for a in range(0, len(design), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for k in range(len(slope)):
            p, q, r, s = gradient[a, k], gradient[b, k] * (b > a), gradient[c, k] * (c > b), gradient[d, k] * (d > c)
            for column in range(design.shape[1]):
                slope[k, column] += (
                    p * design[a, column] + q * design[b, column] + r * design[c, column] + s * design[d, column]
                )
    return slope


def minimise(
    loss: Loss,
    design: np.ndarray,
    penalty: np.ndarray,
    start: np.ndarray,
    tolerance: float = 1e-7,
    squares: np.ndarray | None = None,
) -> np.ndarray:
    """The coefficients (columns × outputs) that minimise loss + ½ Σ penalty · coefficient².

    Each is scaled by its rough curvature, so that on orthogonal columns L-BFGS needs few steps.
    `squares` are the columns' summed squares, for a caller that has them. A large design may come in
    single precision, which halves the memory that each step reads; the sums stay in double.
    """
    squares = np.einsum("ij,ij->j", design, design) if squares is None else squares
    scale, penalty = 1 / np.sqrt(0.2 * squares + penalty + 1e-12)[:, None], penalty[:, None]
    by_blas = design.dtype == float and start.shape[1] == 1  # it is slow on a few outputs, and cannot mix precisions

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = scaled.reshape(start.shape) * scale
        value, gradient = loss(design @ coefficients if by_blas else _forward(design, coefficients.T.copy()))
        slope = design.T @ gradient if by_blas else _backward(design, gradient).T
        pull = penalty * coefficients
        return value + np.vdot(pull, coefficients) / 2, ((slope + pull) * scale).ravel()

    found = optimize.fmin_l_bfgs_b(objective, (start / scale).ravel(), factr=10, pgtol=tolerance, maxiter=1000)[0]
    return found.reshape(start.shape) * scale
