"""The last step of a vote on labels, as a shared model holds it."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat

from psn.settings import key
from psn.tasks.calibration import VoteCalibration, rounded_all
from psn.tasks.label.stacked_vote import StackedLabelVote
from psn.tasks.stack import Stack


class LabelCalibration(VoteCalibration):
    prevalence: Annotated[dict[str, PositiveFloat], Field(min_length=2)] = key("By class, in the order of the outputs.")

    @classmethod
    def of(cls, vote: StackedLabelVote) -> Self:
        return cls(prevalence=dict(zip(vote.classes_.tolist(), rounded_all(vote.prevalence_), strict=True)))

    def vote(self, stack: Stack) -> StackedLabelVote:
        vote, shares = StackedLabelVote(stack), np.array(list(self.prevalence.values()))
        vote.classes_, vote.prevalence_ = np.array(list(self.prevalence)), shares / shares.sum()
        return vote
