"""PLS, the lasso and their relatives for continuous values."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Ge, Gt, Le, Lt, MinLen

from psn.folds import stratified_folds
from psn.models._learners import TENTHS, LearnerName, learner_for, selected
from psn.models.base import Regressor
from psn.models.tags import ModelTags
from psn.outcomes import standardisation
from psn.registry import register_model
from psn.scaling import Scaler

Count = Annotated[int, Gt(0)]


@register_model("linear")
class LinearRegression(Regressor):
    """``y = b + Xβ + ε``, fitted by one of the learners of `aft` and tuned by cross-validation.

    Parameters
    ----------
    learner
        What fits the data.
    unpenalized
        Positions of the columns that are neither shrunk nor selected. The engine adds the covariates.
    folds
        Of the learner's cross-validation.
    components, etas, alphas, patience
        Its grid, as in `aft`.

    Attributes
    ----------
    coef_, intercept_
        On the scale of the columns as given. A column is selected if its coefficient is not 0.
    """

    tags = ModelTags(
        is_linear=True, attributes=True, fit_inputs=("groups",), column_options=("unpenalized",), selects=True
    )

    def __init__(
        self,
        learner: LearnerName = "lasso",
        *,
        unpenalized: Sequence[Annotated[int, Ge(0)]] = (),
        folds: Annotated[int, Gt(1)] = 10,
        components: Annotated[Sequence[Count], MinLen(1)] = tuple(range(1, 11)),
        etas: Annotated[Sequence[Annotated[float, Ge(0), Lt(1)]], MinLen(1)] = TENTHS,
        alphas: Annotated[Sequence[Annotated[float, Ge(0), Le(1)]], MinLen(1)] = TENTHS,
        patience: Count | None = 15,
        random_state: int = 0,
    ) -> None:
        self.learner = learner
        self.unpenalized = unpenalized
        self.folds = folds
        self.components = components
        self.etas = etas
        self.alphas = alphas
        self.patience = patience
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: np.ndarray | None = None) -> Self:
        """Rows with the same value in `groups` share a fold."""
        X, y = self._training_data(X, y)
        scaler, (centre, scale) = Scaler().fit(X), standardisation(y)
        folds = stratified_folds(np.zeros(len(X)), self.folds, self.random_state, groups=groups)
        problem = scaler.transform(X), self.unpenalized, folds
        learner = learner_for(self.learner, problem, self.components, self.etas, self.alphas, self.patience)
        weights = scale * learner.fit((y - centre) / scale)
        self.standardized_coef_ = weights[1:] * scaler.varies_
        self.coef_ = self.standardized_coef_ / scaler.scale_
        self.intercept_ = centre + weights[0] - self.coef_ @ scaler.mean_
        return self

    @property
    def selection_(self) -> dict[str, np.ndarray]:
        return selected(self.learner, self.standardized_coef_)

    def predict(self, X: Any) -> np.ndarray:
        return self._checked(X) @ self.coef_ + self.intercept_

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return (X - baseline) * self.coef_ * direction
