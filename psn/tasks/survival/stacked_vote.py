"""The stacked vote on risks."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from psn.measures.likelihoods import cox_loss
from psn.outcomes import time_and_event
from psn.scaling import Scaler
from psn.tasks.scores import Scores
from psn.tasks.stack import Stack
from psn.tasks.survival.vote import SurvivalVote
from psn.tasks.vote import Stacking

_NODES, _NODE_WEIGHTS = special.roots_hermitenorm(9)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()


class StackedSurvivalVote(Stacking, SurvivalVote):
    """The risk is a log hazard ratio. A curve is the mean of those that the lacking inputs could give."""

    def __init__(self, stack: Stack, horizons: Sequence[float] = ()) -> None:
        SurvivalVote.__init__(self, shrinkage=stack.shrinkage, horizons=horizons)
        self.stack = stack

    def fit(self, voters: Sequence[Scores], y: np.ndarray) -> Self:
        time, event = time_and_event(y)
        scores = np.reshape([voter.values for voter in voters], (-1, len(y)))
        self._measure(scores, time, event)
        self._fit_stack(voters, cox_loss(time, event), 1, len(y))
        self.scaler_, self.slope_ = Scaler().fit(scores.T), 1.0
        self._fit_curves(self.stack.apply(voters, len(y), 1).predictor[:, 0], time, event)
        return self

    def predict(self, voters: Sequence[Scores], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        stacked = self.stack.apply(voters, n, 1)
        risks = pd.DataFrame({"risk": stacked.predictor[:, 0], "risk_sd_lacking": np.sqrt(stacked.lacking_variance)})
        table, flags = self._columns(risks, stacked.unsupported)
        return table.assign(risk_sd=np.sqrt(stacked.variance), risk_sd_lacking=risks["risk_sd_lacking"]), flags

    def _opinions(self, voters: Sequence[Any], predicted: pd.DataFrame) -> np.ndarray:
        return self._adding_up(super()._opinions([voter.values for voter in voters], predicted), voters, predicted)

    def _hazards(self, predicted: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        risk, spread = (predicted[name].to_numpy(float)[:, None] for name in ("risk", "risk_sd_lacking"))
        return self._relative_hazard(risk + spread * _NODES), _NODE_WEIGHTS
