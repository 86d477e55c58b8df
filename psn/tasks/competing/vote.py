"""A survival vote for each cause, and the cumulative incidences that follow from both."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from psn.outcomes import cause_specific
from psn.scaling import reciprocal
from psn.tasks.competing.incidences import HAZARDS, LACKING, Incidences
from psn.tasks.scores import Scores
from psn.tasks.survival.vote import SurvivalVote
from psn.tasks.vote import Pull, Vote


class CompetingVote(Vote):
    """Each of the `causes` weighs the voters for itself, with the other cause as censoring.

    `performance_` is the event's cause-specific C. `weights_` is the mean of the causes' weights, each counted by how
    far that cause moves the risk.
    """

    ranking_columns = ("risk", "risk_sd_lacking", *HAZARDS, *LACKING)
    ranking_measures = ("c_index", "uno_c_index", "auc_")

    def __init__(self, horizons: Sequence[float] = (), *, shrinkage: float = 0.5, unconditional: bool = False) -> None:
        super().__init__(shrinkage=shrinkage, unconditional=unconditional)
        self.horizons = list(horizons)
        self.causes: Sequence[Any] = [SurvivalVote(shrinkage=shrinkage, unconditional=unconditional) for _ in HAZARDS]

    def reads(self, scores: Scores) -> Scores:
        return scores

    def fit(self, voters: Sequence[Scores], y: np.ndarray) -> Self:
        for (vote, own), target in zip(self._by_cause(voters), cause_specific(y), strict=True):
            vote.fit(list(map(vote.reads, own)), target)
        log_hazards = self._evidence(voters, len(y))[0]
        self.incidences_ = Incidences.fitted(y["time"], y["cause"], log_hazards, self.horizons)
        influence = np.abs(self.incidences_.slopes) * log_hazards.std(axis=0)
        weights = influence @ np.array([vote.weights_ for vote in self.causes])
        self.performance_, self.weights_ = self.causes[0].performance_, weights * reciprocal(weights.sum())
        return self

    def predict(self, voters: Sequence[Scores], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        log_hazards, lacking, unsupported = self._evidence(voters, n)
        is_beyond = max(self.horizons, default=0) > self.incidences_.times[-1]
        flags = {"unsupported": unsupported, "horizon_beyond_follow_up": np.full(n, is_beyond)}
        return self.incidences_.columns(log_hazards, lacking), flags

    def curves(self, predicted: pd.DataFrame) -> pd.DataFrame:
        """At 51 evenly spaced times, as for survival: both incidences, and the share who have had no event at all."""
        times = np.linspace(0, self.incidences_.times[-1], 51)
        shares = self.incidences_.at(predicted, times)
        shares[predicted["time_lost"].isna()] = np.nan  # withheld
        event, competing = shares.reshape(-1, 2).T
        rows = {"sample_id": np.repeat(predicted.index, len(times)), "time": np.tile(times, len(predicted))}
        free = np.maximum(1 - event - competing, 0)
        return pd.DataFrame(rows | {"survival": free, "incidence": event, "competing": competing})

    def direction(self, predicted: pd.DataFrame) -> np.ndarray:
        return self.incidences_.direction(predicted[HAZARDS].to_numpy(float))

    def pulls(self, voters: Sequence[Scores], predicted: pd.DataFrame) -> list[dict[str, Pull]]:
        """A term pulls on both causes at once, and each cause has its own multiplier."""
        slopes = self.direction(predicted) * [vote.slope_ for vote in self.causes]
        found: list[dict[str, Pull]] = [{} for _ in voters]
        for cause, (vote, own) in enumerate(self._by_cause(voters)):
            for joined, pulls in zip(found, vote.pulls(own, predicted), strict=True):
                for term, pull in pulls.items():
                    _, direction, amount = joined.setdefault(
                        term, Pull(np.ones(len(slopes)), np.zeros(slopes.shape), np.zeros(len(slopes)))
                    )
                    direction[:, cause] = slopes[:, cause] * pull.multiplier
                    amount += slopes[:, cause] * pull.amount
        return found

    def _opinions(self, voters: Sequence[Scores], predicted: pd.DataFrame) -> np.ndarray:
        own = self.causes[0].standardised(np.reshape([voter.values[:, 0] for voter in voters], (-1, len(predicted))))
        return self._adding_up(own, voters, predicted)

    def _by_cause(self, voters: Sequence[Scores]) -> list[tuple[Any, list[Scores]]]:
        return [(vote, [voter.output(at) for voter in voters]) for at, vote in enumerate(self.causes)]

    def _evidence(self, voters: Sequence[Scores], n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns `HAZARDS` and `LACKING`, and the patients of whom nothing is heard for either cause."""
        risks, unsupported = zip(
            *(vote.mean_risk(list(map(vote.reads, own)), n) for vote, own in self._by_cause(voters)), strict=True
        )
        slopes = [vote.slope_ for vote in self.causes]
        return np.column_stack(risks) * slopes, np.zeros((n, len(LACKING))), np.all(unsupported, axis=0)
