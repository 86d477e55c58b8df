"""Whether predicted probabilities come true, and what acting on them would gain, for any kind that has forecasts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from psn.analyses import tables
from psn.analyses.evaluation import Evaluation
from psn.analyses.tables import Tables
from psn.engine.steps import Step
from psn.measures.bootstrap import Estimate, in_chunks, interval, ratio, widened
from psn.measures.calibration import StratifiedWeights, fit_logistic, log_odds, spline_basis, spline_knots
from psn.measures.forecasts import Forecast, net_benefit
from psn.tasks.base import HeldOut, Resampled, Scorer, folds_of, repeats_of

THRESHOLDS = np.arange(1, 100) / 100
_CURVE_POINTS = 30


def forecasts_of(scorer: Scorer, *test_sets: HeldOut) -> list[Forecast]:
    """Of the first repeat of the folds. A shifted batch has its ranking alone, and so none."""
    return [] if any(held_out.is_shifted for held_out in test_sets) else scorer.forecasts(repeats_of(test_sets)[0])


def forecasts_step(evaluation: Evaluation, model: str = "vote") -> Step:
    return Step(forecasts_of, evaluation.scorer, *evaluation.held_out[model])


def calibration(evaluation: Evaluation) -> Iterator[Step]:
    yield Step(
        _calibration, evaluation.name, evaluation.scorer, forecasts_step(evaluation), *evaluation.held_out["vote"]
    )


def _calibration(task: str, scorer: Scorer, forecasts: list[Forecast], *test_sets: HeldOut) -> Tables:
    folds = folds_of(scorer.outcome, repeats_of(test_sets)[0])
    found = (calibration_tables(forecast, scorer.counts, folds, scorer.seed) for forecast in forecasts)
    return tables.labelled(task, "vote", tables.merged(*found))


def calibration_tables(forecast: Forecast, counts: np.ndarray, folds: np.ndarray, seed: int) -> Tables:
    """The observed and expected shares, their ratio, the slope and the smooth curve, each with its interval."""
    odds, weights = log_odds(forecast.probability), StratifiedWeights(forecast)
    events = int(forecast.happened.sum())
    fewest = min(events, int(np.count_nonzero(weights.of_sample)) - events)
    # Predictions that differ only between folds say how the folds were drawn, and nothing of patients.
    varies = pd.Series(odds).groupby(folds).std().max() > 1e-9
    line = fit_logistic(spline_basis(odds, odds[:0]), forecast.happened, weights.of_sample) if varies else None
    knots = spline_knots(odds, fewest)
    spline = fit_logistic(spline_basis(odds, knots), forecast.happened, weights.of_sample) if line else None
    curve, knots = (spline, knots) if spline else (line, knots[:0])
    low, high = np.quantile(forecast.probability, [0.02, 0.98])
    grid = np.linspace(low, high, _CURVE_POINTS)

    def measures(chunk: np.ndarray) -> Resampled:
        found = {"observed": forecast.observed(chunk), "expected": chunk @ forecast.probability / chunk.sum(axis=1)}
        of_chunk = weights(chunk)
        found["stratified"] = ratio(of_chunk @ forecast.happened, of_chunk.sum(axis=1))
        if not (line and curve):
            return found | {"slope": np.full(len(chunk), np.nan)}
        points = curve.resampled(of_chunk) @ spline_basis(log_odds(grid), knots).T
        return found | {"slope": line.resampled(of_chunk)[:, 1], "curve": points}

    def spread(values: np.ndarray, patients: int, is_share: bool = False) -> np.ndarray:
        return widened(values, patients, seed, is_share=is_share, is_cross_validated=bool(folds.any()))

    found = in_chunks(measures, counts)
    observed = spread(found["observed"], len(odds), is_share=True)
    estimates = {
        "observed": interval(observed),
        "expected": interval(found["expected"]),
        "observed_over_expected": interval(ratio(observed, found["expected"])),
        "slope": interval(spread(found["slope"], fewest)),
    }
    if forecast.is_censored is not None:  # the usual estimate is biased if follow-up differs by risk
        stratified = spread(found["stratified"], len(odds), is_share=True)
        estimates["observed_over_expected_stratified"] = interval(ratio(stratified, found["expected"]))
    about = {"event": forecast.event, "horizon": forecast.horizon}
    summary = pd.DataFrame([about | {"measure": name} | values._asdict() for name, values in estimates.items()])
    if not curve:
        return {"calibration": summary}
    bands = special.expit([interval(spread(point, fewest)) for point in found["curve"].T])
    columns = dict(zip(["observed", *Estimate._fields[1:]], bands.T, strict=True))
    return {"calibration": summary, "calibration_curves": pd.DataFrame(about | {"predicted": grid} | columns)}


def decision_curves(evaluation: Evaluation) -> Iterator[Step]:
    """Without covariates the clinical model is chance, which treating all or none already shows."""
    models = ["vote", "clinical"] if evaluation.covariates and "clinical" in evaluation.baselines else ["vote"]
    yield Step(_decision_curves, evaluation.name, models, *(forecasts_step(evaluation, model) for model in models))


def _decision_curves(task: str, models: list[str], *forecasts: list[Forecast]) -> Tables:
    if not forecasts[0]:
        return {}
    strategies = dict(zip(models, forecasts, strict=True))
    for name, probability in (("treat_all", 1.0), ("treat_none", 0.0)):
        strategies[name] = [replace(of, probability=np.full(len(of.happened), probability)) for of in forecasts[0]]
    curves = (
        pd.DataFrame(
            {"task": task, "model": model, "event": forecast.event, "horizon": forecast.horizon}
            | {"threshold": THRESHOLDS, "net_benefit": net_benefit(forecast, THRESHOLDS)}
        )
        for model, of_model in strategies.items()
        for forecast in of_model
    )
    return {"decision_curves": tables.stacked(*curves)}
