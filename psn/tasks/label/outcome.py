"""Known labels, and the scores that a voter gives for them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from psn.errors import InputError, examples
from psn.measures.scores import class_scores, log_scores
from psn.outcomes import Outcome, ScoreForm, placed


@dataclass(eq=False)
class ClassScores(ScoreForm):
    """A score for each of the task's classes."""

    classes: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.classes.shape

    def of(self, model: Any, X: Any) -> np.ndarray:
        return self.aligned(model, class_scores(model, X))

    def aligned(self, model: Any, scores: np.ndarray) -> np.ndarray:
        """The patients who have a voter's inputs may lack a class, which then scores 0."""
        return scores @ (np.asarray(model.classes_)[:, None] == self.classes)

    def for_model(self, model: Any, direction: np.ndarray) -> np.ndarray:
        return direction @ (self.classes[:, None] == np.asarray(model.classes_))

    def to_latent(self, scores: np.ndarray) -> np.ndarray:
        logs = log_scores(scores)
        return logs - logs.mean(axis=1, keepdims=True)

    def from_latent(self, latent: np.ndarray) -> np.ndarray:
        return special.softmax(latent, axis=1)

    @property
    def expansion(self) -> np.ndarray:
        """The outputs are each class's log odds against the rest. Of two classes, one says all."""
        count = len(self.classes)
        return np.array([[-0.5, 0.5]]) if count == 2 else np.eye(count) - 1 / count

    def newton_terms(self, y: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        members = y[:, None] == self.classes[-self.outputs :]

        def terms(log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            probability = special.expit(log_odds)
            return members - probability, probability * (1 - probability)

        return terms


@dataclass(eq=False)
class Labels(Outcome):
    label: np.ndarray

    @property
    def y(self) -> np.ndarray:
        return self.label

    @property
    def strata(self) -> np.ndarray:
        return np.unique(self.label, return_inverse=True)[1]

    @property
    def is_learnable(self) -> bool:
        return bool(np.count_nonzero(np.bincount(self.strata) >= 2) >= 2)

    @property
    def looks_continuous(self) -> bool:
        """Whether the classes are many, and all numbers."""
        classes = pd.Series(np.unique(self.label))
        return len(classes) > 10 and bool(pd.to_numeric(classes, errors="coerce").notna().all())

    @property
    def score_form(self) -> ClassScores:
        return ClassScores(np.unique(self.label))

    def columns(self, patients: pd.Index) -> dict[str, np.ndarray]:
        return {"label": placed(patients, self.patients, self.label, "")}

    @property
    def residuals(self) -> np.ndarray:
        members = self._members
        return members - members.mean(axis=0)

    def concordance(self, foretold: np.ndarray) -> float:
        """The mean AUC of each class against the rest."""
        from psn.measures.concordance import concordance  # keeps numba out of reading a config

        tied = np.zeros(len(self.label))
        pairs = zip(self._members.T, foretold.T, strict=True)
        return float(np.mean([concordance(tied, members, scores)[0] for members, scores in pairs]))

    @property
    def _members(self) -> np.ndarray:
        return self.label[:, None] == np.unique(self.label)


def read_labels(column: pd.Series, where: str) -> Labels:
    known = column.dropna()
    spellings = pd.Series(known.unique())
    numbers = pd.to_numeric(spellings, errors="coerce")
    if (twins := numbers.astype(object).where(numbers.notna(), spellings.str.casefold()).duplicated(False)).any():
        raise InputError(
            f"{where}: column {column.name!r} holds {examples(spellings[twins])}, which look like one class "
            "spelled in several ways. Spell each class one way."
        )
    return Labels(known.index, known.index.to_numpy(str), known.to_numpy(str))
