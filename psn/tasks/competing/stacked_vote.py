"""The stacked vote under competing risks."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import Self

import numpy as np

from psn.scaling import reciprocal
from psn.tasks.competing.vote import CompetingVote
from psn.tasks.scores import Scores
from psn.tasks.stack import Stack
from psn.tasks.survival.stacked_vote import StackedSurvivalVote


class StackedCompetingVote(CompetingVote):
    """A stack for each cause. An input that raises both hazards leaves them correlated in a patient who lacks it."""

    def __init__(self, stack: Stack, horizons: Sequence[float] = ()) -> None:
        super().__init__(horizons, shrinkage=stack.shrinkage)
        self.causes = [StackedSurvivalVote(copy.deepcopy(stack)) for _ in self.causes]
        self.covariance_: np.ndarray | None = None  # between the event's inputs (rows) and the competing cause's

    def fit(self, voters: Sequence[Scores], y: np.ndarray) -> Self:
        super().fit(voters, y)
        (first, of_first), (second, of_second) = self._by_cause(voters)
        self.covariance_ = first.stack.covariance_with(second.stack, of_first, of_second, len(y))
        return self

    @property
    def stacks(self) -> list[Stack]:
        return [vote.stack for vote in self.causes]

    @property
    def layer_weights(self) -> dict[str, float]:
        squares: dict[str, float] = defaultdict(float)
        for vote, slope in zip(self.causes, self.incidences_.slopes.tolist(), strict=True):
            for layer, spread in vote.layer_weights.items():
                squares[layer] += (slope * spread) ** 2
        return {layer: square**0.5 for layer, square in squares.items()}

    def _evidence(self, voters: Sequence[Scores], n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        first, second = (vote.stack.apply(own, n, 1) for vote, own in self._by_cause(voters))
        spreads, correlation = np.sqrt(np.c_[first.lacking_variance, second.lacking_variance]), np.zeros(n)
        if self.covariance_ is not None:
            # What a predictor misses is the sum of all inputs, each times one less its gain.
            left, right = (1 - np.reshape(list(own.gains.values()), (-1, n)) for own in (first, second))
            covariance = np.einsum("ip,ij,jp->p", left, self.covariance_, right)
            correlation = np.clip(covariance * reciprocal(spreads.prod(axis=1)), -1, 1)
        unsupported = first.unsupported & second.unsupported
        return np.c_[first.predictor, second.predictor], np.c_[spreads, correlation], unsupported
