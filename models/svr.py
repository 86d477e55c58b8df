"""ν-support-vector regression of survival time, with or without SVR-NB's genetic search, and a vote of searches."""

from functools import partial
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Ge, Gt

from psn.engine.workspace import in_parallel
from psn.errors import InputError
from psn.folds import stratified_folds
from psn.models._kernels import divided, expansion, radial_contributions, radial_kernel
from psn.models._nu_svr import CrossValidation, Parameters, fit_dual, unit_range
from psn.models.base import TimeModel
from psn.models.genetic import Count, GeneticSelector, Grid, Shares
from psn.models.imputation import fit_by_imputation, impute
from psn.models.tags import ModelTags
from psn.registry import register_model

_SEARCH_FOLDS = 5  # of a vote's short searches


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


@register_model("svr_vote")
class SupportVectorVote(TimeModel):
    """The geometric mean of the times from many ν-SVRs, each on the signature of its own genetic search.

    SVR-NB's single machine learns from events alone, on a few columns and with parameters that its search has
    overfitted. Here the censored count in every step, the searches are short and choose nothing but columns,
    and each sees another sample of patients, so that their errors average out. Every machine is then tuned
    and fitted on the whole training set, as ``svr`` is with ``train_on: all``.

    Parameters
    ----------
    runs
        Independent searches, and so machines.
    size
        The columns in each signature. With no more columns than this, one machine reads them all.
    sample
        Each search sees so many random patients. At least half have an event, if there are enough.
    population, generations
        Of each search.
    iterations, imputations
        Of each machine's imputation, as in the AFT model.

    Attributes
    ----------
    signatures_
        The column positions (columns) of each run (rows).
    machines_
        Each run's `SupportVectorSurvival`, which reads only its signature.
    """

    def __init__(
        self,
        *,
        runs: Count = 20,
        size: Count = 20,
        sample: Annotated[int, Ge(10)] = 100,
        population: Annotated[int, Gt(2)] = 20,
        generations: Count = 4,
        iterations: Annotated[int, Ge(0)] = 3,
        imputations: Count = 3,
        random_state: int = 0,
    ) -> None:
        self.runs = runs
        self.size = size
        self.sample = sample
        self.population = population
        self.generations = generations
        self.iterations = iterations
        self.imputations = imputations
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        X, log_time, event = self._timed_data(X, y, log=True)
        random = np.random.default_rng(self.random_state)
        seeds = random.integers(2**31, size=self.runs).tolist()
        if X.shape[1] <= self.size:
            self.signatures_ = np.arange(X.shape[1])[None]
        else:
            # Imputed without any column, so that a search cannot rediscover what an imputing model put in.
            expected = impute(log_time, event, np.zeros(len(X)), 50, "own", random).mean(axis=0)
            self.signatures_ = np.array([self._signature(X, expected, event, seed) for seed in seeds])

        def machine(run: int) -> SupportVectorSurvival:
            return SupportVectorSurvival(
                train_on="all", iterations=self.iterations, imputations=self.imputations, random_state=seeds[run]
            ).fit(X[:, self.signatures_[run]], y)

        self.machines_ = in_parallel(machine, range(len(self.signatures_)), "kernel machines")
        self.notes_ = self.machines_[0].notes_
        return self

    def _signature(self, X: np.ndarray, target: np.ndarray, event: np.ndarray, seed: int) -> np.ndarray:
        """One search, with a smooth machine whose parameters are fixed."""
        rows = _sample(event, self.sample, np.random.default_rng(seed))
        if len(rows) < 2 * _SEARCH_FOLDS:
            raise InputError(
                f"the genetic search needs at least {2 * _SEARCH_FOLDS} patients, and has {len(rows)} here. "
                "Use a larger cohort, or `svr` with `train_on: all`."
            )
        X = X[rows]
        # The mean squared distance between patients on a typical signature, once the search has scaled it.
        distance = 2 * self.size * (X * unit_range(X)[1]).var(axis=0).mean() or 1
        selector = GeneticSelector(
            sizes=(self.size, self.size),
            population=self.population,
            generations=self.generations,
            runs=1,
            folds=_SEARCH_FOLDS,
            costs=[1],
            gammas=[0.25 / distance],
            nus=[0.5],
            random_state=seed,
        )
        return selector.fit(X, target[rows]).signature_

    def predict(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        log_times = [
            np.log(machine.predict(X[:, signature]))
            for machine, signature in zip(self.machines_, self.signatures_, strict=True)
        ]
        return self._as_time(np.mean(log_times, axis=0))


def _sample(event: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Positions of `size` random patients. Events, where they are rare, are drawn first to fill half."""
    order = random.permutation(len(event))
    events, censored = order[event[order]], order[~event[order]]
    events = events[: max(event[order[:size]].sum(), size // 2)]
    return np.sort(np.r_[events, censored[: size - len(events)]])
