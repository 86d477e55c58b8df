"""Logistic regressions of what happened on the predicted log odds: the calibration slope and the smooth curve."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from psn.measures.forecasts import Forecast

_LEAST_PROBABILITY = 1e-6
_MOST_STRATA, _STRATUM, _HEAVIEST = 5, 40, 10
_KNOTS = {3: [0.1, 0.5, 0.9], 4: [0.05, 0.35, 0.65, 0.95]}  # quantiles


def log_odds(probability: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(probability, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


class StratifiedWeights:
    """Censoring weights within fifths of the predicted risk, since patients at high risk are often lost sooner.

    There are fewer strata if one would be small, or hardly followed up to the horizon.
    """

    def __init__(self, forecast: Forecast) -> None:
        n = len(forecast.probability)
        place = (pd.Series(forecast.probability).rank().to_numpy() - 0.5) / n
        for count in range(np.clip(n // _STRATUM, 1, _MOST_STRATA), 0, -1):
            stratum = (place * count).astype(int)
            self.strata = [(rows, forecast.among(rows)) for rows in stratum == np.unique(stratum)[:, None]]
            self.of_sample = self(np.ones((1, n)))[0]
            if np.isclose(self.of_sample.sum(), n) and self.of_sample.max() <= _HEAVIEST:
                break

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        weights = np.empty(counts.shape)
        for rows, forecast in self.strata:
            weights[:, rows] = forecast.weights(counts[:, rows])
        return weights


@dataclass(eq=False)
class LogisticFit:
    coefficients: np.ndarray
    influence: np.ndarray  # of a unit of each patient's (rows) weight on each coefficient

    def resampled(self, weights: np.ndarray) -> np.ndarray:
        """The coefficients under each row of weights, by one Newton step, which costs a single product."""
        return self.coefficients + weights @ self.influence


def fit_logistic(design: np.ndarray, happened: np.ndarray, weights: np.ndarray) -> LogisticFit | None:
    """None if the likelihood has no maximum, as when the columns separate the outcomes or do not vary."""

    def loss(coefficients: np.ndarray) -> float:
        return weights @ np.logaddexp(0, np.where(happened, -1, 1) * (design @ coefficients))

    coefficients = np.zeros(design.shape[1])
    for _ in range(30):
        fitted = special.expit(design @ coefficients)
        information = design.T @ (design * (weights * fitted * (1 - fitted))[:, None])
        if not information.any() or np.linalg.cond(information) > 1e12:
            return None
        influence = (design * (happened - fitted)[:, None]) @ np.linalg.inv(information)
        step = weights @ influence
        if np.abs(design @ step).max() < 1e-7:
            return LogisticFit(coefficients + step, influence)
        while loss(coefficients + step) > loss(coefficients) + 1e-9:
            step /= 2
        coefficients = coefficients + step
    return None


def spline_knots(values: np.ndarray, events: int) -> np.ndarray:
    """More with more events, and none, which gives a straight line, for a few events or distinct values."""
    knots = np.quantile(values, _KNOTS[4 if events >= 100 else 3])
    return knots if events >= 20 and len(np.unique(values)) >= 10 and np.diff(knots).all() else knots[:0]


def spline_basis(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """An intercept, the values, and the further columns of a restricted cubic spline, which is linear in its tails."""
    columns = [np.ones(len(values)), values]
    if len(knots):
        cubes = np.maximum(values - knots[:, None], 0) ** 3
        differences = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
        columns += list((differences[:-1] - differences[-1]) / np.ptp(knots))
    return np.column_stack(columns)
