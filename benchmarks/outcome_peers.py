"""The peers of benchmarks/outcomes.py: scikit-learn's ridge and forest, and Fine and Gray's regression.

Each is tuned on its training patients alone, on inputs that are prepared to suit it.
"""

import numpy as np
import pandas as pd
from scipy import optimize
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import StratifiedKFold


def blocks_of(cohort, covariates, training):
    """The covariates and then each layer: clipped to the training patients' central 98 %, and standardised."""
    clinical = cohort.covariates[covariates]
    columns = [pd.DataFrame(index=cohort.patients)]
    for _, column in clinical.items():
        numbers = pd.to_numeric(column, errors="coerce")
        if numbers.count() < column.count():
            columns.append(pd.get_dummies(column, dtype=float))
        else:
            known = numbers[training]
            columns.append(np.log1p(numbers) if known.min() >= 0 and known.skew() > 1 else numbers)
    blocks = []
    for table in [pd.concat(columns, axis=1), *(layer.values for layer in cohort.layers.values())]:
        table = table.reindex(cohort.patients).astype(float)
        known = table.loc[training]
        is_binary = (known.nunique() <= 2).to_numpy()
        low, high = known.quantile(0.01).mask(is_binary, -np.inf), known.quantile(0.99).mask(is_binary, np.inf)
        values = np.clip(table.to_numpy(), low.to_numpy(), high.to_numpy())
        table = pd.DataFrame(values, table.index)
        known = table.loc[training]
        spread = known.std().where(known.std() > 1e-9)
        blocks.append(((table - known.mean()) / spread).fillna(0))
    return blocks


def _scalings(blocks):
    """All features alike, or all blocks alike."""
    yield pd.concat(blocks, axis=1)
    yield pd.concat([block / np.sqrt(max(block.shape[1], 1)) for block in blocks], axis=1)


def ridge(blocks, y, test):
    """The penalty and the scaling of blocks go by the leave-one-out error."""
    fits = [(RidgeCV(np.logspace(-2, 6, 33)).fit(X.loc[y.index].to_numpy(), y), X) for X in _scalings(blocks)]
    model, X = max(fits, key=lambda fit: fit[0].best_score_)
    return model.predict(X.loc[test].to_numpy())


def forest(blocks, y, test):
    """The columns per split and the size of leaves go by the out-of-bag error."""
    X = pd.concat(blocks, axis=1)
    training = X.loc[y.index].to_numpy()

    def grown(tried, leaf):
        options = {"max_features": tried, "min_samples_leaf": leaf, "oob_score": True, "random_state": 0}
        return RandomForestRegressor(200, **options).fit(training, y)

    fits = [grown("sqrt", 2), grown(0.25, 5)]
    return max(fits, key=lambda model: model.oob_score_).predict(X.loc[test].to_numpy())


def _censoring_before(time, cause):
    """Each patient's Kaplan–Meier chance of being uncensored just before its time."""
    times, at = np.unique(time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(at)[::-1])[::-1]
    return np.r_[1, np.cumprod(1 - np.bincount(at, cause == 0, len(times)) / at_risk)][at]


def subdistribution_loss(time, cause):
    """A patient with a competing event stays at risk, weighted by its chance of being uncensored since."""
    staying, cases = _censoring_before(time, cause), np.flatnonzero(cause == 1)
    later = time >= time[cases, None]
    weights = later + ~later * (cause == 2) * staying[cases, None] / staying

    def loss(predictor):
        hazard = np.exp(predictor - predictor.max())
        totals = weights @ hazard
        value = np.log(totals).sum() - (predictor[cases] - predictor.max()).sum()
        return value, hazard * ((1 / totals) @ weights) - (cause == 1)

    return loss


def fine_gray(X, loss, penalties):
    scale = 1 / np.sqrt(0.2 * np.square(X).sum(axis=0) + penalties + 1e-9)

    def objective(scaled):
        coefficients = scaled * scale
        value, gradient = loss(X @ coefficients)
        return value + penalties @ coefficients**2 / 2, (X.T @ gradient + penalties * coefficients) * scale

    return optimize.fmin_l_bfgs_b(objective, np.zeros(X.shape[1]), factr=1e5)[0] * scale


def tuned_fine_gray(blocks, outcome, test):
    """With a ridge on the layers and another on the covariates, both by the cross-validated partial likelihood.

    The grid runs from next to no penalty to the covariates alone.
    """
    time, cause, covariates = outcome.time, outcome.cause, blocks[0]
    everyone = subdistribution_loss(time, cause)
    folds = [rows for rows, _ in StratifiedKFold(5, shuffle=True, random_state=0).split(time, cause)]
    losses = [subdistribution_loss(time[rows], cause[rows]) for rows in folds]
    candidates = []
    for layers in _scalings(blocks[1:]):
        layers = layers / np.sqrt(np.square(layers.loc[outcome.patients]).to_numpy().sum() / len(time))
        axes = np.linalg.svd(layers.loc[outcome.patients], full_matrices=False)[2].T
        table = pd.concat([covariates, layers @ axes], axis=1)
        X = table.loc[outcome.patients].to_numpy()
        for own in (0.1, 10, 100):
            for penalty in [*np.logspace(-1.5, 2, 8), 1e6]:
                penalties, error = np.r_[np.full(covariates.shape[1], own), np.full(axes.shape[1], penalty)], 0
                for rows, loss in zip(folds, losses, strict=True):
                    predictor = X @ fine_gray(X[rows], loss, penalties)
                    error += everyone(predictor)[0] - loss(predictor[rows])[0]
                candidates.append((error, table, penalties))
    _, table, penalties = min(candidates, key=lambda candidate: candidate[0])
    return table.loc[test].to_numpy() @ fine_gray(table.loc[outcome.patients].to_numpy(), everyone, penalties)
