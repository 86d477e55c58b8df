"""The AFT learners, the Cox screen and the bootstrapped C-index, beside R, ikpls and scikit-survival.

psn's AFT model is timed whole. Its 26 responses and their folds are recorded, and the peer is timed on
exactly those tuned fits, so the peer's time leaves out the imputation. Set $RSCRIPT if Rscript is not on PATH.
Name parts to run only those: lasso, elastic_net, pls, cox, concordance.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import COHORTS, header, layer, report, timed  # isort: skip

import numpy as np
import pandas as pd

from psn.measures.bootstrap import resample_counts
from psn.measures.concordance import concordance
from psn.models import AcceleratedFailureTime
from psn.models._elastic_net import ElasticNet
from psn.outcomes import survival_target
from psn.prepare.cox_screen import univariate_cox
from psn.scaling import z_scores

clinical = pd.read_csv(COHORTS / "seqc_os/clinical.csv", index_col=0).query("training == 'Training'")
time, event = clinical["os_days"].to_numpy(float), (clinical["death_from_disease"] == "Y").to_numpy()
genes = layer().loc[clinical.index].to_numpy()
covariates = np.c_[clinical["age_at_diagnosis"] > 540, clinical["sex"] == "M", clinical["mycn_status"] == "Amplified"]
y = survival_target(time, event)


def in_r(arguments, **arrays):
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.ascontiguousarray(array, float).tofile(Path(folder, name))
            Path(folder, f"{name}.shape").write_text("{} {}".format(*array.shape))
        command = [
            os.environ.get("RSCRIPT", "Rscript"),
            Path(__file__).with_name("peers.R"),
            folder,
            *map(str, arguments),
        ]
        numbers = np.array(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split(), float)
    return numbers[0], numbers[1:]


def recorded(X, **options):
    """Responses and folds (NaN for patients left out), choices and weights of each tuned fit."""
    fits = []

    class Recording(AcceleratedFailureTime):
        def _learner(self, scores, groups):
            learner = super()._learner(scores, groups)
            fit = learner.fit

            def record(response):
                weights, full = fit(response), np.full((2, len(X)), np.nan)
                full[:, groups] = response, 1 + learner.trains.argmin(axis=0)
                fits.append((*full, learner.chosen, weights))
                return weights

            learner.fit = record
            return learner

    Recording(**options).fit(X, y)
    responses, folds, chosen, weights = zip(*fits, strict=True)
    return np.array(responses), np.array(folds), pd.DataFrame(chosen), np.array(weights)


def penalised(learner):
    X, options = z_scores(np.c_[covariates, genes]), {"learner": learner, "unpenalized": [0, 1, 2]}
    responses, folds, chosen, weights = recorded(X, **options)
    theirs, found = in_r([1] if learner == "lasso" else np.arange(1, 10) / 10, X=X, responses=responses, folds=folds)
    found = found.reshape(len(responses), -1)
    same = np.isclose(found[:, 0], chosen["alpha"]) & np.isclose(found[:, 1], chosen["penalty"], rtol=1e-4)
    # Where the choices differ, a solver run to 1e-12 says whose has the lower cross-validated error.
    excess = [0.0]
    for at in np.flatnonzero(~same):
        rows = ~np.isnan(responses[at])
        referee = ElasticNet(X[rows], [0, 1, 2], folds[at][None, rows], [], None, 1e-12)
        errors = [
            list(referee.walk(responses[at, rows], alpha, penalty * np.logspace(1, 0, 12)))[-1][0]
            for alpha, penalty in (chosen.loc[at, ["alpha", "penalty"]], found[at, :2])
        ]
        excess.append(errors[0] / errors[1] - 1)
    distance = np.sqrt((((found[:, 2:] - weights) @ np.c_[np.ones(len(X)), X].T) ** 2).mean(axis=1))
    note = (
        f"same penalty in {same.sum()} of 26, where log times agree to {distance[same].max():.3f}; "
        f"elsewhere our exact CV error is {min(excess):+.2%} to {max(excess):+.2%} from theirs"
    )
    report(
        f"{learner} AFT", "cv.glmnet", theirs, timed(lambda: AcceleratedFailureTime(**options).fit(X, y))[0], 6, note
    )
    report(
        f"{learner} AFT, whole path",
        "cv.glmnet",
        theirs,
        timed(lambda: AcceleratedFailureTime(**options, patience=None).fit(X, y))[0],
    )


def pls():
    from ikpls.numpy import PLS

    X = z_scores(genes)
    responses, folds, chosen, weights = recorded(X, learner="pls")

    def tuned(response, fold):
        def fitted(rows):
            model = PLS(algorithm=1, scale_X=False, scale_Y=False)
            model.fit(X[rows], response[rows], 10)
            return model

        known = ~np.isnan(response)
        errors = sum(
            ((fitted(known & (fold != k)).predict(X[fold == k])[..., 0] - response[fold == k]) ** 2).mean(axis=1)
            for k in range(1, 11)
        )
        return errors.argmin() + 1, fitted(known).B[errors.argmin(), :, 0]

    theirs, found = timed(lambda: [tuned(*fit) for fit in zip(responses, folds, strict=True)], 3)
    counts, betas = map(np.array, zip(*found, strict=True))
    same, gap = (counts == chosen["components"]).sum(), np.abs(betas - weights[:, 1:]).max()
    note = f"same components in {same} of 26; coefficients within {gap:.0e}"
    report("PLS AFT", "ikpls", theirs, timed(lambda: AcceleratedFailureTime("pls").fit(X, y))[0], 4, note)


def cox():
    random = np.random.default_rng(0)
    X = np.hstack([genes + random.normal(0, 0.1 * copy, genes.shape) for copy in range(25)])  # simulated from the genes
    theirs, expected = in_r(["cox"], X=X, y=np.c_[time, event])
    ours, (_, z) = timed(lambda: univariate_cox(X, time, event))
    report("Cox screen, 249 × 50,000", "coxph", theirs, ours, 50, f"z within {np.abs(z - expected).max():.0e}")


def bootstrap():
    from sksurv.metrics import concordance_index_censored

    risk = genes[:, 1]
    rows = [np.repeat(np.arange(len(time)), count.astype(int)) for count in resample_counts(len(time), 1000, 0)]
    theirs, expected = timed(lambda: [concordance_index_censored(event[r], time[r], risk[r])[0] for r in rows], 3)
    ours, found = timed(lambda: concordance(time, event, risk, resample_counts(len(time), 1000, 0)))
    report(
        "C-index, 1,000 bootstraps", "scikit-survival", theirs, ours, 20, f"within {np.abs(found - expected).max():.0e}"
    )


PARTS = {
    "lasso": lambda: penalised("lasso"),
    "elastic_net": lambda: penalised("elastic_net"),
    "pls": pls,
    "cox": cox,
    "concordance": bootstrap,
}
header()
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
