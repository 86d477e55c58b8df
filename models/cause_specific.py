"""A model of hazards, fitted once to the event and once to the events that compete with it."""

from typing import Any, Self

import numpy as np

from psn.measures.scores import risk_scores
from psn.notes import Note
from psn.outcomes import cause_specific
from psn.registry import notes_of
from psn.stored import Stored

_FEWEST_EVENTS = 3


class CauseSpecific(Stored):
    """Its scores are the risks of both causes (columns). A cause with under three events scores 0 for everyone.

    Parameters
    ----------
    models
        An unfitted survival model for each cause. `y` is a `psn.outcomes.competing_target`.
    """

    def __init__(self, models: list[Any]) -> None:
        self.models = models

    def fit(self, X: Any, y: np.ndarray, **inputs: np.ndarray) -> Self:
        for _, model, target in self._learnable(y):
            model.fit(X, target, **inputs)
        return self

    def fit_out_of_fold(self, X: Any, y: np.ndarray, folds: np.ndarray, **inputs: np.ndarray) -> np.ndarray:
        found = np.zeros((*folds.shape, len(self.models)))
        for cause, model, target in self._learnable(y):
            found[..., cause] = model.fit_out_of_fold(X, target, folds, **inputs)
        return found

    def predict(self, X: Any) -> np.ndarray:
        return np.column_stack([np.zeros(len(X)) if model is None else risk_scores(model, X) for model in self.models])

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        found = np.zeros(X.shape)
        for model, along in zip(self.models, direction.T, strict=True):
            if model is not None and along.any():
                found += model.contributions(X, baseline, along[:, None])
        return found

    @property
    def notes_(self) -> list[Note]:
        return notes_of(self.models[0])

    def _learnable(self, y: np.ndarray) -> list[tuple[int, Any, np.ndarray]]:
        """The causes that have enough events, each with its model and its target. The others lose their models."""
        targets = cause_specific(y)
        pairs = zip(self.models, targets, strict=True)
        self.models = [model if target["event"].sum() >= _FEWEST_EVENTS else None for model, target in pairs]
        return [(cause, model, targets[cause]) for cause, model in enumerate(self.models) if model is not None]
