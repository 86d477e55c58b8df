"""One voter: a model, the inputs that it reads, and its out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from psn import registry
from psn.folds import held_out_masks
from psn.graph import Edges
from psn.models.base import Neighbourhoods
from psn.models.tags import ModelTags, tags_of
from psn.notes import Note
from psn.outcomes import Outcome, placed
from psn.prepare.layer import Profiles
from psn.readers.cohort import all_patients
from psn.scaling import Scaler
from psn.stored import Stored

Input = Profiles | Edges  # a layer, a featurizer's columns or the covariates; or a network
_BATCH = 4096  # patients scored at once


@dataclass
class VoterSpec(Stored):
    """A model and what it reads: layers, features of networks, or one network itself; and covariates."""

    name: str
    model: str
    options: dict[str, Any]
    layers: list[str]
    networks: list[str]
    features: list[str]
    covariates: list[str]
    most_patients: int | None
    source: str  # of a plugin's code, so that editing it invalidates cached fits

    @property
    def input_names(self) -> list[str]:
        """In the order in which the voter takes them. The covariates have no name."""
        of_networks = [".".join(filter(None, pair)) for pair in product(self.networks, self.features or [""])]
        return [*self.layers, *of_networks, *([""] if self.covariates else [])]

    @property
    def estimator(self) -> type:
        return registry.find("model", self.model)

    @property
    def tags(self) -> ModelTags:
        return tags_of(self.estimator)

    @property
    def searches(self) -> bool:
        return self.tags.searches(self.options)


@dataclass(eq=False)
class Scores(Stored):
    """What a voter says of the patients whom it can score, in the task's `ScoreForm`."""

    patients: pd.Index
    values: np.ndarray

    def of(self, patients: pd.Index) -> np.ndarray:
        """In the given order, with NaN for everyone else."""
        return placed(patients, self.patients, self.values, np.nan)


