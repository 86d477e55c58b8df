"""The accelerated failure time model of Grimes et al. (2018)."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Ge, Gt, Le, Lt, MinLen

from psn.folds import stratified_folds
from psn.models._learners import TENTHS, LearnerName, learner_for, selected
from psn.models._linear import Learner
from psn.models.base import TimeModel
from psn.models.imputation import Tail, fit_by_imputation
from psn.models.tags import ModelTags
from psn.registry import register_model
from psn.scaling import Scaler

Count = Annotated[int, Gt(0)]


@register_model("aft")
class AcceleratedFailureTime(TimeModel):
    """``log(time) = b + Xβ + ε``, with censored times imputed from the residuals. It predicts ``exp(b + xβ)``.

    The learner is fitted to the uncensored patients, and then, `iterations` times, to each of
    `imputations` completed data sets, whose fits are averaged. It is tuned anew in every fit.

    Parameters
    ----------
    learner
        What fits the completed data.
    unpenalized
        Positions of the columns that are neither shrunk nor selected. The engine adds the covariates.
    iterations, imputations
        With 0 iterations the censored patients are left out.
    scale
        ``linear`` models the time itself, as the baselines of SVR-NB do.
    folds, repeats
        Of the learner's cross-validation.
    components, etas
        The grid of PLS, and of sparse PLS's threshold.
    alphas
        The grid of the elastic net's lasso share.
    patience
        Leave the penalty path so many values past its least error; None walks all of it.
    tail
        For a censored residual above every event's: see `psn.models.imputation.impute`.
    intercept
        ``frozen`` holds it at the mean of the observed times, as the published code does for PLS.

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
        learner: LearnerName = "elastic_net",
        *,
        unpenalized: Sequence[Annotated[int, Ge(0)]] = (),
        iterations: Annotated[int, Ge(0)] = 5,
        imputations: Count = 5,
        scale: Literal["log", "linear"] = "log",
        folds: Annotated[int, Gt(1)] = 10,
        repeats: Count = 1,
        components: Annotated[Sequence[Count], MinLen(1)] = tuple(range(1, 11)),
        etas: Annotated[Sequence[Annotated[float, Ge(0), Lt(1)]], MinLen(1)] = TENTHS,
        alphas: Annotated[Sequence[Annotated[float, Ge(0), Le(1)]], MinLen(1)] = TENTHS,
        patience: Count | None = 15,
        tail: Tail = "own",
        intercept: Literal["fitted", "frozen"] = "fitted",
        random_state: int = 0,
    ) -> None:
        self.learner = learner
        self.unpenalized = unpenalized
        self.iterations = iterations
        self.imputations = imputations
        self.scale = scale
        self.folds = folds
        self.repeats = repeats
        self.components = components
        self.etas = etas
        self.alphas = alphas
        self.patience = patience
        self.tail = tail
        self.intercept = intercept
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Rows with the same value in `groups`, such as copies of a patient in a bag, share a fold."""
        X, target, event = self._timed_data(X, y, log=self.scale == "log")
        scaler = Scaler().fit(X)
        scores, groups = scaler.transform(X), np.arange(len(X)) if groups is None else np.asarray(groups)

        def settled(weights: np.ndarray) -> np.ndarray:
            return np.r_[target.mean(), weights[1:]] if self.intercept == "frozen" else weights

        weights = settled(self._learner(scores[event], groups[event]).fit(target[event]))
        if self.iterations and not event.all():
            learner = self._learner(scores, groups)
            weights = fit_by_imputation(
                target,
                event,
                weights,
                lambda completed: settled(learner.fit(completed)),
                lambda weights: weights[0] + scores @ weights[1:],
                iterations=self.iterations,
                copies=self.imputations,
                tail=self.tail,
                random=np.random.default_rng(self.random_state),
            )
        self.standardized_coef_ = weights[1:] * scaler.varies_
        self.coef_ = self.standardized_coef_ / scaler.scale_
        self.intercept_ = weights[0] - self.coef_ @ scaler.mean_
        return self

    def _learner(self, X: np.ndarray, groups: np.ndarray) -> Learner:
        folds = stratified_folds(np.zeros(len(X)), self.folds, self.random_state, self.repeats, groups)
        return learner_for(
            self.learner, (X, self.unpenalized, folds), self.components, self.etas, self.alphas, self.patience
        )

    @property
    def selection_(self) -> dict[str, np.ndarray]:
        return selected(self.learner, self.standardized_coef_)

    def predict(self, X: Any) -> np.ndarray:
        return self._as_time(self._checked(X) @ self.coef_ + self.intercept_)

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return self._to_risk((X - baseline) * self.coef_, baseline @ self.coef_ + self.intercept_) * direction
