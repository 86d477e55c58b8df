"""Bootstrap intervals. A resample is a row of counts, so that one pass scores all resamples."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from psn.nearest import row_blocks

_SHARED_TRAINING = 1.2  # docs/accuracy.md has the simulations behind it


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
    counts = np.ones((1 + resamples, n), np.uint8)
    for row in counts[1:]:
        row[:] = np.bincount(random.integers(n, size=n), minlength=n)
    return counts


def in_chunks(measure: Callable[[np.ndarray], dict[str, np.ndarray]], counts: np.ndarray) -> dict[str, np.ndarray]:
    """Measures for all resamples, a few at a time, since each takes a dozen arrays of their size."""
    found = [measure(counts[rows].astype(float)) for rows in row_blocks(len(counts), counts.shape[1], 16)]
    return {name: np.concatenate([chunk[name] for chunk in found]) for name in found[0]}


def widened(scores: np.ndarray, fewest: int, seed: int, *, is_share: bool, is_cross_validated: bool) -> np.ndarray:
    """Resampled scores that vary as much as the score does from cohort to cohort, which plain ones do not.

    - With few events, or few patients in a class, they are too close, as in Student's t (Hesterberg, 2015).
    - A share of 0 or 1 has no spread at all. So each resample also gets a random half of a hit and of a miss, as under
      Jeffreys's prior. All models get the same, which keeps differences paired.
    - Under cross-validation every test patient also trains the other folds' models, and no resample shows that.
    """
    fewest, draws = max(fewest, 3), scores[1:]
    if is_share:
        hits, misses = np.random.default_rng(seed).gamma(0.5, size=(2, len(draws)))
        draws = (fewest * draws + hits) / (fewest + hits + misses)
    stretch = special.stdtrit(fewest - 1, 0.975) / special.ndtri(0.975) * np.sqrt(fewest / (fewest - 1))
    stretch *= _SHARED_TRAINING if is_cross_validated else 1
    # Any other measure goes no farther than some resample did, which keeps it within its range.
    bounds = np.fmin.reduce(np.r_[scores[0], draws]), np.fmax.reduce(np.r_[scores[0], draws])
    return np.r_[scores[0], np.clip(scores[0] + stretch * (draws - scores[0]), *((0, 1) if is_share else bounds))]


def interval(scores: np.ndarray) -> Estimate:
    """The sample's score, and the central 95 % of the resamples in which it is defined, reaching at least to it."""
    defined = scores[1:][np.isfinite(scores[1:])]
    if np.isnan(scores[0]) or not len(defined):
        return Estimate(float(scores[0]), np.nan, np.nan)
    lower, upper = np.percentile(defined, [2.5, 97.5])
    return Estimate(float(scores[0]), float(min(lower, scores[0])), float(max(upper, scores[0])))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """A quotient that is undefined (NaN) where the denominator is 0."""
    return numerator / np.where(denominator != 0, denominator, np.nan)
