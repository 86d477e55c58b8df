"""Held-out predictions become scores. Only here and in a signature's tables do test outcomes come in."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from psn.measures.bootstrap import in_chunks, interval, resample_counts
from psn.measures.censoring import Resamples
from psn.measures.classification import label_scores
from psn.measures.concordance import concordance
from psn.measures.greenwood import kaplan_meier_table
from psn.measures.logrank import logrank
from psn.measures.multiplicity import holm
from psn.outcomes import Labels, Outcome, Survival
from psn.study.fitting import rows_of
from psn.study.parts import Prediction

METRIC_COLUMNS = ["task", "model", "measure", "value", "lower", "upper"]
Scores = dict[str, np.ndarray]  # per measure: the sample's value, then the resamples'


@dataclass
class HeldOut:
    """One model's predictions for one test set, and the vote that made them."""

    table: pd.DataFrame
    vote: Any = None


def held_out(prediction: Prediction, patients: pd.Index, vote: Any) -> HeldOut:
    return HeldOut(rows_of(prediction.columns, patients), vote)


def _pooled(outcome: Outcome, folds: tuple[HeldOut, ...]) -> pd.DataFrame:
    return pd.concat([fold.table for fold in folds]).loc[outcome.patients]


class LabelJudge:
    """The test patients' labels and their resamples, which all models share, so that differences are paired."""

    def __init__(self, outcome: Labels, resamples: int, seed: int) -> None:
        self.outcome, self.counts = outcome, resample_counts(len(outcome.patients), resamples, seed, outcome.group)

    def score(self, folds: tuple[HeldOut, ...]) -> Scores:
        table, truth = _pooled(self.outcome, folds), self.outcome.label
        classes = [column.removeprefix("prob_") for column in table if column.startswith("prob_")]
        codes = pd.Index([*classes, *sorted(set(truth) - set(classes))])
        probabilities = table[[f"prob_{name}" for name in classes]].fillna(0).to_numpy()
        measure = partial(label_scores, codes.get_indexer(truth), codes.get_indexer(table["label"]), probabilities)
        return in_chunks(measure, self.counts)


class SurvivalJudge:
    """The same for censored times. Errors are in years, or in the data's unit if `year` is 1."""

    def __init__(
        self, outcome: Survival, resamples: int, seed: int, horizons: list[float], year: float, rmse: str
    ) -> None:
        self.outcome, self.horizons, self.year, self.rmse = outcome, horizons, year, rmse
        self.counts = resample_counts(len(outcome.time), resamples, seed, outcome.group)
        self.subgroup = outcome.among(outcome.patients[outcome.subgroup == 1])
        self.subgroup_counts = resample_counts(len(self.subgroup.time), resamples, seed, self.subgroup.group)

    def score(self, folds: tuple[HeldOut, ...]) -> Scores:
        scores = in_chunks(partial(self._measures, folds), self.counts)
        for horizon, low in self._low_groups(folds).items():
            scores |= in_chunks(partial(self._low_survival_p, horizon, low), self.subgroup_counts)
        return scores

    def _low_survival_p(self, horizon: float, low: np.ndarray, counts: np.ndarray) -> Scores:
        test = logrank(self.subgroup.time, self.subgroup.event, low, counts)
        return {f"low_survival_log10_p_{horizon:.12g}": test.log10_p}

    def _measures(self, folds: tuple[HeldOut, ...], counts: np.ndarray) -> Scores:
        sample, table = Resamples(self.outcome.time, self.outcome.event, counts), _pooled(self.outcome, folds)
        risk = table["risk"].to_numpy()
        curves = [
            HeldOut(
                pd.DataFrame(fold.vote.survival(fold.table["risk"].to_numpy(), sample.brier_times), fold.table.index)
            )
            for fold in folds
        ]
        scores = {
            "c_index": concordance(sample.time, sample.event, risk, sample.counts),
            "uno_c_index": sample.uno(risk),
            "integrated_brier": sample.integrated_brier(_pooled(self.outcome, tuple(curves)).to_numpy()),
            **{f"auc_{horizon:.12g}": sample.auc(risk, horizon) for horizon in self.horizons},
        }
        if folds[0].vote.own_time:  # a median that may not be reached has no error
            predicted = table["time"].to_numpy()
            scores |= {
                "rmse" if self.rmse == "ipcw" else "rmse_published": (
                    sample.rmse if self.rmse == "ipcw" else sample.published_rmse
                )(predicted)
                / self.year,
                "rmse_mean_weight": sample.mean_weight(),
                "squared_correlation": sample.squared_correlation(predicted),
                "mean_absolute_error": sample.mean_absolute_error(predicted) / self.year,
                "shortfall": sample.shortfall(predicted) / self.year,
            }
        return scores

    def _low_groups(self, folds: tuple[HeldOut, ...]) -> dict[float, np.ndarray]:
        predicted = _pooled(self.subgroup, folds)["time"].to_numpy()
        return {horizon: predicted <= horizon for horizon in self.horizons if len(predicted)}

    def low_survival(self, folds: tuple[HeldOut, ...]) -> pd.DataFrame:
        """Within the subgroup: those predicted to have the event by each horizon, against the others."""
        rows, time, event = [], self.subgroup.time, self.subgroup.event
        for horizon, low in self._low_groups(folds).items():
            row = {"horizon": horizon}
            for name, members in {"low": low, "other": ~low}.items():
                survival, error = _survival_at(time[members], event[members], horizon)
                row |= {f"patients_{name}": members.sum(), f"survival_{name}": survival, f"error_{name}": error}
            test = logrank(time, event, low)
            rows.append(row | {"chi_square": test.chi_square[0], "p": min(10 ** test.log10_p[0], 1.0)})
        return pd.DataFrame(rows)


