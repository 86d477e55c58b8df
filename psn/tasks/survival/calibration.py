"""The last step of a survival vote, as a shared model holds it."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from psn.measures.curves import StepFunction
from psn.settings import key
from psn.tasks.calibration import VoteCalibration, round_times, rounded, rounded_all
from psn.tasks.stack import Stack
from psn.tasks.survival.outcome import Survival
from psn.tasks.survival.stacked_vote import StackedSurvivalVote

_STEPS = 2000  # of the curve that is drawn through the shared points


class SurvivalCalibration(VoteCalibration):
    cumulative_hazard: Annotated[list[tuple[NonNegativeFloat, NonNegativeFloat]], Field(min_length=2)] = key(
        "Of a patient with risk 0, at round times. It is straight between them."
    )
    bound_hazard: PositiveFloat = key("A patient's own cumulative hazard at `time_lower`.")

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if (np.diff(self.cumulative_hazard, axis=0) < 0).any():
            raise ValueError("its times and cumulative hazards must rise")
        return self

    @classmethod
    def of(cls, vote: StackedSurvivalVote, training: Survival) -> Self:
        times = round_times(training.time, training.event)
        points = zip(times.tolist(), rounded_all(vote.baseline_.at(times) * (times > 0), 3), strict=True)
        return cls(cumulative_hazard=list(points), bound_hazard=rounded(vote.bound_hazard_, 2))

    def vote(self, stack: Stack, horizons: Sequence[float]) -> StackedSurvivalVote:
        vote, (times, hazards) = StackedSurvivalVote(stack, horizons), np.array(self.cumulative_hazard).T
        steps = np.linspace(0, times[-1], _STEPS + 1)
        vote.baseline_ = StepFunction(steps[1:], np.interp(steps, times, hazards))
        vote.slope_, vote.bound_hazard_, vote.bound_precedes_step_ = 1.0, self.bound_hazard, True
        return vote
