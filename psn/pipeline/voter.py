"""One voter: a model, the inputs that it reads, and its out-of-fold scores."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from psn import registry
from psn.folds import held_out_masks
from psn.graph import Edges
from psn.models.base import Neighbourhoods, SurvivalModel
from psn.notes import Note
from psn.outcomes import Outcome
from psn.pipeline.voter_spec import VoterSpec
from psn.prepare.layer import Profiles
from psn.readers.cohort import all_patients
from psn.scaling import Scaler
from psn.stored import Stored
from psn.tasks.scores import Scores, layer_term, layers_of

Input = Profiles | Edges  # a layer, a featurizer's columns or the covariates; or a network
_BATCH = 4096  # patients scored at once


class Voter(Stored):
    """Reads its inputs joined by patient, with gaps at the training mean. Covariates are the last input.

    It scores the patients who have any of its other inputs. With too few outcomes to learn from, it abstains.

    Parameters
    ----------
    folds
        A fold number for each repeat and training patient. With them it gets `out_of_fold` scores for each repeat.
    """

    def __init__(self, spec: VoterSpec, seed: int, outcome: Outcome, folds: np.ndarray | None, *inputs: Input) -> None:
        self.spec, self.score_form = spec, outcome.score_form
        self.model: Any = None
        self.means: list[np.ndarray] = []
        self.notes_: list[Note] = []
        self.in_reach = [given.graph.connected_to(outcome.patients) for given in inputs if isinstance(given, Edges)]
        folds = np.empty((0, len(outcome.patients)), int) if folds is None else folds
        rows = outcome.patients.isin(self._scorable(inputs))
        if spec.most_patients and rows.sum() > spec.most_patients:
            self.notes_.append(Note(f"it trains on a random {spec.most_patients} of {rows.sum()} patients"))
            rows[np.random.default_rng(seed).permutation(np.flatnonzero(rows))[spec.most_patients :]] = False
        if (usable := outcome.among(outcome.patients[rows])).is_learnable:
            self.trained_on = usable.patients
            found = self._fit_all(seed, usable, folds[:, rows], inputs)
            self.notes_ += registry.notes_of(self.model)
        else:
            self.trained_on = usable.patients[:0]
            found = [self._nobody()] * len(folds)
            self.notes_.append(
                Note("it abstains, as too few training patients have its inputs and an outcome", "warning")
            )
        self.out_of_fold = [scores.of(outcome.patients) for scores in found]

    @property
    def terms(self) -> list[str]:
        """It has one, which needs all the layers that it reads."""
        return [
            layer_term(list(dict.fromkeys(name for source in self.spec.sources for name in layers_of(source.term))))
        ]

    def scores(self, *inputs: Input, among: pd.Index | None = None) -> Scores:
        patients = self._scorable(inputs)
        patients = patients if among is None else patients[patients.isin(among)]
        if self.model is None or not len(patients):
            return self._nobody()
        batches = (patients[start : start + _BATCH] for start in range(0, len(patients), _BATCH))
        scores = Scores.joined([self._score(inputs, batch) for batch in batches])
        if self.in_reach:
            scores.reach = self._reach(inputs, patients)
        return scores

    def contributions(
        self, inputs: Sequence[Input], patients: pd.Index, directions: Mapping[str, np.ndarray]
    ) -> Iterator[tuple[str, str, pd.Index, np.ndarray]]:
        """What each feature adds to a term along its direction: by term, input, features and patients × features.

        There are none for what `unattributed` gives.
        """
        if self._attributes:
            direction = self.score_form.for_model(self.model, directions[self.terms[0]])
            values = self.model.contributions(self.filled(inputs, patients), np.concatenate(self.means), direction)
            parts = np.split(values, np.cumsum(list(map(len, self.means)))[:-1], axis=1)
            for name, table, part in zip(self.spec.input_names, _tables(inputs), parts, strict=True):
                yield self.terms[0], name, table.columns, part

    def unattributed(self, inputs: Sequence[Input], patients: pd.Index) -> dict[str, np.ndarray]:
        """The part of each term that the model cannot trace back to features of layers or covariates."""
        return {} if self._attributes else self.scores(*inputs, among=patients).of(patients).terms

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

    @property
    def _attributes(self) -> bool:
        return self.spec.tags.attributes and not self.spec.networks

    def _fit_all(self, seed: int, outcome: Outcome, folds: np.ndarray, inputs: Sequence[Input]) -> list[Scores]:
        """Fit the model, and give its out-of-fold scores for each repeat."""
        self.means = [Scaler().fit(table.reindex(outcome.patients).to_numpy()).mean_ for table in _tables(inputs)]
        way = self.spec.tags.out_of_fold if len(folds) else "refitted"
        # A bag that leaves out one specimen may hold another of the same person.
        if way == "one_pass" or (way == "out_of_bag" and len(set(outcome.group)) == len(outcome.group)):
            self.model = self._unfitted(seed, inputs)
            X = self._training_design(inputs, outcome.patients, seed)
            found = self.model.fit_out_of_fold(X, outcome.y, folds, **self._fit_inputs(outcome))
            return [
                self._from_values(outcome.patients, values) for values in self.score_form.aligned(self.model, found)
            ]
        self.model = self._fit(seed, outcome, inputs)
        found = np.full(folds.shape + self.score_form.shape, np.nan)
        for repeat, held_out in held_out_masks(folds):
            if (rest := outcome.among(outcome.patients[~held_out])).is_learnable:
                model = self._fit(seed, rest, inputs)
                found[repeat, held_out] = self.score_form.of(model, self._design(inputs, outcome.patients[held_out]))
        return [self._from_values(outcome.patients, values) for values in found]

    def _unfitted(self, seed: int, inputs: Sequence[Input]) -> Any:
        def create() -> Any:
            model = registry.create("model", self.spec.model, self._options(inputs), seed)
            return model.without_curves() if isinstance(model, SurvivalModel) else model

        return self.score_form.estimator(create)

    def _fit(self, seed: int, outcome: Outcome, inputs: Sequence[Input]) -> Any:
        model = self._unfitted(seed, inputs)
        model.fit(self._training_design(inputs, outcome.patients, seed), outcome.y, **self._fit_inputs(outcome))
        return model

    def _score(self, inputs: Sequence[Input], patients: pd.Index) -> Scores:
        return self._from_values(patients, self.score_form.of(self.model, self._design(inputs, patients)))

    def _from_values(self, patients: pd.Index, values: np.ndarray) -> Scores:
        return Scores(patients, values, dict.fromkeys(self.terms, self.score_form.to_latent(values)))

    def _nobody(self) -> Scores:
        return self._from_values(pd.Index([], object, name="sample_id"), np.empty((0, *self.score_form.shape)))

    def _reach(self, inputs: Sequence[Input], patients: pd.Index) -> np.ndarray:
        linked, reached = np.zeros((2, len(patients)), bool)
        networks = (given for given in inputs if isinstance(given, Edges))
        for edges, in_reach in zip(networks, self.in_reach, strict=True):
            linked |= patients.isin(edges.patients[edges.linked])
            reached |= patients.isin(edges.patients[edges.weights @ in_reach.astype(float) > 0])
        return np.where(reached, 1, -linked.astype(int))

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

    def _training_design(self, inputs: Sequence[Input], patients: pd.Index, seed: int) -> Any:
        """A model that is not linear could tell rows of means from real ones, and so learn from who lacks a layer.

        For it, a training patient who lacks one of several joined layers borrows a random other patient's row.
        """
        X, random, end = self._design(inputs, patients), np.random.default_rng(seed), 0
        if self.spec.tags.is_linear or isinstance(inputs[0], Edges):
            return X
        for name, table in zip(self.spec.input_names, _tables(inputs), strict=True):
            block, end, has = X[:, end : end + table.shape[1]], end + table.shape[1], patients.isin(table.index)
            if name and has.any() and not has.all():
                block[~has] = block[random.choice(np.flatnonzero(has), np.count_nonzero(~has))]
        return X


def _tables(inputs: Sequence[Input]) -> list[pd.DataFrame]:
    return [given.values for given in inputs if isinstance(given, Profiles)]