class Voter(Stored):
    """Reads its inputs joined by patient, with gaps at the training mean. Covariates are the last input.

    It scores the patients who have any of its other inputs. With too few outcomes to learn from, it abstains.

    Parameters
    ----------
    folds
        A fold number for each repeat and training patient. With them it also gets `out_of_fold` scores.
    """

    def __init__(self, spec: VoterSpec, seed: int, outcome: Outcome, folds: np.ndarray | None, *inputs: Input) -> None:
        self.spec, self.score_form = spec, outcome.score_form
        self.model: Any = None
        self.means: list[np.ndarray] = []
        self.notes_: list[Note] = []
        rows = outcome.patients.isin(self._scorable(inputs))
        if spec.most_patients and rows.sum() > spec.most_patients:
            self.notes_.append(Note(f"it trains on a random {spec.most_patients} of {rows.sum()} patients"))
            rows[np.random.default_rng(seed).permutation(np.flatnonzero(rows))[spec.most_patients :]] = False
        self.out_of_fold = None if folds is None else np.full(folds.shape + self.score_form.shape, np.nan)
        outcome = outcome.among(outcome.patients[rows])
        if not outcome.is_learnable:
            self.notes_.append(
                Note("it abstains, as too few training patients have its inputs and an outcome", "warning")
            )
            return
        self.means = [Scaler().fit(table.reindex(outcome.patients).to_numpy()).mean_ for table in _tables(inputs)]
        if folds is None or self.out_of_fold is None:
            self.model = self._fit(seed, outcome, inputs)
        else:
            self.out_of_fold[:, rows] = self._fit_out_of_fold(seed, outcome, folds[:, rows], inputs)
        self.notes_ += registry.notes_of(self.model)

    def _fit(self, seed: int, outcome: Outcome, inputs: Sequence[Input]) -> Any:
        model = registry.create("model", self.spec.model, self._options(inputs), seed)
        model.fit(self._design(inputs, outcome.patients), outcome.y, **self._fit_inputs(outcome))
        return model

    def _fit_out_of_fold(self, seed: int, outcome: Outcome, folds: np.ndarray, inputs: Sequence[Input]) -> np.ndarray:
        way = self.spec.tags.out_of_fold
        # A bag that leaves out one specimen may hold another of the same person.
        if way == "one_pass" or (way == "out_of_bag" and len(set(outcome.group)) == len(outcome.group)):
            self.model = registry.create("model", self.spec.model, self._options(inputs), seed)
            X = self._design(inputs, outcome.patients)
            scores = self.model.fit_out_of_fold(X, outcome.y, folds, **self._fit_inputs(outcome))
            return self.score_form.aligned(self.model, scores)
        self.model = self._fit(seed, outcome, inputs)
        scores = np.full(folds.shape + self.score_form.shape, np.nan)
        for repeat, held_out in held_out_masks(folds):
            if (rest := outcome.among(outcome.patients[~held_out])).is_learnable:
                model = self._fit(seed, rest, inputs)
                scores[repeat, held_out] = self.score_form.of(model, self._design(inputs, outcome.patients[held_out]))
        return scores

    def scores(self, *inputs: Input, among: pd.Index | None = None) -> Scores:
        patients = self._scorable(inputs)
        patients = patients if among is None else patients[patients.isin(among)]
        if self.model is None or not len(patients):
            return Scores(patients[:0], np.empty((0, *self.score_form.shape)))
        batches = (self._design(inputs, patients[start : start + _BATCH]) for start in range(0, len(patients), _BATCH))
        return Scores(patients, np.concatenate([self.score_form.of(self.model, batch) for batch in batches]))

    def columns(self, inputs: Sequence[Input]) -> pd.DataFrame:
        """The input and the feature behind each column that the model reads."""
        named = zip(self.spec.input_names, inputs, strict=True)
        rows = [(name, feature) for name, given in named for table in _tables([given]) for feature in table]
        return pd.DataFrame(rows, columns=["input", "feature"])

    def filled(self, inputs: Sequence[Input], patients: pd.Index) -> np.ndarray:
        """The inputs' columns side by side, with gaps at the training mean."""
        joined, end = np.empty((len(patients), sum(map(len, self.means)))), 0
        for table, means in zip(_tables(inputs), self.means, strict=True):
            block, end = joined[:, end : end + len(means)], end + len(means)
            block[:] = table.reindex(patients).to_numpy()
            np.copyto(block, means, where=np.isnan(block))
        return joined

    def _options(self, inputs: Sequence[Input]) -> dict[str, Any]:
        """The config's, and for a model that asks for them, where the covariates and the other inputs are."""
        options, wanted = dict(self.spec.options), self.spec.tags.column_options
        ends = np.cumsum([0, *(table.shape[1] for table in _tables(inputs))])
        blocks = [list(range(begin, end)) for begin, end in pairwise(ends)]
        covariates = blocks.pop() if self.spec.covariates else []
        if "unpenalized" in wanted:
            names = options.get("unpenalized")
            named = np.flatnonzero(self.columns(inputs)["feature"].isin(names)).tolist() if names else []
            options["unpenalized"] = [*named, *covariates]
        return {"blocks": blocks, **options} if "blocks" in wanted else options

    def _fit_inputs(self, outcome: Outcome) -> dict[str, np.ndarray]:
        return {name: value for name, value in outcome.fit_inputs.items() if name in self.spec.tags.fit_inputs}

    def _scorable(self, inputs: Sequence[Input]) -> pd.Index:
        if isinstance(inputs[0], Edges):
            return inputs[0].patients[inputs[0].linked]
        return all_patients(*_tables(inputs[:-1] if self.spec.covariates and len(inputs) > 1 else inputs))

    def _design(self, inputs: Sequence[Input], patients: pd.Index) -> Any:
        values = self.filled(inputs, patients)
        if not isinstance(edges := inputs[0], Edges):
            return values
        return Neighbourhoods(Edges(patients, edges.graph, edges.weights[edges.patients.get_indexer(patients)]), values)


def _tables(inputs: Sequence[Input]) -> list[pd.DataFrame]:
    return [given.values for given in inputs if isinstance(given, Profiles)]


def out_of_fold(voter: Voter) -> np.ndarray | None:
    return voter.out_of_fold


def score_fold(spec: VoterSpec, seed: int, outcome: Outcome, held_out: pd.Index, *inputs: Input) -> Scores:
    """One fold of a voter whose inputs read outcomes, and so were rebuilt without the held-out ones."""
    return Voter(spec, seed, outcome, None, *inputs).scores(*inputs, among=held_out)


def join_folds(outcome: Outcome, folds: np.ndarray, *scores: Scores) -> np.ndarray:
    """A fold that holds a whole class out has no scores to give."""
    shape = outcome.score_form.shape
    joined = np.full(folds.shape + shape, np.nan)
    for (repeat, held_out), found in zip(held_out_masks(folds), scores, strict=True):
        if found.values.shape[1:] == shape:
            joined[repeat, held_out] = found.of(outcome.patients[held_out])
    return joined
