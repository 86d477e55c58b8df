"""A locked model's probabilities, refitted to a new cohort. The result is another model, and is kept apart."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from psn.analyses import tables
from psn.analyses.calibration import forecasts_step
from psn.analyses.evaluation import Evaluation
from psn.analyses.tables import Tables
from psn.engine.steps import Step
from psn.folds import stratified_folds
from psn.measures.bootstrap import in_chunks, interval, widened
from psn.measures.calibration import StratifiedWeights, fit_logistic, log_odds, spline_basis
from psn.measures.forecasts import Forecast
from psn.tasks.base import Resampled, Scorer

FOLDS = 10


def recalibration(evaluation: Evaluation) -> Iterator[Step]:
    yield Step(_recalibration, evaluation.name, evaluation.scorer, forecasts_step(evaluation))


def _recalibration(task: str, scorer: Scorer, forecasts: list[Forecast]) -> Tables:
    found = (recalibrated(forecast, scorer) for forecast in forecasts)
    return tables.labelled(task, "recalibrated", tables.merged(*found))


def recalibrated(forecast: Forecast, scorer: Scorer) -> Tables:
    """An intercept and a slope on the log odds, fitted to everyone. Patients are scored by fits that left them out."""
    design, weights = spline_basis(log_odds(forecast.probability), np.zeros(0)), StratifiedWeights(forecast)
    (folds,) = stratified_folds(forecast.happened.astype(int), FOLDS, scorer.seed, groups=scorer.outcome.group)
    whole, probability = fit_logistic(design, forecast.happened, weights.of_sample), np.empty(len(folds))
    for fold in np.unique(folds):
        fitted = fit_logistic(design, forecast.happened, weights((folds != fold)[None].astype(float))[0])
        if not (fitted and whole):
            return {}
        probability[folds == fold] = special.expit(design[folds == fold] @ fitted.coefficients)
    assert whole
    errors = np.square(np.c_[forecast.probability, probability] - forecast.happened[:, None])

    def measures(counts: np.ndarray) -> Resampled:
        of_chunk = weights(counts)
        intercept, slope = whole.resampled(of_chunk).T
        locked, refitted = (of_chunk @ errors).T / of_chunk.sum(axis=1)
        briers = {"brier_locked": locked, "brier_cross_validated": refitted, "brier_change": refitted - locked}
        return {"intercept": intercept, "slope": slope} | briers

    about, rows = {"event": forecast.event, "horizon": forecast.horizon}, []
    for name, values in in_chunks(measures, scorer.counts).items():
        is_refitted = name in ("brier_cross_validated", "brier_change")
        values = widened(values, scorer.fewest, scorer.seed, is_share=False, is_cross_validated=is_refitted)
        rows.append(about | {"measure": name} | interval(values)._asdict())
    patients = {"sample_id": scorer.outcome.patients, "locked": forecast.probability, "cross_validated": probability}
    return {"recalibration": pd.DataFrame(rows), "recalibrated_predictions": pd.DataFrame(about | patients)}
