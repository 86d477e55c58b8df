"""The last step of a vote under competing risks, as a shared model holds it."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import PositiveFloat

from psn.measures.curves import StepFunction
from psn.settings import key
from psn.tasks.calibration import HazardPoints, VoteCalibration, hazard_points, rounded, rounded_all
from psn.tasks.competing.incidences import Incidences
from psn.tasks.competing.outcome import Competing
from psn.tasks.competing.stacked_vote import StackedCompetingVote
from psn.tasks.stack import Stack

_STEPS = 200


class CompetingCalibration(VoteCalibration):
    cumulative_hazards: tuple[HazardPoints, HazardPoints] = key("Of the event, and of the competing cause.")
    risk_horizon: PositiveFloat = key("The time at which the risk ranks the incidence.")
    covariance: list[list[float]] | None = key("Between the inputs' sums for the one cause and for the other.")

    @classmethod
    def of(cls, vote: StackedCompetingVote, training: Competing) -> Self:
        own, covariance = vote.incidences_, vote.covariance_
        event, competing = (
            hazard_points(StepFunction(own.times, np.r_[0, steps.cumsum()]), training.time, training.cause == cause)
            for cause, steps in enumerate(own.steps.T, 1)
        )
        return cls(
            cumulative_hazards=(event, competing),
            risk_horizon=own.risk_horizon if own.risk_horizon in own.horizons else rounded(own.risk_horizon, 1),
            covariance=list(map(rounded_all, covariance)) if covariance is not None and covariance.size else None,
        )

    def vote(self, stacks: Sequence[Stack], horizons: Sequence[float]) -> StackedCompetingVote:
        vote, end = StackedCompetingVote(stacks[0], horizons), self.cumulative_hazards[0][-1][0]
        for cause, stack in zip(vote.causes, stacks, strict=True):
            cause.stack, cause.slope_ = stack, 1.0
        times = np.unique([*np.linspace(0, end, _STEPS + 1), *(horizon for horizon in horizons if horizon <= end)])
        steps = np.diff([np.interp(times, *np.array(points).T) for points in self.cumulative_hazards]).T
        vote.incidences_ = Incidences(times[1:], steps, list(horizons), min(self.risk_horizon, end))
        vote.covariance_ = None if self.covariance is None else np.array(self.covariance)
        return vote
