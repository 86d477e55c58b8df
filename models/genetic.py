"""Genetic feature selection for ν-SVR: the search of SVR-NB."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Ge, Gt, Le, MinLen
from joblib import effective_n_jobs
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from psn.engine.code import code_hash
from psn.engine.progress import progress_bars
from psn.engine.workspace import Workspace, in_parallel, working_in, workspace
from psn.errors import InputError
from psn.files import replacing
from psn.folds import stratified_folds
from psn.models._ibcga import Evolution, Individual, frequency_scores, main_effects
from psn.models._nu_svr import CrossValidation, Parameters, unit_range
from psn.models.base import Model
from psn.parameters import check_parameters

Count = Annotated[int, Gt(0)]
Chance = Annotated[float, Ge(0), Le(1)]
Grid = Annotated[Sequence[Annotated[float, Gt(0)]], MinLen(1)]
Shares = Annotated[Sequence[Annotated[float, Gt(0), Le(1)]], MinLen(1)]
COSTS = tuple(2.0 ** (gene - 4) for gene in range(16))
GAMMAS = tuple(2.0 ** (gene - 13) for gene in range(16))
NUS = tuple((gene + 1) / 16 for gene in range(16))


class GeneticSelector(SelectorMixin, Model):
    """Searches columns and ν-SVR parameters together by IBCGA. The defaults are the paper's full budget.

    Of several independent runs it keeps the one whose columns the others chose most often.

    Parameters
    ----------
    sizes
        The smallest and the largest signature.
    population, generations, runs
        Individuals, generations at each size, and independent runs.
    crossover, mutation
        The share of individuals that mate, and each one's chance of each kind of mutation.
    folds
        Of the fitness: the signed squared correlation of pooled cross-validated predictions.
    costs, gammas, nus
        The grids of the three parameter genes.
    n_jobs, progress, checkpoints
        Threads for the runs, a progress bar, and a folder from which an interrupted search resumes.
        Inside a study all three come from the study.

    Attributes
    ----------
    search_fitness_
        What the search maximised. It is high on pure noise too, and is no estimate of accuracy.
    parameters_
        Cost, γ and ν of the chosen run.
    main_effects_
        For each chosen column, the summed fitness with it minus that without it, over an orthogonal array.
    run_signatures_, run_fitness_, frequency_scores_
        Each run's answer.
    """

    def __init__(
        self,
        *,
        sizes: tuple[Count, Count] = (10, 50),
        population: Annotated[int, Gt(2)] = 50,
        generations: Count = 60,
        runs: Count = 30,
        crossover: Chance = 0.8,
        mutation: Chance = 0.05,
        folds: Annotated[int, Gt(1)] = 10,
        costs: Grid = COSTS,
        gammas: Grid = GAMMAS,
        nus: Shares = NUS,
        n_jobs: int | None = None,
        progress: bool = False,
        checkpoints: str | None = None,
        random_state: int = 0,
    ) -> None:
        self.sizes = sizes
        self.population = population
        self.generations = generations
        self.runs = runs
        self.crossover = crossover
        self.mutation = mutation
        self.folds = folds
        self.costs = costs
        self.gammas = gammas
        self.nus = nus
        self.n_jobs = n_jobs
        self.progress = progress
        self.checkpoints = checkpoints
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        check_parameters(self)
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        if len(y) < 2 * self.folds:
            raise InputError(
                f"the genetic search needs at least {2 * self.folds} events, two for each of its folds, and has "
                f"{len(y)} here. Use a cohort with more events, or SVR without `search`."
            )
        if self.sizes[0] > self.sizes[1]:
            raise InputError(f"`sizes` must be the smallest and then the largest size, not {list(self.sizes)}.")
        centre, factor = unit_range(X)
        X, sizes = (X - centre) * factor, range(min(self.sizes[0], X.shape[1]), min(self.sizes[1], X.shape[1]) + 1)
        own = self.n_jobs or self.progress
        with (
            progress_bars(self.progress) as bars,
            working_in(Workspace(effective_n_jobs(self.n_jobs), bars)) if own else nullcontext(),
        ):
            workspace().progress.expect("search sizes", self.runs * len(sizes))
            found = in_parallel(lambda run: self._run(X, y, sizes, run), range(self.runs), "search runs")
        self.run_signatures_ = [list(individual.features) for individual, _ in found]
        self.run_fitness_ = np.array([fitness for _, fitness in found])
        self.frequency_scores_ = frequency_scores(self.run_signatures_)
        run = int(np.lexsort([-self.run_fitness_, -self.frequency_scores_.round(12)])[0])
        self.signature_, self.search_fitness_ = np.array(self.run_signatures_[run]), self.run_fitness_[run]
        self.parameters_ = parameters = self._parameters(found[run][0])
        validation, chosen = self._validation(y, run), X[:, self.signature_]
        self.main_effects_ = -main_effects(
            len(self.signature_), lambda left_out: validation.fitness(chosen[:, ~left_out], parameters)
        )
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.signature_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _parameters(self, individual: Individual) -> Parameters:
        cost, gamma, nu = individual.genes
        return Parameters(self.costs[cost], self.gammas[gamma], self.nus[nu])

    def _validation(self, y: np.ndarray, run: int) -> CrossValidation:
        return CrossValidation(y, stratified_folds(np.zeros(len(y)), self.folds, self.random_state * 2**16 + run))

    def _run(self, X: np.ndarray, y: np.ndarray, sizes: range, run: int) -> tuple[Individual, float]:
        """The best over all sizes, the smaller at a tie. The population is saved after each size."""
        validation, file = self._validation(y, run), self._checkpoint(X, y, run)
        saved = json.loads(file.read_bytes()) if file and file.is_file() else {"population": [], "best": []}
        population = [Individual(tuple(features), tuple(genes)) for features, genes in saved["population"]]
        best = [(Individual(tuple(features), tuple(genes)), fitness) for (features, genes), fitness in saved["best"]]
        levels, space = [len(self.costs), len(self.gammas), len(self.nus)], workspace()
        for size in sizes:
            if size >= sizes.start + len(best):
                fitness = cache(lambda one: validation.fitness(X.take(one.features, axis=1), self._parameters(one)))
                random = np.random.default_rng([self.random_state, run, size])
                evolution = Evolution(X.shape[1], levels, self.crossover, self.mutation, fitness, random)
                population = list(map(evolution.grown, population)) or evolution.founders(self.population, size)
                for _ in range(self.generations):
                    population = evolution.generation(population)
                    space.stop_if_interrupted()
                best.append((winner := max(population, key=fitness), fitness(winner)))
                if file:
                    with replacing(file) as aside:
                        aside.write_text(json.dumps({"population": population, "best": best}))
            space.progress.advance("search sizes")
        return max(best, key=lambda found: found[1])

    def _checkpoint(self, X: np.ndarray, y: np.ndarray, run: int) -> Path | None:
        """Named by all that the run depends on, so that another search never resumes from it."""
        if not (folder := self.checkpoints or workspace().checkpoints):
            return None
        settings = {
            name: value
            for name, value in self.get_params().items()
            if name not in ("runs", "n_jobs", "progress", "checkpoints")
        }
        digest = hashlib.sha256(repr([settings, run, X.shape, code_hash()]).encode() + X.tobytes() + y.tobytes())
        return Path(folder, f"{digest.hexdigest()[:32]}.json")
