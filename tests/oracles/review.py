"""Writes review.json: simulated patients, and what dcurves, lifelines and statsmodels make of them.

The tests do not need those packages. To write it anew, install them and run this file.
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from dcurves import dca
from lifelines import CoxPHFitter

HORIZON, THRESHOLDS = 12, np.arange(5, 100, 5) / 100

random, n = np.random.default_rng(0), 150
risk, age = random.normal(size=(2, n))
lifetime, follow_up = random.exponential(20 * np.exp(-risk - age / 2)), random.uniform(3, 40, n)
patients = pd.DataFrame({"risk": risk, "age": age, "time": np.minimum(lifetime, follow_up)}).round(4)
patients["months"] = np.ceil(patients["time"])  # with ties, also at the horizon
patients["event"] = (lifetime <= follow_up).astype(int)
patients["label"] = (lifetime <= HORIZON).astype(int)
patients["probability"] = (1 - np.exp(-HORIZON / 20 * np.exp(1.3 * risk))).clip(max=0.999).round(5)
patients["fold"], patients["person"] = np.arange(n) % 3, np.arange(n) // 2
assert patients["time"].is_unique  # lifelines has Efron's rule for ties, and psn Breslow's


def curves(**outcome):
    table = dca(patients, modelnames=["probability"], thresholds=THRESHOLDS, **outcome)
    return {model: rows["net_benefit"].astype(float).tolist() for model, rows in table.groupby("model")}


def cox(*columns, **options):
    fitted = CoxPHFitter().fit(patients[["risk", "age", "time", "event", *columns]], "time", "event", **options)
    return [fitted.params_.tolist(), fitted.standard_errors_.tolist()]


odds = np.log(patients["probability"] / (1 - patients["probability"]))
logistic = sm.Logit(patients["label"], sm.add_constant(odds)).fit(disp=0, cov_type="HC0")
found = {
    "versions": {name: version(name) for name in ("dcurves", "lifelines", "statsmodels")},
    "patients": patients.to_dict("list"),
    "horizon": HORIZON,
    "thresholds": THRESHOLDS.tolist(),
    "binary": curves(outcome="label"),
    "survival": curves(outcome="event", time_to_outcome_col="months", time=HORIZON),
    "slope": [logistic.params.iloc[1], logistic.bse.iloc[1]],
    "stratified_cox": cox("fold", strata="fold"),
    "clustered_cox": cox("person", cluster_col="person"),
}
Path(__file__).with_suffix(".json").write_text(json.dumps(found) + "\n")
