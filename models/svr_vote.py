"""A vote of ν-SVRs, each on the signature of its own genetic search."""

from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Ge, Gt

from psn.engine.workspace import in_parallel
from psn.errors import InputError
from psn.models._nu_svr import unit_range
from psn.models.base import TimeModel
from psn.models.genetic import Count, GeneticSelector
from psn.models.imputation import impute
from psn.models.svr import SupportVectorSurvival
from psn.registry import register_model

_SEARCH_FOLDS = 5  # of a vote's short searches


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
