"""One 10-fold ν-SVR fitness beside scikit-learn's NuSVR at the same tolerance.

The 104 deaths of seqc_panel; 10 to 50 of its genes and the three parameters are drawn from the search's grid.
"""

from timing import COHORTS, header, layer, report, timed  # isort: skip

import numpy as np
import pandas as pd
from sklearn.svm import NuSVR

from psn.folds import stratified_folds
from psn.models._nu_svr import TOLERANCE, CrossValidation, Parameters, unit_range

deaths = pd.read_csv(COHORTS / "seqc_panel/clinical.csv", index_col=0).query("os_event == 1 and os_days >= 30")
X, y = layer("mrna", "seqc_panel").loc[deaths.index].to_numpy(), deaths["os_days"].to_numpy() / 365
centre, factor = unit_range(X)
X, folds = (X - centre) * factor, stratified_folds(np.zeros(len(y)), 10, 0)
validation = CrossValidation(y, folds)


def peer(columns, parameters):
    predicted = np.empty(len(y))
    for fold in range(10):
        test = folds[0] == fold
        model = NuSVR(C=parameters.cost, gamma=parameters.gamma, nu=parameters.nu, tol=TOLERANCE)
        predicted[test] = model.fit(columns[~test], y[~test]).predict(columns[test])
    correlation = np.corrcoef(predicted, y)[0, 1]
    return correlation * abs(correlation)


random, draws = np.random.default_rng(0), []
for _ in range(500):
    cost, gamma, nu = random.integers(16, size=3)
    columns = np.ascontiguousarray(X[:, random.choice(X.shape[1], random.integers(10, 51), replace=False)])
    draws.append((columns, Parameters(2.0 ** (cost - 4), 2.0 ** (gamma - 13), (nu + 1) / 16)))
validation.fitness(*draws[0])
theirs, expected = timed(lambda: [peer(*draw) for draw in draws], 1)
ours, found = timed(lambda: [validation.fitness(*draw) for draw in draws])
gaps = np.abs(np.subtract(found, expected))
header()
note = f"fitness differs by {np.median(gaps):.0e} (median), {gaps.max():.0e} at most"
report(f"ν-SVR fitness, {len(y)} patients, mean of 500", "NuSVR", theirs / 500, ours / 500, 15, note)