def _survival_at(time: np.ndarray, event: np.ndarray, horizon: float) -> tuple[float, float]:
    """Undefined for an empty group, and for one whose follow-up ends sooner with survivors left."""
    if not len(time):
        return np.nan, np.nan
    curve = kaplan_meier_table(time, event)
    survival, error = (
        curve.loc[curve["time"] <= horizon, ["survival", "error"]].to_numpy()[-1]
        if time.min() <= horizon
        else (1.0, 0.0)
    )
    return (survival, error) if horizon <= time.max() or not survival else (np.nan, np.nan)


def score(judge: LabelJudge | SurvivalJudge, *folds: HeldOut) -> Scores:
    return judge.score(folds)


def low_survival(judge: SurvivalJudge, *folds: HeldOut) -> pd.DataFrame:
    return judge.low_survival(folds)


def survival_curves(*folds: HeldOut) -> pd.DataFrame:
    return pd.concat([fold.vote.curves(fold.table["risk"]) for fold in folds], ignore_index=True)


def adjusted(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Holm's adjustment over the models of one task, at each horizon."""
    return {
        name: table.assign(p_adjusted=table.groupby("horizon")["p"].transform(lambda p: holm(p.to_numpy())))
        for name, table in tables.items()
    }


def metric_rows(task: str, model: str, scores: Scores) -> list[list[Any]]:
    return [[task, model, measure, *interval(values)] for measure, values in scores.items()]


def plain_row(task: str, model: str, measure: str, value: float) -> list[list[Any]]:
    return [[task, model, measure, value, np.nan, np.nan]]


def metrics_table(*rows: list[list[Any]]) -> pd.DataFrame:
    return pd.DataFrame([row for some in rows for row in some], columns=METRIC_COLUMNS)


def comparison(measure: str, baseline: str, ours: Scores, theirs: Scores) -> pd.DataFrame:
    """The vote minus a baseline, on the same resamples."""
    difference, lower, upper = interval(ours[measure] - theirs[measure])
    return pd.DataFrame(
        [{"baseline": baseline, "measure": measure, "difference": difference, "lower": lower, "upper": upper}]
    )
