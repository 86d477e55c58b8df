"""The measures of held-out cumulative incidences."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from psn.measures.bootstrap import in_chunks, resample_counts
from psn.measures.competing import CompetingResamples, brier_times
from psn.measures.forecasts import Forecast
from psn.measures.gray import gray_test
from psn.measures.incidence import incidence_at
from psn.measures.quantiles import equal_groups
from psn.tasks.base import HeldOut, Resampled, Scorer, folds_of, pooled
from psn.tasks.competing.outcome import Competing
from psn.tasks.horizons import assessed_horizons, horizon_text
from psn.tasks.survival.hazard_ratios import hazard_ratios


class CompetingScorer(Scorer):
    shares = ("c_index", "uno_c_index", "auc_")
    fewest_name = "events"
    ranking_measure = "c_index"

    def __init__(
        self, outcome: Competing, resamples: int, seed: int, horizons: list[float], unit: str | None = None
    ) -> None:
        self.outcome, self.horizons, self.unit = outcome, horizons, unit
        self.counts = resample_counts(len(outcome.time), resamples, seed, outcome.group)
        self.fewest, self.seed = int((outcome.cause == 1).sum()), seed

    def _resampled(self, test_sets: Sequence[HeldOut]) -> Resampled:
        found = pooled(self.outcome, test_sets), self._incidences(test_sets, brier_times(self.outcome.time))
        return in_chunks(partial(self._measures, *found, folds_of(self.outcome, test_sets)), self.counts)

    def _ranked(self, scores: np.ndarray, folds: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return CompetingResamples(self.outcome.time, self.outcome.cause, counts).concordance(scores[:, 0], folds)

    def forecasts(self, test_sets: Sequence[HeldOut]) -> list[Forecast]:
        time, cause = self.outcome.time, self.outcome.cause
        end = min(held_out.vote.incidences_.times[-1] for held_out in test_sets)
        horizons = assessed_horizons(self.horizons, time, cause == 1, self.unit, end)
        return [
            Forecast(
                f"event by {horizon_text(at, self.unit)}", shares, (cause == 1) & (time <= at), at, time, cause == 0
            )
            for at, shares in zip(horizons, self._incidences(test_sets, horizons).T, strict=True)
        ]

    def adjusted(
        self, test_sets: Sequence[HeldOut], covariates: pd.DataFrame, categorical: list[str]
    ) -> dict[str, pd.DataFrame]:
        risk, folds = pooled(self.outcome, test_sets)["risk"].to_numpy(), folds_of(self.outcome, test_sets)
        table = hazard_ratios(self.outcome.time_to(1), risk, folds, covariates, categorical)
        return {"hazard_ratios": table.assign(hazard="cause-specific")}

    def _incidences(self, test_sets: Sequence[HeldOut], times: Sequence[float] | np.ndarray) -> np.ndarray:
        curves = [
            HeldOut(pd.DataFrame(held_out.vote.incidences_.at(held_out.table, times)[:, :, 0], held_out.table.index))
            for held_out in test_sets
        ]
        return pooled(self.outcome, curves).to_numpy()

    def _measures(self, table: pd.DataFrame, curves: np.ndarray, folds: np.ndarray, counts: np.ndarray) -> Resampled:
        sample, risk = CompetingResamples(self.outcome.time, self.outcome.cause, counts), table["risk"].to_numpy()
        scores = {
            "c_index": sample.concordance(risk, folds),
            "uno_c_index": sample.uno(risk, folds),
            "integrated_brier": sample.integrated_brier(curves),
        }
        for horizon in self.horizons:
            incidence = table[f"incidence_{horizon:.12g}"].to_numpy(float)
            # Past the training patients' follow-up, or in a shifted batch, there is no incidence to rank by.
            scores[f"auc_{horizon:.12g}"] = sample.auc(risk if np.isnan(incidence).any() else incidence, horizon, folds)
            scores[f"incidence_bias_{horizon:.12g}"] = sample.bias(incidence, horizon)
        return scores

    def tables(self, test_sets: Sequence[HeldOut], *, is_vote: bool) -> dict[str, pd.DataFrame]:
        if not is_vote:
            return {}
        curves = pd.concat([held_out.vote.curves(held_out.table) for held_out in test_sets], ignore_index=True)
        return {"survival_curves": curves, "incidence_by_risk": self._by_risk(test_sets)}

    def _by_risk(self, test_sets: Sequence[HeldOut]) -> pd.DataFrame:
        """Predicted and observed incidence in thirds of the risk, with Gray's test between the thirds.

        The test needs independent patients. Under outer folds, each one's outcome has helped to group the others.
        """
        time, cause, table = self.outcome.time, self.outcome.cause, pooled(self.outcome, test_sets)
        third, rows = equal_groups(table["risk"], 3).to_numpy(), []
        for number in np.unique(third):
            who = third == number
            counts = {"patients": who.sum(), "events": (cause[who] == 1).sum(), "competing": (cause[who] == 2).sum()}
            row = {"risk": ("low", "middle", "high")[number], **counts}
            for horizon in self.horizons:
                row[f"predicted_{horizon:.12g}"] = table.loc[who, f"incidence_{horizon:.12g}"].mean(skipna=False)
                row[f"observed_{horizon:.12g}"] = incidence_at(time[who], cause[who], horizon)
            rows.append(row)
        test = gray_test(time, cause, third)
        is_testable = len(test_sets) == 1 and len(set(self.outcome.group)) == len(time) and test.freedom > 0
        return pd.DataFrame(rows).assign(gray_p=test.p if is_testable else np.nan)
