"""ν-support-vector regression of survival time, with or without SVR-NB's genetic search."""

from functools import partial
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Ge, Gt

from psn.folds import stratified_folds
from psn.models._kernels import divided, expansion, radial_contributions, radial_kernel
from psn.models._nu_svr import CrossValidation, Parameters, fit_dual, unit_range
from psn.models.base import TimeModel
from psn.models.genetic import Count, GeneticSelector, Grid, Shares
from psn.models.imputation import fit_by_imputation
from psn.models.tags import ModelTags
from psn.registry import register_model


@register_model("svr")
class SupportVectorSurvival(TimeModel):
    """ν-SVR with a radial kernel on columns scaled to [−1, 1].

    Parameters
    ----------
    train_on
        ``events`` regresses the time in years of those with an event, as the paper does, and so estimates
        the time to an event given that there is one. ``all`` regresses log time, imputing the censored.
    search
        Options of a `GeneticSelector`, which then picks the columns and the parameters.
    most_events
        The search, or the tuning without one, sees a random sample of at most so many events.
    costs, gammas, nus
        Without a search, the grid that cross-validation picks from. Here γ is in units of the inverse
        mean squared distance between patients.
    iterations, imputations
        Of the imputation, as in the AFT model.
    year
        The length of a year in the unit of time. The engine fills it in; without it, the median event time is used.
    """

    tags = ModelTags(
        attributes=True,
        task_options=("year",),
        selects=True,
        search_option="search",
        nested_options=(("search", GeneticSelector),),
    )

    def __init__(
        self,
        *,
        train_on: Literal["events", "all"] = "events",
        search: dict[str, Any] | None = None,
        most_events: Annotated[int, Gt(1)] = 500,
        costs: Grid = (0.25, 1, 4),
        gammas: Grid = (0.25, 1),
        nus: Shares = (0.5,),
        iterations: Annotated[int, Ge(0)] = 5,
        imputations: Count = 5,
        year: Annotated[float, Gt(0)] | None = None,
        random_state: int = 0,
    ) -> None:
        self.train_on = train_on
        self.search = search
        self.most_events = most_events
        self.costs = costs
        self.gammas = gammas
        self.nus = nus
        self.iterations = iterations
        self.imputations = imputations
        self.year = year
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        X, target, event = self._timed_data(X, y, log=self.train_on == "all")
        self.unit_ = 1.0 if self.train_on == "all" else self.year or float(np.median(target[event]))
        target, random = target / self.unit_, np.random.default_rng(self.random_state)
        if self.train_on == "events":
            X, target, event = X[event], target[event], event[event]
        sample = np.sort(random.permutation(np.flatnonzero(event))[: self.most_events])
        self.selector_, self.columns_ = None, np.arange(X.shape[1])
        if self.search is not None:
            self.selector_ = GeneticSelector(**{"random_state": self.random_state, **self.search}).fit(
                X[sample], target[sample]
            )
            self.columns_ = self.selector_.signature_
        self.centre_, self.factor_ = unit_range(X[:, self.columns_])
        scaled = self._scaled(X)
        parameters = self.selector_.parameters_ if self.selector_ else self._tuned(scaled[sample], target[sample])
        self.cost_, self.gamma_, self.nu_ = parameters
        parts, self.notes_ = divided(event, self.random_state)
        parts = [part for part in parts if event[part].any()]
        dual, self.intercept_ = np.zeros(len(X)), 0.0
        for part in parts:
            weights = self._imputing_fit(scaled[part], target[part], event[part], parameters, random) / len(parts)
            dual[part], self.intercept_ = weights[1:], self.intercept_ + weights[0]
        self.support_vectors_, self.dual_coef_ = scaled[dual != 0], dual[dual != 0]
        return self

    def _imputing_fit(
        self, X: np.ndarray, target: np.ndarray, event: np.ndarray, parameters: Parameters, random: np.random.Generator
    ) -> np.ndarray:
        gram = radial_kernel(X, X, self.gamma_)
        return fit_by_imputation(
            target,
            event,
            fit_dual(gram, target, event, parameters),
            lambda completed: fit_dual(gram, completed, np.ones(len(X), bool), parameters),
            lambda weights: weights[0] + gram @ weights[1:],
            iterations=self.iterations,
            copies=self.imputations,
            tail="own",
            random=random,
        )

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        scaled = X.take(self.columns_, axis=1)
        scaled -= self.centre_
        scaled *= self.factor_
        return scaled

    def _tuned(self, X: np.ndarray, y: np.ndarray) -> Parameters:
        distance = 2 * X.var(axis=0).sum() or 1
        grid = [
            Parameters(cost, gamma / distance, nu) for cost, gamma, nu in product(self.costs, self.gammas, self.nus)
        ]
        validation = CrossValidation(y, stratified_folds(np.zeros(len(y)), 5, self.random_state))
        return (
            grid[0] if len(grid) == 1 else min(grid, key=lambda cell: np.square(validation.predict(X, cell) - y).sum())
        )

    @property
    def signature_(self) -> np.ndarray:
        """The positions of the columns that the search chose."""
        return self.columns_

    @property
    def search_fitness_(self) -> float:
        return self.selector_.search_fitness_ if self.selector_ else np.nan

    @property
    def selection_(self) -> dict[str, np.ndarray]:
        """The signature, by main effect difference. Measured on the data that chose it, that only describes."""
        if not self.selector_:
            return {"column": np.empty(0, int)}
        effects = self.selector_.main_effects_
        order = np.argsort(-np.abs(effects), kind="stable")
        return {
            "column": self.columns_[order],
            "effect": effects[order] / 2 ** (len(effects).bit_length() - 1),
            "main_effect_difference": np.abs(effects[order]),
            "runs": np.bincount(np.concatenate(self.selector_.run_signatures_))[self.columns_[order]],
        }

    def predict(self, X: Any) -> np.ndarray:
        rows = self._scaled(self._checked(X))
        kernel = partial(radial_kernel, others=self.support_vectors_, gamma=self.gamma_)
        return self._as_time(self.unit_ * (expansion(kernel, rows, self.dual_coef_) + self.intercept_))

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        origin, found = self._scaled(baseline[None]), np.zeros(X.shape)
        parts = radial_contributions(self._scaled(X), origin[0], self.support_vectors_, self.gamma_, self.dual_coef_)
        at_baseline = (radial_kernel(origin, self.support_vectors_, self.gamma_) @ self.dual_coef_).item()
        found[:, self.columns_] = self._to_risk(self.unit_ * parts, self.unit_ * (at_baseline + self.intercept_))
        return found * direction
