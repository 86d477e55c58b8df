"""The vote on risks, and the survival curves that follow from it."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from psn.measures.concordance import concordance
from psn.measures.curves import cumulative_hazard, kaplan_meier
from psn.measures.likelihoods import cox_loss, minimise
from psn.outcomes import time_and_event
from psn.scaling import Scaler
from psn.tasks.scores import Scores
from psn.tasks.vote import Vote, scored

_MISS_RATE = 0.1  # the share of patients whose event may come before their lower bound
_CAUTION = 0.67  # standard errors of that share, so that three cohorts in four do no worse


class SurvivalVote(Vote):
    """The weighted mean of standardised risks, and a Cox model that turns it into survival curves.

    Parameters
    ----------
    horizons
        The times at which to report survival.
    own_time
        The one voter predicts times, and they are reported in place of the curve's median.
    """

    ranking_columns = ("risk", "risk_sd", "risk_sd_lacking")
    ranking_measures = ("c_index", "uno_c_index", "auc_")

    def __init__(
        self,
        *,
        shrinkage: float = 0.5,
        unconditional: bool = False,
        horizons: Sequence[float] = (),
        own_time: bool = False,
    ) -> None:
        super().__init__(shrinkage=shrinkage, unconditional=unconditional)
        self.horizons = list(horizons)
        self.own_time = own_time

    def fit(self, voters: Sequence[Any], y: np.ndarray) -> Self:
        scores, (time, event) = np.reshape(voters, (-1, len(y))), time_and_event(y)
        self._measure(scores, time, event)
        self._weigh(self.performance_ - 0.5, self.shrinkage)
        self.scaler_ = Scaler().fit(scores.T)
        risk = self._mean(self.standardised(scores))[0]
        slope = minimise(cox_loss(time, event), risk[:, None], np.array([0.1]), np.zeros((1, 1)))
        self.slope_ = max(slope.item(), 0.0)
        self._fit_curves(risk, time, event)
        return self

    def predict(self, voters: Sequence[Any], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        risk, unsupported = self.mean_risk(voters, n)
        own_time = np.exp(-np.asarray(voters[0])) if self.own_time else None
        return self._columns(pd.DataFrame({"risk": risk}), unsupported, own_time)

    def mean_risk(self, voters: Sequence[Any], n: int) -> tuple[np.ndarray, np.ndarray]:
        """And the patients for whom there is none."""
        return self._mean(self.standardised(np.reshape(voters, (-1, n))))

    def survival(self, predicted: pd.DataFrame, times: Sequence[float] | np.ndarray) -> np.ndarray:
        """Each patient's (rows) probability of outliving each time (columns)."""
        (hazards, shares), cumulative = self._hazards(predicted), self.baseline_.at(np.asarray(times))
        found = np.zeros((len(hazards), len(cumulative)))
        for hazard, share in zip(hazards.T, shares, strict=True):
            found += share * np.exp(-np.outer(hazard, cumulative))
        return np.minimum(found, 1)

    def curves(self, predicted: pd.DataFrame) -> pd.DataFrame:
        """Survival at 51 evenly spaced times up to the end of follow-up, a row per patient and time.

        It is empty for a patient whose times are withheld.
        """
        times = np.linspace(0, self.baseline_.times[-1], 51)
        rows = {"sample_id": np.repeat(predicted.index, len(times)), "time": np.tile(times, len(predicted))}
        survival = self.survival(predicted, times)
        if "time_lower" in predicted:
            survival[predicted["time_lower"].isna()] = np.nan
        return pd.DataFrame(rows | {"survival": survival.ravel()})

    def _measure(self, scores: np.ndarray, time: np.ndarray, event: np.ndarray) -> None:
        self.performance_ = np.array(
            [
                concordance(time[rows], event[rows], risk[rows])[0] if rows.any() else np.nan
                for risk, rows in zip(scores, scored(scores), strict=True)
            ]
        )

    def _fit_curves(self, risk: np.ndarray, time: np.ndarray, event: np.ndarray) -> None:
        hazard = self._relative_hazard(risk)
        self.baseline_ = cumulative_hazard(time, event, hazard)
        if not self.weights_.any():  # then the curve is the Kaplan–Meier estimate itself
            self.baseline_.values = -np.log(np.maximum(kaplan_meier(time, event).values, 1e-300))
        # The cumulative hazard that each patient with an event had reached, weighted to stand in for the censored.
        reached = (hazard * self.baseline_.at(time))[event]
        share = 1 / kaplan_meier(time, ~event).before(time[event]) / len(time)
        order = np.argsort(reached)
        margin = _CAUTION * np.sqrt(_MISS_RATE * (1 - _MISS_RATE) / len(time))
        too_many = np.flatnonzero(np.cumsum(share[order]) > _MISS_RATE - margin)
        # The bound may be more careful than the patient's own curve, but never bolder.
        self.bound_hazard_ = min(reached[order[too_many[0]]] if len(too_many) else np.inf, -np.log(1 - _MISS_RATE))
        self.bound_precedes_step_ = True

    def standardised(self, scores: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(scores), np.nan, self.scaler_.transform(scores.T).T)

    def _standardisation(self, voter: int) -> tuple[float, float]:
        return self.scaler_.mean_[voter], self.scaler_.varies_[voter] / self.scaler_.scale_[voter]

    def _total(self, voter: Scores, amounts: dict[str, np.ndarray]) -> np.ndarray:
        return voter.values

    def _opinions(self, voters: Sequence[Any], predicted: pd.DataFrame) -> np.ndarray:
        return self.standardised(np.reshape(voters, (-1, len(predicted))))

    def _relative_hazard(self, risk: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(self.slope_ * risk, -50, 50))

    def _hazards(self, predicted: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The relative hazards that each patient (rows) may have, and the chance of each column."""
        return self._relative_hazard(predicted["risk"].to_numpy(float))[:, None], np.ones(1)

    def _restricted_mean(self, predicted: pd.DataFrame) -> np.ndarray:
        """The area under each curve up to the end of follow-up. It is exact up to 200 distinct times."""
        times = self.baseline_.times
        knots = np.r_[0, times[np.unique(np.linspace(0, len(times) - 1, 200).round().astype(int))]]
        return self.survival(predicted, (knots[:-1] + knots[1:]) / 2) @ np.diff(knots)

    def _steps_before(self, predicted: pd.DataFrame, cumulative: float) -> np.ndarray:
        """How many of the baseline's times pass before each patient's own cumulative hazard reaches a value."""
        (hazards, shares), baseline = self._hazards(predicted), np.r_[self.baseline_.values[1:], np.inf]
        low, high = np.zeros(len(hazards), int), np.full(len(hazards), len(baseline) - 1)
        while (low < high).any():
            middle = (low + high) // 2
            is_reached = np.exp(-hazards * baseline[middle, None]) @ shares <= np.exp(-cumulative * (1 - 1e-12))
            low, high = np.where(is_reached, low, middle + 1), np.where(is_reached, middle, high)
        return low

    def _columns(
        self, predicted: pd.DataFrame, unsupported: np.ndarray, own_time: np.ndarray | None = None
    ) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        times, end = self.baseline_.times, self.baseline_.times[-1]
        median = np.r_[times, np.nan][self._steps_before(predicted, np.log(2))]
        if own_time is not None:
            median = np.where(unsupported, np.fmin(median, end), own_time)
        bounds = np.r_[0, times] if self.bound_precedes_step_ else np.r_[times, end]
        columns = {
            "risk": predicted["risk"].to_numpy(),
            "time": median,
            "time_lower": bounds[self._steps_before(predicted, self.bound_hazard_)],
            "restricted_mean": self._restricted_mean(predicted),
        }
        for horizon, survival in zip(self.horizons, self.survival(predicted, self.horizons).T, strict=True):
            columns[f"survival_{horizon:.12g}"] = np.where(horizon <= end, survival, np.nan)
        flags = {
            "unsupported": unsupported,
            "median_not_reached": np.isnan(median),
            "horizon_beyond_follow_up": np.full(len(median), max(self.horizons, default=0) > end),
        }
        return pd.DataFrame(columns), flags
