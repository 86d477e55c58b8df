"""Whether one patient's values are on the training patients' scale: logged alike, and in the same unit.

An unusual patient is far out in some features. One on another scale is off in nearly all, so medians tell them apart.
"""

from typing import Self

import numpy as np

from psn.scaling import Scaler
from psn.stored import Stored

_MOST_FEATURES, _FEWEST_FEATURES = 1000, 3
_LEAST_FACTOR, _MOST_FACTOR = 3, 10  # beyond a covariate's training range


def is_graded(values: np.ndarray) -> np.ndarray:
    """Which columns are on a scale. Calls such as mutations or copy-number states mean the same on any platform."""
    return np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0) > 0, axis=0) >= 5


class LayerScale(Stored):
    """The range of two summaries of a row, both of which hold for any subset of the features.

    The *level* is the median z-score. The *contrast* is how far the features that are high in training lie above those
    that are low, relative to training: a logarithm too many flattens it, and one too few stretches it. A layer whose
    features have about the same mean, such as z-scores or copy-number ratios, has none.
    """

    LEAST_MARGINS = (1.0, float(np.log(1.5)))  # beyond the training patients' level, and their log contrast

    def fit(self, values: np.ndarray) -> Self:
        spaced = np.arange(0, values.shape[1], values.shape[1] // (4 * _MOST_FEATURES) + 1)
        graded = spaced[is_graded(values[:, spaced])]
        graded = graded[:: len(graded) // _MOST_FEATURES + 1]
        self.columns_ = graded[np.argsort(Scaler().fit(values[:, graded]).mean_, kind="stable")]
        self.scaler_ = Scaler().fit(values[:, self.columns_])
        self.usual_, self.margins_ = np.full((2, 2), np.nan), np.array(self.LEAST_MARGINS)
        for at, summary in enumerate(self.summaries(values)[0].T):
            if len(summary := np.sort(summary[~np.isnan(summary)])):
                stray = len(summary) // 100  # so that one training patient on another scale does not end the check
                self.usual_[:, at] = summary[stray], summary[-1 - stray]
                spread = np.subtract(*np.percentile(summary, [75, 25])) / 1.349
                self.margins_[at] = max(self.margins_[at], (3 + 30 / len(summary)) * spread)
        return self

    def is_off(self, values: np.ndarray) -> np.ndarray:
        """For each row. The fewer features it has, the farther off it has to be."""
        summaries, counts = self.summaries(values)
        margins = self.margins_ * np.sqrt(1 + 20 / np.maximum(counts, 1))[:, None]
        return ((summaries < self.usual_[0] - margins) | (summaries > self.usual_[1] + margins)).any(axis=1)

    def summaries(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's level and log contrast, NaN where it has too few features to say; and how many it has."""
        values, mean, scale = values[:, self.columns_], self.scaler_.mean_, self.scaler_.scale_
        gaps, third = np.isnan(values), len(mean) // 3

        def rise(table: np.ndarray) -> np.ndarray:
            return _medians(table[:, len(mean) - third :]) - _medians(table[:, :third])

        contrast = np.full(len(values), np.nan)
        if third:
            expected = rise(np.where(gaps, np.nan, mean))
            np.divide(rise(values), expected, out=contrast, where=expected > 2 * np.median(scale))
        return np.c_[_medians((values - mean) / scale), np.log(np.maximum(contrast, 1e-3))], (~gaps).sum(axis=1)


def _medians(values: np.ndarray) -> np.ndarray:
    """Of each row's values that are present."""
    counts, found = np.count_nonzero(~np.isnan(values), axis=1), np.full(len(values), np.nan)
    if (rows := counts >= _FEWEST_FEATURES).any():
        middle = np.c_[(counts[rows] - 1) // 2, counts[rows] // 2]
        found[rows] = np.take_along_axis(np.sort(values[rows], axis=1), middle, axis=1).mean(axis=1)
    return found


class ColumnScales(Stored):
    """The values that each column can have in its training unit, for a table whose columns share no scale."""

    def fit(self, values: np.ndarray) -> Self:
        self.limits_ = np.reshape([_limits(column[~np.isnan(column)]) for column in values.T], (-1, 2)).T
        # An infant's age in days can be any small number, but not a fraction, as an age in years is.
        highest, fractions = np.fmax.reduce(values, initial=0), values % 1 > 0
        are_whole = fractions.sum(axis=0) <= 0.02 * (~np.isnan(values)).sum(axis=0)  # a few may have been imputed
        are_whole &= ~(fractions & (np.abs(values) < highest / 100)).any(axis=0)
        self.whole_below_ = np.where(are_whole & (highest >= 1000), highest / 100, 0)
        return self

    def is_off(self, values: np.ndarray) -> np.ndarray:
        """For each cell. Zero is zero in any unit."""
        is_fraction = (np.abs(values) < self.whole_below_) & (values % 1 > 0)
        return ((values < self.limits_[0]) | (values > self.limits_[1]) | is_fraction) & (values != 0)


def _limits(values: np.ndarray) -> tuple[float, float]:
    """Another unit is a factor, so amounts are judged by ratios; the more they vary, the larger the ratio must be."""
    if not len(values) or not (width := np.ptp(values)):
        return -np.inf, np.inf
    low, high = values.min(), values.max()
    if high <= 0:
        low, high = _limits(-values)
        return -high, -low
    if low < 0:
        return low - _LEAST_FACTOR * width, high + _LEAST_FACTOR * width
    factor = np.clip(np.exp((1.5 + 15 / len(values)) * np.log(values[values > 0]).std()), _LEAST_FACTOR, _MOST_FACTOR)
    if width < low / 2:  # far from zero, as a body temperature or a calendar year is
        return max(low / factor, low - _LEAST_FACTOR * width), high + _LEAST_FACTOR * width
    return (low / factor if low else -width), high * factor
