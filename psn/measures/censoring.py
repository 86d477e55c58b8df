"""Measures that weight patients by the inverse probability of remaining uncensored (IPCW)."""

import numpy as np

from psn.measures.bootstrap import ratio
from psn.measures.concordance import concordance
from psn.measures.curves import StepFunction, risk_table
from psn.scaling import reciprocal

_BRIER_POINTS = 50


class Resamples:
    """Observed times, and per resample (row of `counts`) the Kaplan–Meier estimate G of staying uncensored.

    Every measure returns one value per resample, and NaN where it is undefined.
    """

    def __init__(self, time: np.ndarray, event: np.ndarray, counts: np.ndarray | None = None) -> None:
        self.time, self.event = time, event
        self.counts = np.ones((1, len(time))) if counts is None else np.asarray(counts, float)
        self.size = self.counts.sum(axis=1)
        times, censored, at_risk = risk_table(time, ~event * self.counts, self.counts)
        staying = np.cumprod(1 - censored * reciprocal(at_risk), axis=1)
        self.uncensored = StepFunction(times, np.c_[np.ones(len(staying)), staying].T)
        self.inverse = event * reciprocal(self.uncensored.before(time).T)
        self.event_weights = self.counts * self.inverse
        # Where Uno's C and the Brier integral end: later, G is too small to divide by.
        self.limit = float(np.quantile(time, 0.9))
        self.brier_times = np.linspace(0, self.limit, _BRIER_POINTS)

    def mean_weight(self) -> np.ndarray:
        """The share of patients for whom the RMSE speaks; the rest outlive the follow-up."""
        return self.event_weights.sum(axis=1) / self.size

    def rmse(self, predicted: np.ndarray) -> np.ndarray:
        """Equation 4 of Grimes et al. (2018)."""
        total = self.event_weights @ (self.time - predicted) ** 2
        return np.where(self.mean_weight() > 0, np.sqrt(total / self.size), np.nan)

    def published_rmse(self, predicted: np.ndarray) -> np.ndarray:
        """What that paper's code computes: G from the signed residuals, and their distinct values for n."""
        residual = predicted - self.time
        distinct = np.count_nonzero(risk_table(residual, self.counts, self.counts)[1], axis=1)
        weights = Resamples(residual, self.event, self.counts).event_weights
        return np.where(self.mean_weight() > 0, np.sqrt(weights @ residual**2 / distinct), np.nan)

    def uno(self, risk: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        """Uno's C, over the events before `limit`."""
        weights = self.event_weights * self.inverse * (self.time < self.limit)
        return concordance(self.time, self.event, risk, self.counts, weights, folds)

    def auc(self, risk: np.ndarray, horizon: float, folds: np.ndarray | None = None) -> np.ndarray:
        """Cumulative/dynamic AUC: events up to the horizon against the patients who outlive it."""
        later = self.time > horizon
        return concordance(
            later.astype(float), ~later & self.event, risk, self.counts * later, self.event_weights, folds
        )

    def integrated_brier(self, survival: np.ndarray) -> np.ndarray:
        """Graf's score, from survival probabilities at `brier_times` (columns), averaged over them."""
        later = self.time[:, None] > self.brier_times
        alive = self.counts @ (later * (1 - survival) ** 2) * reciprocal(self.uncensored.at(self.brier_times).T)
        scores = (self.event_weights @ (~later * survival**2) + alive) / self.size[:, None]
        return np.where(
            self.mean_weight() > 0, np.trapezoid(scores, self.brier_times) / np.ptp(self.brier_times), np.nan
        )

    def mean_absolute_error(self, predicted: np.ndarray) -> np.ndarray:
        """Among the patients with an event."""
        return self._mean(np.abs(self.time - predicted), self.event)

    def shortfall(self, predicted: np.ndarray) -> np.ndarray:
        """Among the censored: by how much the prediction falls short of the time they were seen to live."""
        return self._mean(np.maximum(self.time - predicted, 0), ~self.event)

    def squared_correlation(self, predicted: np.ndarray) -> np.ndarray:
        """Among the patients with an event. It keeps the correlation's sign: backwards is negative."""
        x, y = self.time - self.time.mean(), predicted - np.median(predicted)
        mean_x, mean_y, xx, xy, yy = (self._mean(values, self.event) for values in (x, y, x * x, x * y, y * y))
        covariance, variances = xy - mean_x * mean_y, (xx - mean_x**2) * (yy - mean_y**2)
        return ratio(covariance * np.abs(covariance), np.where(variances > 1e-12 * xx * yy, variances, 0))

    def _mean(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        return ratio(self.counts @ (values * among), self.counts @ among)
