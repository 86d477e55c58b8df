"""Predicted probabilities of an event, beside what was seen. Calibration and net benefit need nothing else."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from psn.measures.bootstrap import ratio
from psn.measures.curves import risk_table
from psn.scaling import reciprocal


@dataclass(eq=False)
class Forecast:
    """One model's probabilities that one event happens, by a horizon if it has one.

    Attributes
    ----------
    event
        In words, such as ``died by 5 years``.
    happened
        Whether it was seen to happen by the horizon. A competing event is neither this nor censoring.
    time, is_censored
        When each patient's follow-up ended, and whether without any event. Both are None if nobody can be censored.
    """

    event: str
    probability: np.ndarray
    happened: np.ndarray
    horizon: float = np.nan
    time: np.ndarray | None = None
    is_censored: np.ndarray | None = None

    def among(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: array[rows] for name, array in vars(self).items() if np.ndim(array)})

    def weights(self, counts: np.ndarray) -> np.ndarray:
        """Each row of `counts`, with the weight of those censored before the horizon passed on to the others.

        These are inverse probabilities of censoring. At a tie events come first, so a weighted share of `happened` is
        exactly the Kaplan–Meier or Aalen–Johansen estimate.
        """
        if self.time is None or self.is_censored is None:
            return counts
        time, is_lost = np.minimum(self.time, self.horizon), self.is_censored & (self.time < self.horizon)
        times, lost, at_risk = risk_table(time, is_lost * counts, counts)
        staying = np.ones(lost.shape)
        np.cumprod(1 - lost[:, :-1] * reciprocal(lost[:, :-1] + at_risk[:, 1:]), axis=1, out=staying[:, 1:])
        return counts * ~is_lost * reciprocal(staying)[:, np.searchsorted(times, time)]

    def observed(self, counts: np.ndarray) -> np.ndarray:
        """The share with the event, for each row of `counts`. It is undefined if follow-up ends before the horizon."""
        weights, size = self.weights(counts), counts.sum(axis=1)
        return np.where(np.isclose(weights.sum(axis=1), size), ratio(weights @ self.happened, size), np.nan)


def net_benefit(forecast: Forecast, thresholds: np.ndarray) -> np.ndarray:
    """Of treating those whose probability reaches each threshold (Vickers and Elkin, 2006).

    ``true positives / n − false positives / n × threshold / (1 − threshold)``. Censoring is allowed for among the
    treated alone, so it may depend on the risk.
    """
    found = []
    for threshold in np.array_split(thresholds, 1 + len(forecast.probability) // 10_000):
        treated = (forecast.probability >= threshold[:, None]).astype(float)
        share, risk = treated.mean(axis=1), forecast.observed(treated)
        found.append(np.where(share > 0, share * (risk - (1 - risk) * threshold / (1 - threshold)), 0))
    return np.concatenate(found)
