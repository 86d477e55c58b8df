"""The stacked vote on labels."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from psn.measures.likelihoods import multinomial_loss
from psn.tasks.label.vote import LabelVote, softened
from psn.tasks.scores import Scores
from psn.tasks.stack import Stack
from psn.tasks.vote import Stacking


class StackedLabelVote(Stacking, LabelVote):
    """The predictor holds the classes' log odds. The label has the largest probability divided by its prevalence."""

    def __init__(self, stack: Stack) -> None:
        LabelVote.__init__(self, shrinkage=stack.shrinkage)
        self.stack = stack

    def fit(self, voters: Sequence[Scores], y: np.ndarray) -> Self:
        codes, classes = self._encode(y), len(np.unique(y))
        self._fit_stack(voters, multinomial_loss(softened(codes, classes)), classes, len(y))
        evidence = [
            np.where(np.isnan(voter.values), np.nan, sum(map(np.nan_to_num, terms.values())))
            for voter, terms in zip(voters, self.stack.centred(voters), strict=True)
        ]
        self._measure(self._stacked(evidence, len(y)), codes)
        return self

    def predict(self, voters: Sequence[Scores], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        classes = len(self.classes_)
        stacked = self.stack.apply(voters, n, classes)
        # MacKay's approximation to the mean probability, for the variance of two classes' log odds.
        damping = 1 / np.sqrt(1 + np.pi / 8 * stacked.lacking_variance * 2 * classes / (classes - 1))
        probabilities = special.softmax((stacked.predictor + self.stack.intercepts_) * damping[:, None], axis=1)
        table, flags = self._columns(probabilities, probabilities / self.prevalence_, stacked.unsupported)
        score = self._score(stacked.predictor, table)
        return table.assign(score=score, score_sd=np.sqrt(stacked.variance) * classes / (classes - 1)), flags

    def ranking_only(self, voters: Sequence[Scores], predicted: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
        """A score in favour of each patient's own label would rank nobody."""
        table = super().ranking_only(voters, predicted, rows)
        return table.assign(
            score=self._score(self.stack.apply(voters, len(table), len(self.classes_)).predictor, table)
        )

    def _score(self, predictor: np.ndarray, predicted: pd.DataFrame) -> np.ndarray:
        return np.einsum("pk,pk->p", predictor, self.direction(predicted))

    def _opinions(self, voters: Sequence[Any], predicted: pd.DataFrame) -> np.ndarray:
        return super()._opinions([voter.values for voter in voters], predicted)
