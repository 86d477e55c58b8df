"""The vote on risks, and the survival curves that follow from it."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from psn.measures.concordance import concordance
from psn.measures.curves import cumulative_hazard, kaplan_meier
from psn.measures.likelihoods import cox_loss, minimise
from psn.outcomes import time_and_event
from psn.scaling import Scaler
from psn.tasks.vote import Vote, scored

_MISS_RATE = 0.1  # the share of patients whose event may come before their lower bound


class SurvivalVote(Vote):
    """The weighted mean of standardised risks, and a Cox model that turns it into survival curves.

    Parameters
    ----------
    horizons
        The times at which to report survival.
    own_time
        The one voter predicts times, and they are reported in place of the curve's median.
    """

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

    def fit(self, voters: Sequence[np.ndarray], y: np.ndarray) -> Self:
        scores, (time, event) = np.reshape(voters, (-1, len(y))), time_and_event(y)
        self.performance_ = np.array(
            [
                concordance(time[rows], event[rows], risk[rows])[0] if rows.any() else np.nan
                for risk, rows in zip(scores, scored(scores), strict=True)
            ]
        )
        self._weigh(self.performance_ - 0.5, self.shrinkage)
        self.scaler_ = Scaler().fit(scores.T)
        risk = self._risk(scores)[0]
        slope = minimise(cox_loss(time, event), risk[:, None], np.array([0.1]), np.zeros((1, 1)))
        self.slope_ = max(slope.item(), 0.0)
        hazard = self._relative_hazard(risk)
        self.baseline_ = cumulative_hazard(time, event, hazard)
        if not self.weights_.any():  # then the curve is the Kaplan–Meier estimate itself
            self.baseline_.values = -np.log(np.maximum(kaplan_meier(time, event).values, 1e-300))
        # The cumulative hazard that each patient with an event had reached, weighted to stand in for the censored.
        reached = (hazard * self.baseline_.at(time))[event]
        share = 1 / kaplan_meier(time, ~event).before(time[event]) / len(time)
        order = np.argsort(reached)
        too_many = np.flatnonzero(np.cumsum(share[order]) > _MISS_RATE)
        self.bound_hazard_ = reached[order[too_many[0]]] if len(too_many) else np.inf
        return self

    def _standardised(self, scores: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(scores), np.nan, self.scaler_.transform(scores.T).T)

    def _risk(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._mean(self._standardised(scores))

    def _opinions(self, voters: Sequence[np.ndarray], predicted: pd.DataFrame) -> np.ndarray:
        return self._standardised(np.reshape(voters, (-1, len(predicted))))

    def _relative_hazard(self, risk: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(self.slope_ * risk, -50, 50))

    def survival(self, risk: np.ndarray, times: Sequence[float] | np.ndarray) -> np.ndarray:
        """Each patient's (rows) probability of outliving each time (columns)."""
        return np.exp(-np.outer(self._relative_hazard(risk), self.baseline_.at(np.asarray(times))))

    def _restricted_mean(self, risk: np.ndarray) -> np.ndarray:
        """The area under each curve up to the end of follow-up. It is exact up to 200 distinct times."""
        times = self.baseline_.times
        knots = np.r_[0, times[np.unique(np.linspace(0, len(times) - 1, 200).round().astype(int))]]
        return self.survival(risk, (knots[:-1] + knots[1:]) / 2) @ np.diff(knots)

    def curves(self, predicted: pd.DataFrame) -> pd.DataFrame:
        """Survival at 51 evenly spaced times up to the end of follow-up, a row per patient and time."""
        risk, times = predicted["risk"], np.linspace(0, self.baseline_.times[-1], 51)
        rows = {"sample_id": np.repeat(risk.index, len(times)), "time": np.tile(times, len(risk))}
        return pd.DataFrame(rows | {"survival": self.survival(risk.to_numpy(float), times).ravel()})

    def _time_at(self, cumulative: np.ndarray) -> np.ndarray:
        """When the baseline first reaches each cumulative hazard; NaN if it never does."""
        return np.r_[self.baseline_.times, np.nan][np.searchsorted(self.baseline_.values[1:], cumulative * (1 - 1e-12))]

    def predict(self, voters: Sequence[np.ndarray], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        risk, unsupported = self._risk(np.reshape(voters, (-1, n)))
        hazard, end = self._relative_hazard(risk), self.baseline_.times[-1]
        median = self._time_at(np.log(2) / hazard)
        if self.own_time:
            median = np.where(unsupported, np.fmin(median, end), np.exp(-np.asarray(voters[0])))
        columns = {"risk": risk, "time": median, "time_lower": np.fmin(self._time_at(self.bound_hazard_ / hazard), end)}
        columns["restricted_mean"] = self._restricted_mean(risk)
        for horizon, survival in zip(self.horizons, self.survival(risk, self.horizons).T, strict=True):
            columns[f"survival_{horizon:.12g}"] = np.where(horizon <= end, survival, np.nan)
        flags = {
            "unsupported": unsupported,
            "median_not_reached": np.isnan(median),
            "horizon_beyond_follow_up": np.full(len(risk), max(self.horizons, default=0) > end),
        }
        return pd.DataFrame(columns), flags
