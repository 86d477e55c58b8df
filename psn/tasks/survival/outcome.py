"""Known times to an event or to censoring, and the scores that a voter gives for them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from psn.measures.curves import cumulative_hazard, kaplan_meier
from psn.measures.scores import risk_scores
from psn.outcomes import GroupTest, Outcome, ScoreForm, follows, placed, survival_target, time_and_event


class RiskScores(ScoreForm):
    """One number per patient. Higher is worse."""

    def of(self, model: Any, X: Any) -> np.ndarray:
        return risk_scores(model, X)

    def newton_terms(self, y: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """Of Cox's likelihood, with each event weighted by the share of patients who outlive it, as in Peto's test.

        Markers fade with time, and a ranking is judged mostly on early events.
        """
        time, event = time_and_event(y)
        observed = event * kaplan_meier(time, event).before(time)
        observed *= event.sum() / (observed.sum() or 1)

        def terms(risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            hazard = np.exp(np.clip(risk[:, 0], -50, 50))
            expected = hazard * cumulative_hazard(time, observed, hazard).at(time)
            return (observed - expected)[:, None], expected[:, None]

        return terms


@dataclass(eq=False)
class Survival(Outcome):
    time: np.ndarray
    event: np.ndarray
    subgroup: np.ndarray  # 1 for those among whom low predicted survival is tested, 0 for the rest, −1 if unknown

    @property
    def has_two_groups(self) -> bool:
        return bool((self.subgroup == 0).any() and (self.subgroup == 1).any())

    @property
    def y(self) -> np.ndarray:
        return survival_target(self.time, self.event)

    @property
    def strata(self) -> np.ndarray:
        return self.event.astype(np.int64)

    @property
    def is_learnable(self) -> bool:
        return bool(self.event.sum() >= 3)

    @property
    def score_form(self) -> RiskScores:
        return RiskScores()

    @property
    def fit_inputs(self) -> dict[str, np.ndarray]:
        return super().fit_inputs | {"subgroup": self.subgroup == 1}

    def columns(self, patients: pd.Index) -> dict[str, np.ndarray]:
        return {
            "time": placed(patients, self.patients, self.time, np.nan),
            "event": placed(patients, self.patients, self.event, False),
        }

    @property
    def residuals(self) -> np.ndarray:
        """Martingale residuals."""
        return (self.event - cumulative_hazard(self.time, self.event).at(self.time))[:, None]

    def concordance(self, foretold: np.ndarray) -> float:
        from psn.measures.concordance import concordance  # keeps numba out of reading a config

        return float(concordance(self.time, self.event, foretold[:, 0])[0])

    def test_between(self, labels: np.ndarray, seed: int) -> GroupTest:
        from psn.measures.logrank_groups import logrank_test  # likewise

        return logrank_test(self.time, self.event, labels, seed)

    def curve(self) -> pd.DataFrame:
        from psn.measures.greenwood import kaplan_meier_curve

        return kaplan_meier_curve(self.time, self.event)

    def effects(self, labels: np.ndarray, covariates: np.ndarray) -> pd.DataFrame:
        from psn.measures.hazard_ratios import hazard_ratios

        return hazard_ratios(self.time, self.event, labels, covariates)

    def is_restated_by(self, column: pd.Series) -> bool:
        """Also if it only rises, or only falls, with the time: among everyone, or among those with an event."""
        numbers = pd.to_numeric(column[self.patients], errors="coerce").to_numpy(float)
        known = ~np.isnan(numbers)
        is_monotone = any(follows(numbers[among], self.time[among]) for among in (known, known & self.event))
        return is_monotone or super().is_restated_by(column)

    def permuted(self, order: np.ndarray) -> Self:
        """Each patient gets another's time and event."""
        return replace(self, time=self.time[order], event=self.event[order])
