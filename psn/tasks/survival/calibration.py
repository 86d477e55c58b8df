"""The last step of a survival vote, as a shared model holds it."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat

from psn.measures.curves import StepFunction
from psn.settings import key
from psn.tasks.calibration import HazardPoints, VoteCalibration, hazard_points, rounded
from psn.tasks.stack import Stack
from psn.tasks.survival.outcome import Survival
from psn.tasks.survival.stacked_vote import StackedSurvivalVote

_STEPS = 2000  # of the curve that is drawn through the shared points


class SurvivalCalibration(VoteCalibration):
    cumulative_hazard: HazardPoints
    bound_hazard: NonNegativeFloat = key("A patient's own cumulative hazard at `time_lower`.")

    @classmethod
    def of(cls, vote: StackedSurvivalVote, training: Survival) -> Self:
        points = hazard_points(vote.baseline_, training.time, training.event)
        return cls(cumulative_hazard=points, bound_hazard=rounded(vote.bound_hazard_, 2))

    def vote(self, stack: Stack, horizons: Sequence[float]) -> StackedSurvivalVote:
        vote, (times, hazards) = StackedSurvivalVote(stack, horizons), np.array(self.cumulative_hazard).T
        steps = np.linspace(0, times[-1], _STEPS + 1)
        vote.baseline_ = StepFunction(steps[1:], np.interp(steps, times, hazards))
        vote.slope_, vote.bound_hazard_, vote.bound_precedes_step_ = 1.0, self.bound_hazard, True
        return vote
