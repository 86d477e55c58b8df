"""How often the 95 % intervals of calibration and hazard ratios hold the truth, on simulated patients.

The probabilities are the true ones, so slope and ratio are 1 and the curve is the diagonal. The hazard ratio is that of
a risk which was cross-validated on noise, so it is 1 too.
"""

import numpy as np
import pandas as pd

from psn.analyses.calibration import calibration_tables
from psn.measures.bootstrap import resample_counts
from psn.measures.forecasts import Forecast
from psn.tasks.survival.hazard_ratios import hazard_ratios
from psn.tasks.survival.outcome import Survival

COHORTS = 300


def covered(n, lost_with_risk, seed):
    random = np.random.default_rng(seed)
    risk = random.normal(0, 0.8, n)
    lifetime, follow_up = random.exponential(3 * np.exp(-risk)), random.exponential(2 * np.exp(-lost_with_risk * risk))
    time, event = np.minimum(lifetime, follow_up), lifetime <= follow_up
    forecast = Forecast("event", -np.expm1(-np.exp(risk) / 3), event & (time <= 1), 1, time, ~event)
    tables = calibration_tables(forecast, resample_counts(n, 300, seed), np.zeros(n, int), seed)
    rows = tables["calibration"].set_index("measure").drop(["observed", "expected"]).dropna()
    found = {"events": forecast.happened.sum(), **((rows["lower"] <= 1) & (rows["upper"] >= 1))}
    if (curve := tables.get("calibration_curves")) is not None:
        found["curve"] = curve["predicted"].between(curve["lower"], curve["upper"]).mean()

    patients = pd.Index(np.arange(n).astype(str))
    outcome = Survival(patients, patients.to_numpy(str), time, event, np.ones(n))
    noise, folds, learnt = random.normal(size=(n, 50)), np.arange(n) % 5, np.empty(n)
    for held_out in folds == np.c_[:5]:
        learnt[held_out] = noise[held_out] @ noise[~held_out].T @ outcome.among(patients[~held_out]).residuals[:, 0]
    ratio = hazard_ratios(outcome, learnt, folds, pd.DataFrame(index=patients), []).iloc[0]
    return found | {"hazard_ratio": ratio["lower"] <= 1 <= ratio["upper"]}


if __name__ == "__main__":
    means = {
        design: pd.DataFrame([covered(*design, seed) for seed in range(COHORTS)]).astype(float).mean()
        for design in [(60, 0), (150, 0), (600, 0), (600, 1)]
    }
    print(pd.DataFrame(means).T.rename_axis(["patients", "lost with risk"]).round(3).to_string())
