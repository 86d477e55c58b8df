"""The measures of held-out survival predictions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from psn.measures.bootstrap import in_chunks, resample_counts
from psn.measures.censoring import Resamples
from psn.measures.concordance import concordance
from psn.measures.forecasts import Forecast
from psn.measures.greenwood import survival_with_error
from psn.measures.logrank import logrank
from psn.measures.multiplicity import holm
from psn.tasks.base import HeldOut, Resampled, Scorer, folds_of, pooled
from psn.tasks.horizons import assessed_horizons, horizon_text
from psn.tasks.survival.hazard_ratios import hazard_ratios
from psn.tasks.survival.outcome import Survival


class SurvivalScorer(Scorer):
    """Errors of predicted times are in years, or in the data's unit if `year` is 1."""

    shares = ("c_index", "uno_c_index", "auc_")
    fewest_name = "events"
    ranking_measure = "c_index"

    def __init__(
        self,
        outcome: Survival,
        resamples: int,
        seed: int,
        horizons: list[float],
        year: float,
        rmse: str,
        unit: str | None = None,
    ) -> None:
        self.unit = unit
        self.outcome, self.horizons, self.year, self.rmse = outcome, horizons, year, rmse
        self.counts = resample_counts(len(outcome.time), resamples, seed, outcome.group)
        self.fewest, self.seed = int(outcome.event.sum()), seed
        self.subgroup = outcome.among(outcome.patients[outcome.subgroup == 1])
        self.subgroup_counts = resample_counts(len(self.subgroup.time), resamples, seed, self.subgroup.group)

    def _resampled(self, test_sets: Sequence[HeldOut]) -> Resampled:
        scores = in_chunks(partial(self._measures, test_sets), self.counts)
        for horizon, low in self._low_groups(test_sets).items():
            scores |= in_chunks(partial(self._low_survival_p, horizon, low, len(test_sets)), self.subgroup_counts)
        return scores

    def _ranked(self, scores: np.ndarray, folds: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return concordance(self.outcome.time, self.outcome.event, scores[:, 0], counts, folds=folds)

    def forecasts(self, test_sets: Sequence[HeldOut]) -> list[Forecast]:
        time, event = self.outcome.time, self.outcome.event
        end = min(held_out.vote.baseline_.times[-1] for held_out in test_sets)
        horizons = assessed_horizons(self.horizons, time, event, self.unit, end)
        return [
            Forecast(f"event by {horizon_text(at, self.unit)}", 1 - survival, event & (time <= at), at, time, ~event)
            for at, survival in zip(horizons, self._survival(test_sets, horizons).T, strict=True)
        ]

    def adjusted(
        self, test_sets: Sequence[HeldOut], covariates: pd.DataFrame, categorical: list[str]
    ) -> dict[str, pd.DataFrame]:
        risk, folds = pooled(self.outcome, test_sets)["risk"].to_numpy(), folds_of(self.outcome, test_sets)
        return {"hazard_ratios": hazard_ratios(self.outcome, risk, folds, covariates, categorical)}

    def _survival(self, test_sets: Sequence[HeldOut], times: Sequence[float] | np.ndarray) -> np.ndarray:
        curves = [
            HeldOut(pd.DataFrame(held_out.vote.survival(held_out.table, times), held_out.table.index))
            for held_out in test_sets
        ]
        return pooled(self.outcome, curves).to_numpy()

    def tables(self, test_sets: Sequence[HeldOut], *, is_vote: bool) -> dict[str, pd.DataFrame]:
        tables = {}
        if is_vote:
            curves = [held_out.vote.curves(held_out.table) for held_out in test_sets]
            tables["survival_curves"] = pd.concat(curves, ignore_index=True)
        return tables | {"low_survival": self._low_survival(test_sets)}

    def across_models(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Holm's adjustment over the models, at each horizon."""
        if (tests := tables.get("low_survival")) is None:
            return tables
        adjusted = tests.dropna(subset="p").groupby("horizon")["p"].transform(lambda p: holm(p.to_numpy()))
        return tables | {"low_survival": tests.assign(p_adjusted=adjusted)}

    def _low_survival_p(self, horizon: float, low: np.ndarray, folds: int, counts: np.ndarray) -> Resampled:
        test = logrank(self.subgroup.time, self.subgroup.event, low, counts)
        return {
            f"low_survival_log10_p_{horizon:.12g}": np.where(
                self._is_testable(horizon, low, folds), test.log10_p, np.nan
            )
        }

    def _is_testable(self, horizon: float, low: np.ndarray, folds: int) -> bool:
        """There is no test against an empty group, nor of a horizon that nobody was followed up to.

        Nor is there one under outer folds, where each patient's outcome has helped to group the others.
        """
        return bool(folds == 1 and low.any() and not low.all() and horizon <= self.outcome.time.max())

    def _measures(self, test_sets: Sequence[HeldOut], counts: np.ndarray) -> Resampled:
        sample, table = Resamples(self.outcome.time, self.outcome.event, counts), pooled(self.outcome, test_sets)
        risk, folds = table["risk"].to_numpy(), folds_of(self.outcome, test_sets)
        scores = {
            "c_index": concordance(sample.time, sample.event, risk, sample.counts, folds=folds),
            "uno_c_index": sample.uno(risk, folds),
            "integrated_brier": sample.integrated_brier(self._survival(test_sets, sample.brier_times)),
            **{f"auc_{horizon:.12g}": sample.auc(risk, horizon, folds) for horizon in self.horizons},
        }
        if test_sets[0].vote.own_time:  # a median that may not be reached has no error
            predicted = table["time"].to_numpy()
            if self.rmse == "ipcw":
                scores["rmse"] = sample.rmse(predicted) / self.year
            else:
                scores["rmse_published"] = sample.published_rmse(predicted) / self.year
            scores |= {
                "rmse_mean_weight": sample.mean_weight(),
                "squared_correlation": sample.squared_correlation(predicted),
                "mean_absolute_error": sample.mean_absolute_error(predicted) / self.year,
                "shortfall": sample.shortfall(predicted) / self.year,
            }
        return scores

    def _low_groups(self, test_sets: Sequence[HeldOut]) -> dict[float, np.ndarray]:
        predicted = pooled(self.subgroup, test_sets)["time"].to_numpy()
        return {horizon: predicted <= horizon for horizon in self.horizons if len(predicted)}

    def _low_survival(self, test_sets: Sequence[HeldOut]) -> pd.DataFrame:
        """Within the subgroup: those predicted to have the event by each horizon, against the others."""
        rows, time, event = [], self.subgroup.time, self.subgroup.event
        for horizon, low in self._low_groups(test_sets).items():
            row = {"horizon": horizon}
            for name, members in {"low": low, "other": ~low}.items():
                survival, error = survival_with_error(time[members], event[members], horizon)
                row |= {f"patients_{name}": members.sum(), f"survival_{name}": survival, f"error_{name}": error}
            test = logrank(time, event, low)
            found = {"chi_square": test.chi_square[0], "p": min(10 ** test.log10_p[0], 1.0)}
            rows.append(
                row | (found if self._is_testable(horizon, low, len(test_sets)) else dict.fromkeys(found, np.nan))
            )
        return pd.DataFrame(rows)
