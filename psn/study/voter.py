"""One voter: a model, the inputs that it reads, and its out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psn import registry
from psn.folds import held_out_masks
from psn.graph import Edges
from psn.models.base import Neighbourhoods, class_scores, risk_scores
from psn.models.vote import HardVote, SoftVote, SurvivalVote, Vote
from psn.outcomes import Labels, Outcome
from psn.prepare.layer import Profiles
from psn.scaling import Scaler
from psn.stored import Stored
from psn.study.cohort import all_patients
from psn.study.roster import VoterSpec

View = Profiles | Edges


@dataclass(eq=False)
class Scores(Stored):
    """Risks (patients) or class scores (patients × classes) of those whom a voter can score."""

    patients: pd.Index
    values: np.ndarray

    def of(self, patients: pd.Index) -> np.ndarray:
        """In the given order, with NaN for everyone else."""
        gap = np.full((1, *self.values.shape[1:]), np.nan)
        return np.concatenate([self.values, gap])[self.patients.get_indexer(patients)]


class Voter(Stored):
    """Reads its views joined by patient, with gaps at the training mean. Covariates are the last view.

    It scores the patients who have any of its other views. With too few outcomes to learn from, it abstains.
    """

    def __init__(
        self, spec: VoterSpec, seed: int, outcome: Outcome, folds: np.ndarray | None, *views: View
    ) -> None:
        self.spec = spec
        self.classes = np.unique(outcome.label) if isinstance(outcome, Labels) else None
        self.model: Any = None
        self.notes_: list[str] = []
        rows = outcome.patients.isin(self._scorable(views))
        self.out_of_fold = None if folds is None else np.full(folds.shape + self._score_shape, np.nan)
        outcome = outcome.among(outcome.patients[rows])
        if not outcome.is_learnable:
            self.notes_.append(
                "warning: it abstains, as too few training patients have its inputs and an outcome"
            )
            return
        values = self._joined(views, outcome.patients)
        self.filler = Scaler().fit(values)
        X, options = self._design(views, outcome.patients, values), dict(spec.options)
        if spec.covariates and registry.accepts(registry.find("model", spec.model), "unpenalized"):
            covariates = range(values.shape[1] - _tables(views)[-1].shape[1], values.shape[1])
            options["unpenalized"] = [*options.get("unpenalized", []), *covariates]
        self.model = registry.create("model", spec.model, options, seed)
        if folds is None or self.out_of_fold is None:
            self.model.fit(X, outcome.y)
        elif hasattr(self.model, "fit_out_of_fold"):
            self.out_of_fold[:, rows] = self._on_all_classes(
                self.model, self.model.fit_out_of_fold(X, outcome.y, folds[:, rows])
            )
        else:
            self.model.fit(X, outcome.y)
            for repeat, held_out in held_out_masks(folds[:, rows]):
                if (rest := outcome.among(outcome.patients[~held_out])).is_learnable:
                    model = registry.create("model", spec.model, options, seed).fit(X[~held_out], rest.y)
                    self.out_of_fold[repeat, np.flatnonzero(rows)[held_out]] = self._score(model, X[held_out])

    def scores(self, *views: View, among: pd.Index | None = None) -> Scores:
        patients = self._scorable(views)
        patients = patients if among is None else patients[patients.isin(among)]
        if self.model is None or not len(patients):
            return Scores(patients[:0], np.empty((0, *self._score_shape)))
        return Scores(
            patients, self._score(self.model, self._design(views, patients, self._joined(views, patients)))
        )

    @property
    def _score_shape(self) -> tuple[int, ...]:
        return () if self.classes is None else self.classes.shape

    def _scorable(self, views: Sequence[View]) -> pd.Index:
        if isinstance(views[0], Edges):
            return views[0].patients[views[0].linked]
        return all_patients(*_tables(views[:-1] if self.spec.covariates and len(views) > 1 else views))

    def _joined(self, views: Sequence[View], patients: pd.Index) -> np.ndarray:
        return np.hstack(
            [np.empty((len(patients), 0)), *(table.reindex(patients).to_numpy() for table in _tables(views))]
        )

    def _design(self, views: Sequence[View], patients: pd.Index, values: np.ndarray) -> Any:
        values = self.filler.fill(values)
        if not isinstance(edges := views[0], Edges):
            return values
        return Neighbourhoods(
            Edges(patients, edges.graph, edges.weights[edges.patients.get_indexer(patients)]), values
        )

    def _score(self, model: Any, X: Any) -> np.ndarray:
        return (
            risk_scores(model, X)
            if self.classes is None
            else self._on_all_classes(model, class_scores(model, X))
        )

    def _on_all_classes(self, model: Any, scores: np.ndarray) -> np.ndarray:
        """The patients who have this voter's inputs may lack a class, which then scores 0."""
        return (
            scores if self.classes is None else scores @ (np.asarray(model.classes_)[:, None] == self.classes)
        )


def _tables(views: Sequence[View]) -> list[pd.DataFrame]:
    return [view.values for view in views if isinstance(view, Profiles)]


def out_of_fold(voter: Voter) -> np.ndarray | None:
    return voter.out_of_fold


def score_fold(spec: VoterSpec, seed: int, outcome: Outcome, held_out: pd.Index, *views: View) -> Scores:
    """One fold of a voter whose inputs read outcomes, and so were rebuilt without the held-out ones."""
    return Voter(spec, seed, outcome, None, *views).scores(*views, among=held_out)


def join_folds(outcome: Outcome, folds: np.ndarray, *scores: Scores) -> np.ndarray:
    joined = np.empty(folds.shape + scores[0].values.shape[1:])
    for (repeat, held_out), found in zip(held_out_masks(folds), scores, strict=True):
        joined[repeat, held_out] = found.of(outcome.patients[held_out])
    return joined


def fit_vote(rule: str, options: dict[str, Any], outcome: Outcome, *out_of_fold: np.ndarray) -> Vote:
    """Repeats of the folds count as further patients."""
    vote = SurvivalVote if outcome.kind == "survival" else HardVote if rule == "hard" else SoftVote
    repeats = len(out_of_fold[0]) if out_of_fold else 1
    return vote(**options).fit(
        [np.concatenate(scores) for scores in out_of_fold], np.tile(outcome.y, repeats)
    )
