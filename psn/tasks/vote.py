"""What the weighted votes of all kinds of task share.

A vote is fitted on its voters' out-of-fold scores, each an array of patients (× classes) with NaN
where the voter cannot score one. With repeated folds the patients are repeated. Everything is
frozen then, so a patient's result never depends on the others in its batch. Without a voter that has
weight, a patient gets the cohort's average and the flag ``unsupported``.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from psn.scaling import reciprocal
from psn.stored import Stored


def shrunk_weights(skill: np.ndarray, shrinkage: float) -> np.ndarray:
    """In proportion to the skill above chance, moved towards equal among the voters that have any."""
    skill = np.where(skill > 1e-12, skill, 0)
    if not skill.any():
        return skill
    return (1 - shrinkage) * skill / skill.sum() + shrinkage * (skill > 0) / np.count_nonzero(skill)


class Vote(Stored):
    """`performance_` and `weights_` have one entry per voter.

    Parameters
    ----------
    shrinkage
        How far the weights move towards equal.
    unconditional
        Give every voter the same weight, whatever its skill. This is how one voter is scored alone.
    """

    performance_: np.ndarray
    weights_: np.ndarray

    def __init__(self, *, shrinkage: float = 0.5, unconditional: bool = False) -> None:
        self.shrinkage = shrinkage
        self.unconditional = unconditional

    def _weigh(self, skill: np.ndarray, shrinkage: float) -> None:
        self.weights_ = shrunk_weights(np.ones_like(skill) if self.unconditional else skill, shrinkage)

    def fit(self, voters: Sequence[np.ndarray], y: np.ndarray) -> Self:
        raise NotImplementedError

    def predict(self, voters: Sequence[np.ndarray], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        """The prediction columns of `n` patients, and a mask of patients for each flag."""
        raise NotImplementedError

    def explain(self, voters: Sequence[np.ndarray], predicted: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Per patient (rows) each voter's share, and its standardised risk or its support for the predicted label."""
        opinions = self._opinions(voters, predicted)
        return self._shares(opinions).T, opinions.T

    def curves(self, predicted: pd.DataFrame) -> pd.DataFrame | None:
        """From the columns that `predict` gave, each patient's curve over time, if this kind of task has one."""
        return None

    def _opinions(self, voters: Sequence[np.ndarray], predicted: pd.DataFrame) -> np.ndarray:
        raise NotImplementedError

    def _shares(self, scores: np.ndarray) -> np.ndarray:
        """The weights, renormalised over the voters that score each patient."""
        weights = self.weights_[:, None] * scored(scores)
        return weights * reciprocal(weights.sum(axis=0))

    def _mean(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted mean, and the patients for whom there is none."""
        shares = self._shares(scores)
        return np.einsum("vp,vp...->p...", shares, np.nan_to_num(scores)), shares.sum(axis=0) == 0


def scored(scores: np.ndarray) -> np.ndarray:
    """Which patients (columns) each voter (rows) could score."""
    return ~np.isnan(scores if scores.ndim == 2 else scores[:, :, 0])
