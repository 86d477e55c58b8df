"""Concordance, AUC, the Brier score and calibration of a predicted cumulative incidence.

A `cause` is 0 for censoring, 1 for the event, and anything else for an event that competes with it. A patient with a
competing event is known never to have the event, and so is not treated as censored.
"""

import numpy as np

from psn.measures.bootstrap import ratio
from psn.measures.concordance import concordance, pair_counts
from psn.measures.curves import StepFunction, risk_table
from psn.measures.incidence import is_followed_to
from psn.scaling import reciprocal

_BRIER_POINTS = 50


def staying_uncensored(time: np.ndarray, cause: np.ndarray, counts: np.ndarray) -> StepFunction:
    """The Kaplan–Meier estimate G of the censoring times, with a column per resample (row of `counts`).

    At a tie, events come before censoring. Only then is a mean weighted by 1 / G Aalen and Johansen's estimate.
    """
    times, censored, at_risk = risk_table(time, (cause == 0) * counts, counts)
    at_risk = at_risk - risk_table(time, (cause > 0) * counts)[1]
    return StepFunction(times, np.c_[np.ones(len(counts)), np.cumprod(1 - censored * reciprocal(at_risk), axis=1)].T)


def censoring_weights(
    time: np.ndarray, cause: np.ndarray, horizon: float, uncensored: StepFunction | None = None
) -> np.ndarray:
    """For each resample (rows), the inverse of the chance that a patient's state at the horizon was seen, or 0."""
    uncensored = uncensored or staying_uncensored(time, cause, np.ones((1, len(time))))
    of_events = (cause > 0) * reciprocal(uncensored.before(time).T)
    return np.where(time > horizon, reciprocal(uncensored.at(horizon))[:, None], of_events)


def brier_times(time: np.ndarray) -> np.ndarray:
    """They end where G becomes too small to divide by."""
    return np.linspace(0, np.quantile(time, 0.9), _BRIER_POINTS)


class CompetingResamples:
    """Every measure returns one value per resample (row of `counts`), and NaN where it is undefined.

    With `folds`, only pairs within a fold count.
    """

    def __init__(self, time: np.ndarray, cause: np.ndarray, counts: np.ndarray | None = None) -> None:
        self.time, self.cause, self.brier_times = time, cause, brier_times(time)
        self.counts = np.ones((1, len(time))) if counts is None else np.asarray(counts, float)
        self.size = self.counts.sum(axis=1)
        self.uncensored = staying_uncensored(time, cause, self.counts)
        self.inverse = (cause > 0) * reciprocal(self.uncensored.before(time).T)
        self.event_weights = self.counts * self.inverse  # of either cause

    def concordance(self, risk: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        """Harrell's C, in which a patient with a competing event outlasts everyone (Wolbers et al., 2009)."""
        return concordance(np.where(self.cause > 1, np.inf, self.time), self.cause == 1, risk, self.counts, folds=folds)

    def uno(self, risk: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        """The same with censoring weights (Wolbers et al., 2014), over the events before the last Brier time."""
        is_case, is_competing = self.cause == 1, self.cause > 1
        cases = self.event_weights * (self.time < self.brier_times[-1])
        outlasting = pair_counts(self.time, is_case, risk, self.counts, cases * self.inverse, folds)
        # With time reversed, those with an earlier competing event outlast a case. A tied one was counted above.
        backwards = -2 * np.unique(self.time, return_inverse=True)[1] - is_competing
        forestalled = pair_counts(backwards, is_case, risk, self.event_weights * is_competing, cases, folds)
        return ratio(*(outlasting + forestalled))

    def auc(self, risk: np.ndarray, horizon: float, folds: np.ndarray | None = None) -> np.ndarray:
        """Those with the event by the horizon against all others (Blanche et al., 2013)."""
        is_case, weights = self._cases(horizon), self._weights(horizon)
        return concordance(1.0 - is_case, is_case, risk, weights * ~is_case, weights, folds)

    def incidence(self, horizon: float) -> np.ndarray:
        """Aalen and Johansen's estimate."""
        return self._weights(horizon) @ self._cases(horizon) / self.size

    def bias(self, predicted: np.ndarray, horizon: float) -> np.ndarray:
        """The mean predicted incidence less the observed one."""
        return self.counts @ predicted / self.size - self.incidence(horizon)

    def brier(self, predicted: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The mean squared error of the predicted incidences, at each of the `times` (columns of both)."""
        later = self.time[:, None] > times
        free = self.counts @ (later * predicted**2) * reciprocal(self.uncensored.at(times).T)
        ended = self.event_weights @ (~later * ((self.cause == 1)[:, None] - predicted) ** 2)
        return (free + ended) / self.size[:, None]

    def integrated_brier(self, predicted: np.ndarray) -> np.ndarray:
        """From incidences at `brier_times` (columns), averaged over them."""
        area = np.trapezoid(self.brier(predicted, self.brier_times), self.brier_times)
        return np.where(self.counts @ (self.cause == 1) > 0, area / self.brier_times[-1], np.nan)

    def _cases(self, horizon: float) -> np.ndarray:
        return (self.cause == 1) & (self.time <= horizon)

    def _weights(self, horizon: float) -> np.ndarray:
        weights = self.counts * censoring_weights(self.time, self.cause, horizon, self.uncensored)
        return weights if is_followed_to(self.time, self.cause, horizon) else weights * np.nan
