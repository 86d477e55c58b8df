"""What the tuned linear learners share: one design, its folds, and the free columns projected out."""

from collections.abc import Sequence

import numpy as np

from psn.folds import held_out_masks


class Learner:
    """Fits y = b + Xβ for any number of responses on one X, tuning each time on the same folds.

    The intercept and the `unpenalized` columns are fitted by least squares to whatever the other columns
    leave, which is exact (Frisch, Waugh and Lovell). So a subclass solves for the penalised columns alone.

    Parameters
    ----------
    X
        Standardised columns.
    folds
        A fold number for each repeat (rows) and patient (columns).
    """

    def __init__(self, X: np.ndarray, unpenalized: Sequence[int], folds: np.ndarray) -> None:
        self.free = np.isin(np.arange(X.shape[1]), unpenalized)
        self.columns = np.ascontiguousarray(X[:, ~self.free].T)
        self.fixed = np.ascontiguousarray(np.c_[np.ones(len(X)), X[:, self.free]])
        # One problem per fold, and a last one on everybody.
        self.trains = np.array([*(~mask for _, mask in held_out_masks(folds)), np.ones(len(X))], float)
        self.projectors = np.ascontiguousarray(np.linalg.pinv(self.trains[:, :, None] * self.fixed, 1e-10))
        self.chosen: dict[str, float] = {}

    def unexplained(self, rows: np.ndarray, problem: int) -> np.ndarray:
        """What the free columns, fitted on a problem's training patients, leave of each row, for everyone."""
        return rows - (rows @ self.projectors[problem].T) @ self.fixed.T

    def solve(self, y: np.ndarray) -> np.ndarray:
        """The penalised columns' coefficients."""
        raise NotImplementedError

    def fit(self, y: np.ndarray) -> np.ndarray:
        """The intercept, then all coefficients."""
        weights = np.zeros(1 + len(self.free))
        penalised = self.solve(y) if len(self.columns) and np.ptp(y) else np.zeros(len(self.columns))
        weights[np.r_[False, ~self.free]] = penalised
        weights[np.r_[True, self.free]] = self.projectors[-1] @ (y - penalised @ self.columns)
        return weights


class LeastSquares(Learner):
    """The shortest solution where there are many."""

    def solve(self, y: np.ndarray) -> np.ndarray:
        if not hasattr(self, "inverse"):
            self.inverse = np.linalg.pinv(self.unexplained(self.columns, -1).T, 1e-10)
        return self.inverse @ self.unexplained(y, -1)
