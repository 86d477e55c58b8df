"""What psn's own models share."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from psn.errors import InputError, examples
from psn.folds import held_out_masks, stratified_folds
from psn.graph import Edges
from psn.measures.concordance import concordance
from psn.measures.scores import class_scores, risk_scores
from psn.models.tags import ModelTags
from psn.outcomes import time_and_event
from psn.parameters import check_parameters
from psn.scaling import reciprocal
from psn.stored import Stored


class Model(Stored, BaseEstimator):
    """`fit` checks the parameters, through `_training_data` or by itself."""

    tags: ClassVar[ModelTags] = ModelTags()

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=float)


class Classifier(ClassifierMixin, Model):
    def _training_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Checked inputs, and the classes as codes."""
        check_parameters(self)
        X, y = validate_data(self, X, y, dtype=float)
        return X, self._encode(y)

    def _encode(self, y: np.ndarray) -> np.ndarray:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"{type(self).__name__} needs two classes or more, but got one class.")
        return codes

    def predict(self, X: Any) -> np.ndarray:
        best = class_scores(self, X).argmax(axis=1)
        return self.classes_[best]


class Regressor(RegressorMixin, Model):
    def _training_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        check_parameters(self)
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        return X, y.astype(float)


class SurvivalModel(Model):
    """A model of censored times. `y` is a structured array of (event, time), as in scikit-survival.

    `outputs` says what `predict` returns: a ``risk`` (higher is worse) or a ``time`` (higher is better).
    """

    outputs: ClassVar[Literal["risk", "time"]]

    def _training_data(self, X: Any, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        check_parameters(self)
        X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        if len(time_and_event(y)[0]) != len(X):
            raise InputError(f"X has {len(X)} rows but y has {len(y)}.")
        if self.outputs == "risk" and len(bad := np.flatnonzero(~np.isfinite(time_and_event(y)[0]))):
            raise InputError(f"The times in rows {examples(bad)} are unknown or infinite. Leave these rows out.")
        return X, y

    def score(self, X: Any, y: np.ndarray) -> float:
        """Harrell's C."""
        return float(concordance(*time_and_event(y), risk_scores(self, X))[0])


class TimeModel(SurvivalModel):
    """A model that predicts the time itself."""

    outputs = "time"

    def _timed_data(self, X: Any, y: np.ndarray, *, log: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Checked inputs, the times on the model's scale, and the events."""
        X, y = self._training_data(X, y)
        time, event = time_and_event(y)
        if len(bad := np.flatnonzero(~(np.isfinite(time) & (time > 0)))):
            raise InputError(
                f"Times must be positive, but those in rows {examples(bad)} are not. Leave these rows out."
            )
        if event.sum() < 2:
            raise InputError(f"{type(self).__name__} needs at least 2 events, and there are {event.sum()}.")
        self.shortest_ = None if log else time.min()
        return X, np.log(time) if log else time, event

    def _to_risk(self, contributions: np.ndarray, at_baseline: float) -> np.ndarray:
        """Contributions to the time on the model's scale as those to the risk, which is −log(time)."""
        change = contributions.sum(axis=1)
        before, after = (np.log(self._as_time(at_baseline + step)) for step in (0 * change, change))
        return contributions * ((before - after) * reciprocal(change))[:, None]

    def _as_time(self, predicted: np.ndarray) -> np.ndarray:
        """On a linear scale, values below the shortest training time are bent to stay positive and in order."""
        if self.shortest_ is None:
            return np.exp(np.clip(predicted, -300, 300))
        return np.where(
            predicted < self.shortest_,
            self.shortest_**2 / (2 * self.shortest_ - np.minimum(predicted, self.shortest_)),
            predicted,
        )


class GridTuned:
    """For a model that tunes itself on a grid: one pass over the folds tunes it and scores it out of fold.

    The scores of a fold come from the cell that did best in the *other* folds. That removes most
    of the winner's luck at no cost; these scores weigh voters and are never reported as a result.
    """

    random_state: int

    def _prepare(self, X: Any, y: Any) -> np.ndarray:
        """Do the work that all folds share, and return the strata for drawing folds."""
        raise NotImplementedError

    def _try_grid(self, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the scores of the held-out patients and their merit."""
        raise NotImplementedError

    def _finish(self, cell: int) -> None:
        """Fit to everyone, and drop what `_prepare` kept."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        self._tune(stratified_folds(self._prepare(X, y), 5, self.random_state))
        return self

    def fit_out_of_fold(self, X: Any, y: Any, folds: np.ndarray) -> np.ndarray:
        """Fit, and return every patient's held-out scores for each repeat (row) of `folds`."""
        self._prepare(X, y)
        return self._tune(folds)

    def _tune(self, folds: np.ndarray) -> np.ndarray:
        trials = [(repeat, mask, *self._try_grid(mask)) for repeat, mask in held_out_masks(folds)]
        merit = np.zeros((len(folds), len(trials[0][3])))
        for repeat, _, _, fold_merit in trials:
            merit[repeat] += fold_merit
        out_of_fold = np.empty(folds.shape + trials[0][2].shape[2:])
        for repeat, mask, scores, fold_merit in trials:
            out_of_fold[repeat, mask] = scores[(merit[repeat] - fold_merit).round(9).argmax()]
        self._finish(int(merit.sum(axis=0).round(9).argmax()))
        return out_of_fold


@dataclass(eq=False)
class Neighbourhoods(Stored):
    """The `X` of a model that reads a network: each patient's edges, and its covariates."""

    edges: Edges
    covariates: np.ndarray

    def __len__(self) -> int:
        return len(self.covariates)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, rows: Any) -> "Neighbourhoods":
        rows = np.arange(len(self))[rows]  # scikit-learn's splitters index with (rows, ...)
        edges = replace(self.edges, patients=self.edges.patients[rows], weights=self.edges.weights[rows])
        return Neighbourhoods(edges, self.covariates[rows])

    @property
    def nodes(self) -> np.ndarray:
        """Where the patients are in the graph. Only nodes can be trained on."""
        return self.edges.graph.patients.get_indexer(self.edges.patients)
