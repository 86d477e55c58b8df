"""Ridge-penalised Cox, logistic and linear regression, with covariates left free."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge, Gt
from scipy import special

from psn.measures.likelihoods import Loss, cox_loss, minimise, multinomial_loss, normal_loss
from psn.models.base import Classifier, GridTuned, Regressor, SurvivalModel
from psn.models.tags import ModelTags
from psn.nearest import row_blocks
from psn.outcomes import standardisation, time_and_event
from psn.registry import register_model
from psn.scaling import Scaler, principal_axes

# Times the number of penalised columns, so that the prior variance of the linear predictor is its inverse.
_PENALTY_GRID = np.logspace(2.5, -2, 10)
_HOPELESS = 15  # held-out log-likelihood below a fold's best; weaker penalties only do worse, and take longest
_SINGLE_FROM = 2**20  # cells of the design


class _Ridge(GridTuned):
    """Minimises −log-likelihood + ½ · penalty · ‖β‖² on standardised columns.

    It is solved on the principal components, which loses nothing and makes width free.

    Parameters
    ----------
    penalty
        By default the one with the best held-out likelihood on a grid.
    unpenalized
        Positions of the covariates. The engine fills this in.
    covariate_penalty
        Their own slight penalty, which keeps a rare category's coefficient finite.
    """

    tags: ClassVar[ModelTags] = ModelTags(
        is_linear=True, attributes=True, column_options=("unpenalized",), out_of_fold="one_pass"
    )
    _has_intercept: ClassVar[bool]

    def __init__(
        self,
        *,
        penalty: Annotated[float, Gt(0)] | None = None,
        unpenalized: Sequence[int] = (),
        covariate_penalty: Annotated[float, Ge(0)] = 0.1,
        random_state: int = 0,
    ) -> None:
        self.penalty = penalty
        self.unpenalized = unpenalized
        self.covariate_penalty = covariate_penalty
        self.random_state = random_state

    def _loss(self, rows: np.ndarray) -> Loss:
        raise NotImplementedError

    def _scores(self, predictor: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return (X - baseline) * (direction @ self.coef_)

    def _rotate(self, X: np.ndarray, outputs: int) -> None:
        scaler = Scaler().fit(X)
        free = np.isin(np.arange(X.shape[1]), self.unpenalized)
        scores = scaler.transform(X)
        covariates, scores[:, free] = scores[:, free], 0  # in place, since a large cohort's copy is large
        axes = principal_axes(scores)[0]
        self._basis = scaler, free, axes[~free]
        precision = np.float32 if len(X) * axes.shape[1] > _SINGLE_FROM else float
        self._design = np.empty((len(X), 1 + free.sum() + axes.shape[1]), precision)
        self._design[:, 0], self._design[:, 1 : 1 + free.sum()] = self._has_intercept, covariates
        for rows in row_blocks(len(X), X.shape[1], 1024):
            self._design[rows, 1 + free.sum() :] = scores[rows] @ axes
        self._zero = np.zeros((self._design.shape[1], outputs))
        width = np.count_nonzero(scaler.varies_[~free])
        self._grid = [self.penalty or 1.0] if self.penalty or not width else list(width * _PENALTY_GRID)

    def _path(self, rows: np.ndarray, penalties: Sequence[float], tolerance: float) -> Iterator[np.ndarray]:
        _, free, axes = self._basis
        design, loss, found = self._design[rows], self._loss(rows), self._zero
        squares = np.einsum("ij,ij->j", design, design)
        for penalty in penalties:
            each = np.r_[1e-6, np.full(free.sum(), self.covariate_penalty), np.full(axes.shape[1], penalty)]
            yield (found := minimise(loss, design, each, found, tolerance, squares))

    def _try_grid(self, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        everyone, others = self._loss(np.ones_like(held_out)), self._loss(~held_out)
        scores, merit = [], []
        for found in self._path(~held_out, self._grid, 1e-2):
            predictor = (self._design @ found.astype(self._design.dtype)).astype(float)
            scores.append(self._scores(predictor[held_out]))
            # What the fold adds to the likelihood, which for Cox's model also counts its pairs with the others.
            merit.append(others(predictor[~held_out])[0] - everyone(predictor)[0])
            if merit[-1] < max(merit) - _HOPELESS:
                break
        last = np.minimum(np.arange(len(self._grid)), len(merit) - 1)
        return np.array(scores)[last], np.array(merit)[last] - _HOPELESS * (np.arange(len(last)) - last)

    def _finish(self, cell: int) -> None:
        scaler, free, axes = self._basis
        self.penalty_ = self._grid[cell]
        (found,) = self._path(np.ones(len(self._design), bool), [self.penalty_], 1e-7)
        standardised = np.empty((len(free), found.shape[1]))
        standardised[free], standardised[~free] = found[1 : 1 + free.sum()], axes @ found[1 + free.sum() :]
        self.coef_ = standardised.T * (scaler.varies_ / scaler.scale_)
        self.intercept_ = found[0] - self.coef_ @ scaler.mean_
        del self._basis, self._design, self._zero, self._grid


@register_model("cox")
class RidgeCox(_Ridge, SurvivalModel):
    """Cox regression with a tuned ridge penalty. It predicts the log hazard relative to the mean patient."""

    outputs = "risk"
    _is_log_hazard = True
    _has_intercept = False

    def _prepare(self, X: Any, y: Any) -> np.ndarray:
        X, y = self._training_data(X, y)
        self._time, self._event = time_and_event(y)
        self._rotate(X, 1)
        return self._event

    def _loss(self, rows: np.ndarray) -> Loss:
        return cox_loss(self._time[rows], self._event[rows])

    def _scores(self, predictor: np.ndarray) -> np.ndarray:
        return predictor[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        return self._scores(self._checked(X) @ self.coef_.T + self.intercept_)


@register_model("logistic")
class RidgeLogistic(_Ridge, Classifier):
    """Multinomial logistic regression with a tuned ridge penalty, and one row of coefficients per class."""

    _has_intercept = True

    def _prepare(self, X: Any, y: Any) -> np.ndarray:
        X, self._codes = self._training_data(X, y)
        self._rotate(X, len(self.classes_))
        return self._codes

    def _loss(self, rows: np.ndarray) -> Loss:
        return multinomial_loss(np.eye(len(self.classes_))[self._codes[rows]])

    def _scores(self, predictor: np.ndarray) -> np.ndarray:
        return special.softmax(predictor, axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._scores(self._checked(X) @ self.coef_.T + self.intercept_)


@register_model("ridge")
class RidgeRegression(_Ridge, Regressor):
    """Least squares with a tuned ridge penalty, which is scikit-learn's `alpha` on standardised columns."""

    _has_intercept = True

    def _prepare(self, X: Any, y: Any) -> np.ndarray:
        X, y = self._training_data(X, y)
        self._centre, self._scale = standardisation(y)
        self._target = (y - self._centre) / self._scale
        self._rotate(X, 1)
        return np.zeros(len(y))

    def _loss(self, rows: np.ndarray) -> Loss:
        return normal_loss(self._target[rows])

    def _scores(self, predictor: np.ndarray) -> np.ndarray:
        return self._centre + self._scale * predictor[:, 0]

    def _finish(self, cell: int) -> None:
        super()._finish(cell)
        self.coef_, self.intercept_ = self._scale * self.coef_, self._centre + self._scale * self.intercept_
        del self._target

    def predict(self, X: Any) -> np.ndarray:
        return (self._checked(X) @ self.coef_.T + self.intercept_)[:, 0]
