"""Partial least squares and its sparse form (Chun and Keleş, 2010), as the R package spls has them."""

from collections.abc import Sequence

import numpy as np

from psn.jit import vector_kernel
from psn.models._linear import Learner
from psn.scaling import principal_axes


class PartialLeastSquares(Learner):
    """Tunes the number of components and the threshold η by the mean of the folds' squared errors.

    Ties go to fewer components, then to the larger η. Plain PLS is η = 0.
    """

    def __init__(
        self,
        X: np.ndarray,
        unpenalized: Sequence[int],
        folds: np.ndarray,
        components: Sequence[int],
        etas: Sequence[float],
    ) -> None:
        super().__init__(X, unpenalized, folds)
        self.components, self.etas = np.unique(components), np.unique(np.array(etas, float))[::-1].copy()
        # Plain PLS is blind to rotations, so it runs on at most n principal components.
        self.axes = principal_axes(self.columns.T)[0] if not self.etas.any() else None
        self.basis = self.columns if self.axes is None else self.axes.T @ self.columns

    def solve(self, y: np.ndarray) -> np.ndarray:
        errors = np.zeros((self.components[-1], len(self.etas)))
        if len(self.components) * len(self.etas) > 1:
            for problem, train in enumerate(self.trains[:-1]):
                columns, response = self.unexplained(self.basis, problem), self.unexplained(y, problem)
                for at, eta in enumerate(self.etas):
                    errors[:, at] += _path(columns, response, train, eta, len(errors))[0]
        errors = errors[self.components - 1]
        count, at = divmod(np.flatnonzero(errors <= errors.min() * (1 + 1e-10))[0], len(self.etas))
        self.chosen = {"components": int(self.components[count]), "eta": self.etas[at]}
        columns, response = self.unexplained(self.basis, -1), self.unexplained(y, -1)
        beta = _path(columns, response, self.trains[-1], self.etas[at], int(self.components[count]))[1]
        return beta if self.axes is None else self.axes @ beta


class TallPartialLeastSquares(Learner):
    """Plain PLS where patients far outnumber columns.

    Its k-th fit is the k-th conjugate-gradient step on the normal equations, which needs only each fold's XᵀX.
    """

    def __init__(self, X: np.ndarray, unpenalized: Sequence[int], folds: np.ndarray, components: Sequence[int]) -> None:
        super().__init__(X, unpenalized, folds)
        self.components = np.unique(components)
        left_out = [(held := self.columns[:, train == 0]) @ held.T for train in self.trains]
        whole = sum(left_out, np.zeros_like(left_out[0])) / len(folds)
        slopes = [self.columns @ projector.T for projector in self.projectors]  # on the free columns
        self.grams = [
            whole - own - slope @ (self.fixed.T * train @ self.fixed) @ slope.T
            for own, slope, train in zip(left_out, slopes, self.trains, strict=True)
        ]

    def solve(self, y: np.ndarray) -> np.ndarray:
        responses = np.array([self.unexplained(y, problem) for problem in range(len(self.trains))])
        covariances, most = (responses * self.trains) @ self.columns.T, self.components[-1]
        paths = np.array([_steps(*problem, most) for problem in zip(self.grams, covariances, strict=True)])
        fitted = (np.concatenate(paths) @ self.columns).reshape(len(paths), most, -1)
        errors = np.zeros(most)
        for problem, train in enumerate(self.trains[:-1]):
            residuals = responses[problem] - self.unexplained(fitted[problem], problem)
            errors += np.square(residuals[:, train == 0]).mean(axis=1)
        errors = errors[self.components - 1]
        self.chosen = {"components": int(self.components[np.argmax(errors <= errors.min() * (1 + 1e-10))]), "eta": 0}
        return paths[-1, int(self.chosen["components"]) - 1]


def _steps(gram: np.ndarray, covariance: np.ndarray, most: int) -> np.ndarray:
    """The coefficients after each step. Directions are made conjugate to all earlier ones, against rounding."""
    directions, pushed, path = np.zeros((3, most, len(gram)))
    beta, residual = np.zeros(len(gram)), covariance.copy()
    for step in range(most):
        direction = residual - (pushed @ residual) @ directions
        push = gram @ direction
        if direction @ push > 0 and residual @ residual > 1e-20 * (covariance @ covariance):
            directions[step], pushed[step] = np.array([direction, push]) / np.sqrt(direction @ push)
            size = directions[step] @ residual
            beta, residual = beta + size * directions[step], residual - size * pushed[step]
        path[step] = beta
    return path


@vector_kernel
def _path(
    columns: np.ndarray, y: np.ndarray, train: np.ndarray, eta: float, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The held-out mean squared error after 1 … `most` components, and the last coefficients.

    Held-out patients ride along in every vector, but `train` keeps them out of every inner product.
    """
    p, n = columns.shape
    errors, beta, covariance = np.zeros(most), np.zeros(p), np.zeros(p)
    active, is_active, size = np.empty(p, np.int64), np.zeros(p, np.bool_), 0
    scores, loadings, done = np.zeros((most, n)), np.zeros((most, p)), 0
    residual, masked = y.copy(), y * train
    for k in range(most):
        before, top = size, 0.0
        for j in range(p if size < p else 0):
            covariance[j] = abs(_dot(columns[j], masked))
            top = max(top, covariance[j])
        for j in range(p if size < p else 0):
            if not is_active[j] and (covariance[j] > eta * top or eta == 0):
                is_active[j], active[size] = True, j
                size += 1
        if size > before:  # other columns mean a new PLS of the original response
            residual, masked, done = y.copy(), y * train, 0
            beta[:] = 0
        while done < min(k + 1, size):
            score, loading = scores[done], loadings[done]
            score[:] = 0
            for at in range(size):  # one pass, so that each column is fetched once
                loading[at] = _dot(columns[active[at]], masked)
                _add(score, loading[at], columns[active[at]])
            raw = _dot(score * train, score)
            for earlier in range(done):
                overlap = _dot(score * train, scores[earlier])
                _add(score, -overlap, scores[earlier])
                _add(loading[:size], -overlap, loadings[earlier, :size])
            length = _dot(score * train, score)
            if length <= 1e-20 * raw or length < 1e-24:  # the response is exhausted
                break
            scale = 1 / np.sqrt(length)
            step = _dot(score, masked) * scale
            for at in range(size):
                loading[at] *= scale
                beta[active[at]] += step * loading[at]
            for i in range(n):
                score[i] *= scale
                residual[i] -= step * score[i]
                masked[i] = residual[i] * train[i]
            done += 1
        errors[k] = _dot(residual - masked, residual) / max(n - _dot(train, train), 1)
    return errors, beta


@vector_kernel
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@vector_kernel
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]
