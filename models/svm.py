"""A support vector classifier that tunes cost and kernel width on shared kernel matrices."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Gt, MinLen
from scipy import special

from psn.measures.classification import balanced_accuracy
from psn.models._kernels import divided, expansion, radial, radial_contributions, squared_distances
from psn.models._smo import classify_along_costs
from psn.models.base import Classifier, GridTuned
from psn.models.tags import ModelTags
from psn.registry import register_model
from psn.scaling import Scaler

Grid = Annotated[Sequence[Annotated[float, Gt(0)]], MinLen(1)]
PAPER_GRID = tuple(2.0**power for power in (-8, -4, -2, 0, 2, 4, 8))


@register_model("svm")
class SupportVectorMachine(GridTuned, Classifier):
    """C-SVM on z-scored columns; one against one for more than two classes.

    The cell with the best held-out balanced accuracy is kept: at a tie the smaller γ, then the smaller cost.

    Parameters
    ----------
    kernel
        ``rbf`` or ``linear``.
    costs
        The values of C to try.
    gammas
        The values of γ to try, in units of 1 / p for p columns.
    tolerance
        The solver's, as in LIBSVM.
    """

    tags = ModelTags(attributes=True, out_of_fold="one_pass")

    def __init__(
        self,
        *,
        kernel: Literal["rbf", "linear"] = "rbf",
        costs: Grid = PAPER_GRID,
        gammas: Grid = PAPER_GRID,
        tolerance: Annotated[float, Gt(0)] = 1e-3,
        random_state: int = 0,
    ) -> None:
        self.kernel = kernel
        self.costs = costs
        self.gammas = gammas
        self.tolerance = tolerance
        self.random_state = random_state

    def _prepare(self, X: Any, y: Any) -> np.ndarray:
        X, self._codes = self._training_data(X, y)
        self.scaler_ = Scaler().fit(X)
        self.support_vectors_ = self.scaler_.transform(X)
        self._costs = np.unique(np.array(self.costs, float))
        self._gammas = np.unique(self.gammas if self.kernel == "rbf" else [1]) / X.shape[1]
        self._parts, self.notes_ = divided(self._codes, self.random_state)
        self._shared = None if len(self._parts) > 1 else self._kernels(self.support_vectors_, self.support_vectors_)
        return self._codes

    def _kernels(self, rows: np.ndarray, others: np.ndarray, gammas: Sequence[float] = ()) -> list[np.ndarray]:
        if self.kernel == "linear":
            return [rows @ others.T]
        distance = squared_distances(rows, others)
        return [radial(distance, gamma) for gamma in gammas or self._gammas]

    def _kernels_within(self, part: np.ndarray) -> list[np.ndarray]:
        return self._shared or self._kernels(*[self.support_vectors_[part]] * 2)

    def _solve(
        self, kernel: np.ndarray, codes: np.ndarray, rows: np.ndarray, costs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Dual coefficients (costs × patients × pairs of classes) and intercepts (costs × 1 × pairs)."""
        pairs = list(combinations(range(len(self.classes_)), 2))
        dual, intercept = np.zeros((len(costs), len(rows), len(pairs))), np.zeros((len(costs), 1, len(pairs)))
        for at, (first, second) in enumerate(pairs):
            members = np.flatnonzero(rows & ((codes == first) | (codes == second)))
            sign = np.where(codes[members] == second, 1.0, -1.0)
            dual[:, members, at], intercept[:, 0, at] = classify_along_costs(
                kernel, members, sign, costs, self.tolerance
            )
        return dual, intercept

    def _try_grid(self, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A held-out patient is scored by the machine of its own part."""
        margins = np.empty((len(self._gammas), len(self._costs), held_out.sum(), math.comb(len(self.classes_), 2)))
        for part in self._parts:
            own = held_out[part]
            for found, kernel in zip(margins, self._kernels_within(part), strict=True):
                dual, intercept = self._solve(kernel, self._codes[part], ~own, self._costs)
                found[:, np.cumsum(held_out)[part[own]] - 1] = kernel[own] @ dual + intercept
        decisions = self._decide(np.concatenate(margins))
        return special.softmax(decisions, axis=-1), balanced_accuracy(self._codes[held_out], decisions.argmax(axis=-1))

    def _finish(self, cell: int) -> None:
        gamma, cost = divmod(cell, len(self._costs))
        self.gamma_, self.cost_ = self._gammas[gamma], self._costs[cost]
        duals, intercepts = zip(
            *(
                self._solve(self._kernels_within(part)[gamma], self._codes[part], part >= 0, self._costs[[cost]])
                for part in self._parts
            ),
            strict=True,
        )
        dual = np.concatenate(duals, axis=1)[0] / len(self._parts)
        used = dual.any(axis=1)
        self.support_vectors_ = self.support_vectors_[np.concatenate(self._parts)[used]]
        self.dual_coef_, self.intercept_ = dual[used], np.mean(intercepts, axis=0)[0, 0]
        del self._shared, self._parts

    def _decide(self, margins: np.ndarray) -> np.ndarray:
        """A score per class: its wins, with the summed margins to break ties."""
        if len(self.classes_) == 2:
            return margins * [0, 1]
        first, second = np.eye(len(self.classes_))[np.array(np.triu_indices(len(self.classes_), 1))]
        summed = margins @ (second - first)
        return (margins > 0) @ second + (margins <= 0) @ first + summed / (3 * (np.abs(summed) + 1))

    def decision_function(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        margins = expansion(
            lambda rows: self._kernels(self.scaler_.transform(rows), self.support_vectors_, [self.gamma_])[0],
            X,
            self.dual_coef_,
        )
        decisions = self._decide(margins + self.intercept_)
        return decisions[:, 1] if len(self.classes_) == 2 else decisions

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """To the summed margins of each class, which for more than two classes only follow its wins."""
        classes = len(self.classes_)
        first, second = np.eye(classes)[np.array(np.triu_indices(classes, 1))]
        dual = direction @ (second - first).T @ self.dual_coef_.T / 2
        rows, origin = self.scaler_.transform(X), self.scaler_.transform(baseline[None])[0]
        if self.kernel == "linear":
            return (rows - origin) * (dual @ self.support_vectors_)
        return radial_contributions(rows, origin, self.support_vectors_, self.gamma_, dual)
