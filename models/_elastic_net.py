"""Lasso, elastic net and ridge with glmnet's objective, scaling and path.

All folds walk down the path together. One matrix product then gives every fold's gradient, and the
walk can stop once the cross-validated error has clearly turned.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from psn.models._coordinate_descent import WorkingSets, admit, descend
from psn.models._linear import Learner
from psn.scaling import principal_axes, reciprocal

_STEPS = 100


class ElasticNet(Learner):
    """Takes the mixing α and the penalty λ with the least cross-validated squared error.

    Parameters
    ----------
    alphas
        The lasso's shares to try: 1 is the lasso and 0 ridge.
    patience
        Stop so many values of λ past the least error; None walks the whole path.
    tolerance
        As glmnet's `thresh`.
    """

    def __init__(
        self,
        X: np.ndarray,
        unpenalized: Sequence[int],
        folds: np.ndarray,
        alphas: Sequence[float],
        patience: int | None = 15,
        tolerance: float = 1e-7,
    ) -> None:
        super().__init__(X, unpenalized, folds)
        self.alphas, self.patience, self.tolerance = alphas, patience, tolerance
        self.sizes = self.trains.sum(axis=1)
        self.scale = reciprocal(self._spread(self.columns))  # each fold standardises anew
        self.factor = len(self.free) / max(len(self.columns), 1)  # penalty factors sum to the number of columns
        # Single precision has ample digits for the usual tolerance, and is twice as fast.
        self.dtype = np.float32 if tolerance >= 1e-9 else np.float64
        self.fast_columns, self.fast_scale = self.columns.astype(self.dtype), self.scale.astype(self.dtype)
        self.sets = WorkingSets.empty(len(self.trains), len(self.columns), self.dtype)

    def _spread(self, rows: np.ndarray) -> np.ndarray:
        share = self.trains / self.sizes[:, None]
        mean, square = share @ rows.T, share @ (rows * rows).T
        return np.sqrt(np.where(square - mean**2 > 1e-12 * square, square - mean**2, 0))

    def penalties(self, y: np.ndarray, alpha: float) -> np.ndarray:
        slope = np.abs(self.columns @ self.unexplained(y, -1) * self.scale[-1]).max() / len(y)
        smallest = 0.01 if len(y) < len(self.free) else 1e-4
        return slope / (max(alpha, 1e-3) * self.factor) * smallest ** np.linspace(0, 1, _STEPS)

    def solve(self, y: np.ndarray) -> np.ndarray:
        least, best = np.inf, np.zeros(len(self.columns))
        for alpha in self.alphas:
            own, since, explained = np.inf, 0, 0.0
            penalties = self.penalties(y, alpha)
            for step, (error, r2, beta) in enumerate(self.walk(y, alpha, penalties) if penalties[0] > 1e-12 else ()):
                own, since = (error, 0) if error < own else (own, since + 1)
                if error < least:
                    least, best, self.chosen = error, beta, {"alpha": alpha, "penalty": penalties[step], "step": step}
                if since == self.patience or (step >= 4 and (r2 > 0.999 or r2 - explained < 1e-5 * r2)):
                    break
                explained = r2
        return best

    def walk(self, y: np.ndarray, alpha: float, penalties: np.ndarray) -> Iterator[tuple[float, float, np.ndarray]]:
        """For each penalty: the cross-validated error, and the R² and coefficients of the fit to everyone."""
        y = y - y.mean()
        spread, held_out = self._spread(y), 1 - self.trains
        responses = np.array([self.unexplained(y, problem) for problem in range(len(self.trains))])
        l1 = self.factor * alpha * penalties
        l2 = self.factor * (1 - alpha) * np.outer(penalties, reciprocal(spread))
        steps = self._descents(responses, l1, l2, self.tolerance * spread**2) if alpha else self._ridges(responses, l2)
        for residuals, beta in steps:
            squares = residuals * residuals
            yield np.vdot(squares, held_out) / held_out.sum(), 1 - squares[-1].sum() / (y @ y), beta

    def _descents(
        self, responses: np.ndarray, l1: np.ndarray, l2: np.ndarray, tolerance: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        self.sets.clear()
        design = self.fast_columns, self.fast_scale, self.trains, self.fixed, self.projectors, responses
        shares = self.trains / self.sizes[:, None]
        residuals = responses.copy()
        slopes = (residuals * shares).astype(self.dtype) @ self.fast_columns.T
        earlier = slopes
        for step, threshold in enumerate(l1):
            # The path is nearly linear in λ, so the last two steps foretell which columns enter, and where the rest go.
            stride = (threshold - l1[step - 1]) / (l1[step - 1] - l1[step - 2]) if step > 1 else 0.0
            foretold, earlier, slopes = slopes + self.dtype(stride) * (slopes - earlier), slopes, slopes.copy()
            pending = np.arange(len(responses))
            self._admit(design, foretold, pending, threshold, tolerance)
            while len(pending):
                descend(self.sets, *design, pending, threshold, l2[step], tolerance, stride, residuals)
                slopes[pending] = (residuals[pending] * shares[pending]).astype(self.dtype) @ self.fast_columns.T
                pending, stride = self._admit(design, slopes, pending, threshold, tolerance), -1.0
            beta, size = np.zeros(len(self.columns)), self.sets.size[-1]
            beta[self.sets.column[-1, :size]] = self.sets.beta[-1, :size]
            yield residuals, beta * self.scale[-1]

    def _admit(self, design: tuple[Any, ...], *arguments: Any) -> np.ndarray:
        """Add the columns whose slope beats the threshold, and return the problems that gained any."""
        before = self.sets.size.copy()
        while not admit(self.sets, *design, *arguments):
            self.sets = self.sets.doubled()
        return np.flatnonzero(self.sets.size > before)

    @cached_property
    def _spectra(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each problem's principal scores of all patients, and their variances in training."""
        spectra = []
        for problem, train in enumerate(self.trains):
            scaled = self.unexplained(self.columns, problem).T * self.scale[problem]
            self._axes, singular = principal_axes(scaled[train > 0])
            spectra.append((scaled @ self._axes, singular**2 / self.sizes[problem]))
        return spectra

    def _ridges(self, responses: np.ndarray, l2: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        residuals = np.empty((len(l2), *responses.shape))
        for problem, (scores, variances) in enumerate(self._spectra):
            slopes = (responses[problem] * self.trains[problem]) @ scores / self.sizes[problem]
            weights = slopes / (variances + l2[:, [problem]])
            residuals[:, problem] = responses[problem] - weights @ scores.T
        return zip(residuals, weights @ self._axes.T * self.scale[-1], strict=True)
