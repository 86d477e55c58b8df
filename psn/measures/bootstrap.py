"""Bootstrap intervals. A resample is a row of counts, so that one pass scores all resamples."""

from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    value: float
    lower: float
    upper: float


def resample_counts(n: int, resamples: int, seed: int, groups: np.ndarray | None = None) -> np.ndarray:
    """How often each patient is drawn. Row 0 is the sample itself. A group is drawn whole."""
    if groups is not None:
        distinct, group = np.unique(groups, return_inverse=True)
        return resample_counts(len(distinct), resamples, seed)[:, group]
    random = np.random.default_rng(seed)
    return np.array([np.ones(n), *(np.bincount(random.integers(n, size=n), minlength=n) for _ in range(resamples))])


def interval(scores: np.ndarray) -> Estimate:
    """The sample's score, and the central 95 % of the resamples in which the score is defined."""
    defined = scores[1:][np.isfinite(scores[1:])]
    if np.isnan(scores[0]) or not len(defined):
        return Estimate(float(scores[0]), np.nan, np.nan)
    return Estimate(float(scores[0]), *map(float, np.percentile(defined, [2.5, 97.5])))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """A quotient that is undefined (NaN) where the denominator is 0."""
    return numerator / np.where(denominator != 0, denominator, np.nan)
