"""What psn's own models share."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self
from warnings import catch_warnings, filterwarnings

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from psn.errors import InputError, examples
from psn.folds import held_out_masks, stratified_folds
from psn.graph import Edges
from psn.measures.concordance import concordance
from psn.measures.scores import class_scores, risk_scores
from psn.models.curves import ProportionalHazards, as_functions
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
    _is_log_hazard: ClassVar[bool] = False  # the risk needs no calibration
    _gives_curves = True
    _training: tuple[Any, np.ndarray] | None = None
    _hazards: ProportionalHazards | None = None

    def without_curves(self) -> Self:
        """Let `fit` keep nothing for `predict_survival_function`. A voter's curves come from its vote."""
        self._gives_curves = False
        return self

    def _training_data(self, X: Any, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        check_parameters(self)
        X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        if len(time_and_event(y)[0]) != len(X):
            raise InputError(f"X has {len(X)} rows but y has {len(y)}.")
        if self.outputs == "risk" and len(bad := np.flatnonzero(~np.isfinite(time_and_event(y)[0]))):
            raise InputError(f"The times in rows {examples(bad)} are unknown or infinite. Leave these rows out.")
        self._remember(X, y)
        return X, y

    def _remember(self, X: Any, y: np.ndarray) -> None:
        """Curves are calibrated when they are first asked for, since most fits never are."""
        self._training, self._hazards = (X, y) if self._gives_curves else None, None

    @property
    def unique_times_(self) -> np.ndarray:
        """The training patients' distinct times."""
        if self._training is None:
            raise AttributeError("unique_times_")
        return np.unique(time_and_event(self._training[1])[0])

    def predict_survival_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """Each patient's survival: step functions or, with `return_array`, their values at `unique_times_`.

        They follow from the risk by proportional hazards, with Breslow's baseline. Unless the risk is a log hazard
        already, the first call refits the model in five folds, to learn the slope from risks that are held out.
        """
        check_is_fitted(self)
        self._hazards = self._hazards or self._calibrated()
        curves = self._hazards.survival(risk_scores(self, X))
        return curves if return_array else as_functions(self._hazards.baseline.times, curves, 1.0)

    def _calibrated(self) -> ProportionalHazards:
        if self._training is None:
            raise InputError("This model is a voter of a study. Its curves come from the study's `survival_curves`.")
        X, y = self._training
        time, event = time_and_event(y)
        if self._is_log_hazard:
            with catch_warnings():
                filterwarnings("ignore", "X does not have valid feature names")  # `fit` kept the bare array
                return ProportionalHazards(risk_scores(self, X), time, event, slope=1.0)
        risk = np.empty(len(y))
        for _, held_out in held_out_masks(stratified_folds(event, 5, 0)):
            risk[held_out] = risk_scores(clone(self).without_curves().fit(X[~held_out], y[~held_out]), X[held_out])
        return ProportionalHazards(risk, time, event)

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
