"""ν-support-vector regression of continuous values."""

from functools import partial
from itertools import product
from typing import Annotated, Any

import numpy as np
from annotated_types import Gt, Le

from psn.models._kernels import divided, expansion, radial, radial_contributions, radial_kernel, squared_distances
from psn.models._nu_svr import Parameters, fit_dual, unit_range
from psn.models.base import GridTuned, Regressor
from psn.models.genetic import Grid
from psn.models.tags import ModelTags
from psn.outcomes import standardisation
from psn.registry import register_model


@register_model("nu_svr")
class SupportVectorRegression(GridTuned, Regressor):
    """ν-SVR of the standardised value, with a radial kernel on columns scaled to [−1, 1].

    Parameters
    ----------
    costs, gammas
        The grid that cross-validation picks from. γ is in units of the inverse mean squared distance between patients.
    nu
        At least this share of the patients are support vectors.
    """

    tags = ModelTags(attributes=True, out_of_fold="one_pass")

    def __init__(
        self,
        *,
        costs: Grid = (0.25, 1, 4),
        gammas: Grid = (0.25, 1),
        nu: Annotated[float, Gt(0), Le(1)] = 0.5,
        random_state: int = 0,
    ) -> None:
        self.costs = costs
        self.gammas = gammas
        self.nu = nu
        self.random_state = random_state

    def _prepare(self, X: Any, y: Any) -> np.ndarray:
        X, y = self._training_data(X, y)
        self.centre_, self.factor_ = unit_range(X)
        self._rows, (self._mean, self._scale) = self._scaled(X), standardisation(y)
        self._target, distance = (y - self._mean) / self._scale, 2 * self._rows.var(axis=0).sum() or 1
        self._grid = [Parameters(cost, gamma / distance, self.nu) for gamma, cost in product(self.gammas, self.costs)]
        self._parts, self.notes_ = divided(np.zeros(len(y)), self.random_state)
        # All folds and cells share the first machine's kernels, and a large cohort is tuned on that machine alone.
        first = self._rows[self._parts[0]]
        distances = squared_distances(first, first)
        self._grams = {gamma: radial(distances, gamma) for gamma in {cell.gamma for cell in self._grid}}
        return np.zeros(len(y))

    def _try_grid(self, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        part, scores = self._parts[0], []
        distances = squared_distances(self._rows[held_out], self._rows[part])
        for cell in self._grid:
            weights = fit_dual(self._grams[cell.gamma], self._target[part], ~held_out[part], cell)
            scores.append(weights[0] + radial(distances, cell.gamma) @ weights[1:])
        errors = np.square(scores - self._target[held_out]).sum(axis=1)
        return self._mean + self._scale * np.array(scores), -errors

    def _finish(self, cell: int) -> None:
        self.cost_, self.gamma_, _ = parameters = self._grid[cell]
        dual, self.intercept_ = np.zeros(len(self._rows)), self._mean
        for part in self._parts:
            gram = radial_kernel(self._rows[part], self._rows[part], self.gamma_)
            weights = fit_dual(gram, self._target[part], np.ones(len(part), bool), parameters)
            weights *= self._scale / len(self._parts)
            dual[part], self.intercept_ = weights[1:], self.intercept_ + weights[0]
        self.support_vectors_, self.dual_coef_ = self._rows[dual != 0], dual[dual != 0]
        del self._rows, self._target, self._grid, self._parts, self._grams

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre_) * self.factor_

    def predict(self, X: Any) -> np.ndarray:
        rows = self._scaled(self._checked(X))
        kernel = partial(radial_kernel, others=self.support_vectors_, gamma=self.gamma_)
        return expansion(kernel, rows, self.dual_coef_) + self.intercept_

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        rows, origin = self._scaled(X), self._scaled(baseline)
        return radial_contributions(rows, origin, self.support_vectors_, self.gamma_, self.dual_coef_) * direction
