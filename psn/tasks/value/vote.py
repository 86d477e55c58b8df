"""The vote that takes a weighted mean of predicted values."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from psn.measures.regression import r_squared
from psn.outcomes import standardisation
from psn.tasks.scores import Scores
from psn.tasks.value.interval import Intervals
from psn.tasks.vote import Vote, scored


class ValueVote(Vote):
    """Opinions and reasons are in the unit of the value, and against the average patient."""

    ranking_columns = ("score",)
    ranking_measures = ("spearman",)
    scale_: float
    intervals_: Intervals

    def direction(self, predicted: pd.DataFrame) -> np.ndarray:
        return np.full((len(predicted), 1), self.scale_)

    def _measure(self, values: np.ndarray, y: np.ndarray) -> None:
        self.performance_ = np.array(
            [
                r_squared(y[rows], voter[rows])[0] if rows.any() else np.nan
                for voter, rows in zip(values, scored(values), strict=True)
            ]
        )

    def _columns(
        self, score: np.ndarray, lacking_variance: np.ndarray, unsupported: np.ndarray
    ) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        table = self.intervals_.columns(score, lacking_variance)
        return table, {"unsupported": unsupported, "no_interval": table["lower"].isna().to_numpy()}


class MeanVote(ValueVote):
    """The weights follow the out-of-fold R². An interval widens by the share of the weight that is silent."""

    def fit(self, voters: Sequence[Any], y: np.ndarray) -> Self:
        values, (centre, self.scale_) = np.reshape(voters, (-1, len(y))), standardisation(y)
        self._measure(values, y)
        self._weigh(self.performance_, self.shrinkage)
        score, unsupported = self._mean(values - centre)
        self.explained_ = float(np.sum(score**2) / max(np.count_nonzero(~unsupported), 1))
        self.intervals_ = Intervals.fitted(centre, y - centre - score, self._lacking_variance(values))
        return self

    def predict(self, voters: Sequence[Any], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        opinions = np.reshape(voters, (-1, n)) - self.intervals_.centre
        score, unsupported = self._mean(opinions)
        return self._columns(score, self._lacking_variance(opinions), unsupported)

    def _lacking_variance(self, values: np.ndarray) -> np.ndarray:
        return self.explained_ * (self.weights_ @ ~scored(values))

    def _opinions(self, voters: Sequence[Any], predicted: pd.DataFrame) -> np.ndarray:
        return np.reshape(voters, (-1, len(predicted))) - self.intervals_.centre

    def _standardisation(self, voter: int) -> tuple[float, float]:
        return self.intervals_.centre, 1

    def _total(self, voter: Scores, amounts: dict[str, np.ndarray]) -> np.ndarray:
        return voter.values
