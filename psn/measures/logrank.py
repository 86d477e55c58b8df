"""The two-group logrank test, for many resamples at once."""

from typing import NamedTuple

import numpy as np
from scipy import special

from psn.measures.curves import risk_table
from psn.scaling import reciprocal


class Logrank(NamedTuple):
    """Observed and expected events refer to the marked group."""

    observed: np.ndarray
    expected: np.ndarray
    variance: np.ndarray
    chi_square: np.ndarray

    @property
    def log10_p(self) -> np.ndarray:
        return (np.log(2) + special.log_ndtr(-np.sqrt(self.chi_square))) / np.log(10)


def logrank(time: np.ndarray, event: np.ndarray, group: np.ndarray, counts: np.ndarray | None = None) -> Logrank:
    """One test per row of `counts`. An empty group gives the statistic 0 and p = 1."""
    counts = np.ones((1, len(time))) if counts is None else np.asarray(counts, float)
    _, events, at_risk = risk_table(time, event * counts, counts)
    _, marked_events, marked = risk_table(time, event * group * counts, group * counts)
    share = marked * reciprocal(at_risk)
    observed, expected = marked_events.sum(axis=1), (events * share).sum(axis=1)
    variance = (events * share * (1 - share) * (at_risk - events) * reciprocal(at_risk - 1)).sum(axis=1)
    return Logrank(observed, expected, variance, (observed - expected) ** 2 * reciprocal(variance.round(12)))
