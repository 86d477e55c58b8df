"""The stacked vote on values."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from psn.measures.likelihoods import normal_loss
from psn.outcomes import standardisation
from psn.tasks.scores import Scores
from psn.tasks.stack import Stack
from psn.tasks.value.interval import Intervals
from psn.tasks.value.vote import ValueVote
from psn.tasks.vote import Stacking

_LEAST_NOISE = 0.01  # as a share of the variance
# One rare alteration can decide a drug's effect, so a voter with a small share must be able to take most of the weight.
_TAILS = 4.0


class StackedValueVote(Stacking, ValueVote):
    """The predictor is the standardised value. What the lacking inputs could add widens the interval."""

    def __init__(self, stack: Stack) -> None:
        ValueVote.__init__(self, shrinkage=stack.shrinkage)
        self.stack = stack

    def fit(self, voters: Sequence[Scores], y: np.ndarray) -> Self:
        centre, self.scale_ = standardisation(y)
        self._measure(np.reshape([voter.values for voter in voters], (-1, len(y))), y)
        # The less noise the best voter leaves, the farther the data can move the weights from their shares.
        noise = max(1 - np.nan_to_num(self.performance_).max(initial=0), _LEAST_NOISE)
        self._fit_stack(voters, normal_loss((y - centre) / self.scale_, noise), 1, len(y), _TAILS)
        centre += self.scale_ * self.stack.intercepts_.item()
        score, lacking_variance, _ = self._evidence(voters, len(y))
        self.intervals_ = Intervals.fitted(centre, y - centre - score, lacking_variance)
        return self

    def predict(self, voters: Sequence[Scores], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        return self._columns(*self._evidence(voters, n))

    def _evidence(self, voters: Sequence[Scores], n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        stacked = self.stack.apply(voters, n, 1)
        return self.scale_ * stacked.predictor[:, 0], self.scale_**2 * stacked.lacking_variance, stacked.unsupported

    def _opinions(self, voters: Sequence[Scores], predicted: pd.DataFrame) -> np.ndarray:
        own = np.reshape([voter.values for voter in voters], (-1, len(predicted))) - self.intervals_.centre
        return self._adding_up(own, voters, predicted)
