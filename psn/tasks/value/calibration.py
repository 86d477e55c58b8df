"""The last step of a vote on values, as a shared model holds it."""

import math
from typing import Self

import numpy as np
from pydantic import PositiveFloat

from psn.settings import key
from psn.tasks.calibration import VoteCalibration, rounded
from psn.tasks.stack import Stack
from psn.tasks.value.interval import Intervals
from psn.tasks.value.stacked_vote import StackedValueVote


class ValueCalibration(VoteCalibration):
    centre: float = key("The value of the average patient.")
    scale: PositiveFloat = key("What the predictor is multiplied by.")
    noise: PositiveFloat = key("The variance of the errors.")
    interval: tuple[float, float] | None = key("Its ends, in standard deviations of the error, rounded outwards.")

    @classmethod
    def of(cls, vote: StackedValueVote) -> Self:
        own = vote.intervals_
        ends = None if np.isnan(own.below) else (math.floor(50 * own.below) / 50, math.ceil(50 * own.above) / 50)
        centre = round(own.centre, 3 - math.floor(math.log10(vote.scale_)))
        return cls(centre=centre, scale=rounded(vote.scale_), noise=rounded(own.noise), interval=ends)

    def vote(self, stack: Stack) -> StackedValueVote:
        vote, (below, above) = StackedValueVote(stack), self.interval or (np.nan, np.nan)
        vote.scale_, vote.intervals_ = self.scale, Intervals(self.centre, self.noise, below, above)
        return vote
