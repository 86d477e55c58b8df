"""One voter: a model, the inputs that it reads, and its out-of-fold scores."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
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
_BATCH = 4096  # patients scored at once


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

    def __init__(self, spec: VoterSpec, seed: int, outcome: Outcome, folds: np.ndarray | None, *views: View) -> None:
        self.spec = spec
        self.classes = np.unique(outcome.label) if isinstance(outcome, Labels) else None
        self.model: Any = None
        self.notes_: list[str] = []
        rows = outcome.patients.isin(self._scorable(views))
        if spec.most_patients and rows.sum() > spec.most_patients:
            self.notes_.append(f"it trains on a random {spec.most_patients} of {rows.sum()} patients")
            rows[np.random.default_rng(seed).permutation(np.flatnonzero(rows))[spec.most_patients :]] = False
        self.out_of_fold = None if folds is None else np.full(folds.shape + self._score_shape, np.nan)
        outcome = outcome.among(outcome.patients[rows])
        if not outcome.is_learnable:
            self.notes_.append("warning: it abstains, as too few training patients have its inputs and an outcome")
            return
        self.means = [Scaler().fit(table.reindex(outcome.patients).to_numpy()).mean_ for table in _tables(views)]
        X, options = self._design(views, outcome.patients), self._options(views)
        self.model = registry.create("model", spec.model, options, seed)
        # A bag that leaves out one specimen may hold another of the same person.
        bags_leak = getattr(self.model, "scores_out_of_bag", False) and len(set(outcome.group)) < len(outcome.group)
        if folds is None or self.out_of_fold is None:
            _call(self.model.fit, X, outcome)
        elif hasattr(self.model, "fit_out_of_fold") and not bags_leak:
            found = _call(self.model.fit_out_of_fold, X, outcome, folds[:, rows])
            self.out_of_fold[:, rows] = self._on_all_classes(self.model, found)
        else:
            _call(self.model.fit, X, outcome)
            del X  # each fold joins its own rows, so that one copy of a large cohort exists at a time
            for repeat, held_out in held_out_masks(folds[:, rows]):
                if (rest := outcome.among(outcome.patients[~held_out])).is_learnable:
                    model = registry.create("model", spec.model, options, seed)
                    _call(model.fit, self._design(views, rest.patients), rest)
                    scores = self._score(model, self._design(views, outcome.patients[held_out]))
                    self.out_of_fold[repeat, np.flatnonzero(rows)[held_out]] = scores
        self.notes_ += getattr(self.model, "notes_", [])

    def scores(self, *views: View, among: pd.Index | None = None) -> Scores:
        patients = self._scorable(views)
        patients = patients if among is None else patients[patients.isin(among)]
        if self.model is None or not len(patients):
            return Scores(patients[:0], np.empty((0, *self._score_shape)))
        batches = (patients[start : start + _BATCH] for start in range(0, len(patients), _BATCH))
        return Scores(patients, np.concatenate([self._score(self.model, self._design(views, own)) for own in batches]))

    def columns(self, views: Sequence[View]) -> pd.DataFrame:
        """The input and the feature behind each column that the model reads."""
        named = zip(self.spec.sources, views, strict=True)
        rows = [(source, feature) for source, view in named for table in _tables([view]) for feature in table]
        return pd.DataFrame(rows, columns=["input", "feature"])

    def filled(self, views: Sequence[View], patients: pd.Index) -> np.ndarray:
        joined, end = np.empty((len(patients), sum(map(len, self.means)))), 0
        for table, means in zip(_tables(views), self.means, strict=True):
            own, end = joined[:, end : end + len(means)], end + len(means)
            own[:] = table.reindex(patients).to_numpy()
            np.copyto(own, means, where=np.isnan(own))
        return joined

    def _options(self, views: Sequence[View]) -> dict[str, Any]:
        """The config's, and for a model that asks for them, where the covariates and the other inputs are."""
        options, cls = dict(self.spec.options), registry.find("model", self.spec.model)
        ends = np.cumsum([0, *(table.shape[1] for table in _tables(views))])
        blocks = [list(range(begin, end)) for begin, end in pairwise(ends)]
        covariates = blocks.pop() if self.spec.covariates else []
        if named := options.get("unpenalized", []):
            named = np.flatnonzero(self.columns(views)["feature"].isin(named)).tolist()
        if registry.accepts(cls, "unpenalized"):
            options["unpenalized"] = [*named, *covariates]
        return {"blocks": blocks, **options} if registry.accepts(cls, "blocks") else options

    @property
    def _score_shape(self) -> tuple[int, ...]:
        return () if self.classes is None else self.classes.shape

    def _scorable(self, views: Sequence[View]) -> pd.Index:
        if isinstance(views[0], Edges):
            return views[0].patients[views[0].linked]
        return all_patients(*_tables(views[:-1] if self.spec.covariates and len(views) > 1 else views))

    def _design(self, views: Sequence[View], patients: pd.Index) -> Any:
        values = self.filled(views, patients)
        if not isinstance(edges := views[0], Edges):
            return values
        return Neighbourhoods(Edges(patients, edges.graph, edges.weights[edges.patients.get_indexer(patients)]), values)

    def _score(self, model: Any, X: Any) -> np.ndarray:
        return risk_scores(model, X) if self.classes is None else self._on_all_classes(model, class_scores(model, X))

    def _on_all_classes(self, model: Any, scores: np.ndarray) -> np.ndarray:
        """The patients who have this voter's inputs may lack a class, which then scores 0."""
        return scores if self.classes is None else scores @ (np.asarray(model.classes_)[:, None] == self.classes)


def _call(fit: Callable[..., Any], X: Any, outcome: Outcome, *folds: np.ndarray) -> Any:
    """Fit, and hand over the specimens' groups and the subgroup if the model takes them."""
    wanted = inspect.signature(fit).parameters
    extras = {"groups": outcome.group, "subgroup": getattr(outcome, "subgroup", 1) == 1}
    return fit(X, outcome.y, *folds, **{name: value for name, value in extras.items() if name in wanted})


def _tables(views: Sequence[View]) -> list[pd.DataFrame]:
    return [view.values for view in views if isinstance(view, Profiles)]


def out_of_fold(voter: Voter) -> np.ndarray | None:
    return voter.out_of_fold


def score_fold(spec: VoterSpec, seed: int, outcome: Outcome, held_out: pd.Index, *views: View) -> Scores:
    """One fold of a voter whose inputs read outcomes, and so were rebuilt without the held-out ones."""
    return Voter(spec, seed, outcome, None, *views).scores(*views, among=held_out)


def join_folds(outcome: Outcome, folds: np.ndarray, *scores: Scores) -> np.ndarray:
    """A fold that holds a whole class out has no scores to give."""
    shape = np.unique(outcome.label).shape if isinstance(outcome, Labels) else ()
    joined = np.full(folds.shape + shape, np.nan)
    for (repeat, held_out), found in zip(held_out_masks(folds), scores, strict=True):
        if found.values.shape[1:] == shape:
            joined[repeat, held_out] = found.of(outcome.patients[held_out])
    return joined


def fit_vote(rule: str, options: dict[str, Any], outcome: Outcome, *out_of_fold: np.ndarray) -> Vote:
    """Repeats of the folds count as further patients."""
    vote = SurvivalVote if outcome.kind == "survival" else HardVote if rule == "hard" else SoftVote
    repeats = len(out_of_fold[0]) if out_of_fold else 1
    return vote(**options).fit([np.concatenate(scores) for scores in out_of_fold], np.tile(outcome.y, repeats))
