"""WGCNA's scale-free fit index, and the power that it picks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_BINS = 10


class ScaleFreeFit(NamedTuple):
    power: float
    fit: float  # adjusted R² of the truncated power law
    slope: float  # of log frequency on log degree


def scale_free_fit(degrees: np.ndarray) -> tuple[float, float]:
    """The index and the slope; −inf and 0 when all degrees are equal."""
    if np.ptp(degrees) <= 1e-12 * degrees.max():
        return -np.inf, 0.0
    edges = np.linspace(degrees.min(), degrees.max(), _BINS + 1)
    bins = np.searchsorted(edges[1:-1], degrees)
    counts, sums = np.bincount(bins, minlength=_BINS), np.bincount(bins, degrees, _BINS)
    typical = np.where(sums > 0, sums / np.maximum(counts, 1), (edges[1:] + edges[:-1]) / 2)
    frequency = np.log10(counts / len(degrees) + 1e-9)
    design = np.c_[np.ones(_BINS), np.log10(typical), typical / typical.max()]
    residual = frequency - design @ np.linalg.lstsq(design, frequency)[0]
    unexplained = residual.var() / frequency.var() if np.ptp(counts) else np.inf
    return 1 - unexplained * (_BINS - 1) / (_BINS - 3), np.linalg.lstsq(design[:, :2], frequency)[0][1]


def choose_power(fits: Sequence[ScaleFreeFit], threshold: float, negative_slope: bool) -> tuple[ScaleFreeFit, bool]:
    """The smallest power that passes, or else the best fit; and whether it passes."""
    eligible = [fit for fit in sorted(fits) if fit.slope < 0 or not negative_slope]
    if passing := [fit for fit in eligible if fit.fit >= threshold]:
        return passing[0], True
    return max(eligible or fits, key=lambda fit: fit.fit), False
