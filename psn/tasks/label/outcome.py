"""Known labels, and the scores that a voter gives for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.measures.scores import class_scores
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
