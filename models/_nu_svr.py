"""ν-SVR with a radial kernel, and its cross-validated fit. All folds share one kernel matrix."""

from typing import NamedTuple

import numpy as np

from psn.folds import held_out_masks
from psn.models._kernels import radial_kernel
from psn.models._smo import regress
from psn.scaling import reciprocal

TOLERANCE = 1e-3  # LIBSVM's


class Parameters(NamedTuple):
    cost: float
    gamma: float
    nu: float


def unit_range(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the factor that map each column to [−1, 1]."""
    low, high = X.min(axis=0), X.max(axis=0)
    return (low + high) / 2, 2 * reciprocal(np.where(high - low > 1e-12 * np.abs(high), high - low, 0))


def fit_dual(
    gram: np.ndarray, y: np.ndarray, train: np.ndarray, parameters: Parameters, tolerance: float = TOLERANCE
) -> np.ndarray:
    """The intercept, then every patient's coefficient."""
    dual, intercept, _ = regress(gram, y, train[None], float(parameters.cost), float(parameters.nu), tolerance)
    return np.r_[intercept, dual[0]]


class CrossValidation:
    """Pooled held-out predictions of one response on fixed folds, for any columns and parameters."""

    def __init__(self, y: np.ndarray, folds: np.ndarray) -> None:
        self.y = np.ascontiguousarray(y, float)
        # The fit to everyone comes first only as the folds' starting point.
        self.trains = np.array([np.ones(len(y), bool), *(~mask for _, mask in held_out_masks(folds))])
        self.held_out = self.trains.argmin(axis=0), np.arange(len(y))
        centred = self.y - self.y.mean()
        self.direction = centred / (np.linalg.norm(centred) or 1)

    def predict(self, X: np.ndarray, parameters: Parameters) -> np.ndarray:
        cost, gamma, nu = map(float, parameters)
        return regress(radial_kernel(X, X, gamma), self.y, self.trains, cost, nu, TOLERANCE)[2][self.held_out]

    def fitness(self, X: np.ndarray, parameters: Parameters) -> float:
        """sign(ρ) ρ² for the correlation ρ of the predictions with y; 0 without columns or without spread."""
        if not X.shape[1]:
            return 0.0
        predicted = self.predict(X, parameters)
        predicted -= predicted.mean()
        length = np.sqrt(predicted @ predicted)
        correlation = float(predicted @ self.direction / length) if length > 1e-10 else 0.0
        return correlation * abs(correlation)
