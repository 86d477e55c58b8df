"""Raw counts: recognising them, and dividing out each library's depth against a frozen reference."""

from typing import Self

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.notes import Note
from psn.stored import Stored

_FEWEST_FEATURES = 20  # fewer whole numbers are more likely scores or laboratory values
_FEWEST_COMPLETE = 10  # features without a zero, for a median of their ratios
WHOLE_SHARE = 0.4  # RSEM and Salmon share out ambiguous reads, which leaves many counts whole; scaling leaves none
_SAMPLED_VALUES = 2**20


def whole_share(values: np.ndarray) -> float:
    """The share of whole numbers among the positive values, or NaN without any."""
    sample = values[:, :: max(values.size // _SAMPLED_VALUES, 1)]
    positive = sample[sample > 0]
    small = positive[positive < 100]  # rounding to a few digits makes large values whole
    return float(np.mean((small if len(small) >= 20 else positive) % 1 == 0)) if len(positive) else np.nan


def are_counts(values: np.ndarray, *, counted: bool = False) -> bool:
    """Whether a layer's values are many, beyond any log scale, never negative, mostly whole, and not per million.

    The first two need not hold if the file shows that a program `counted` reads.
    """
    if not values.size or not whole_share(values) >= WHOLE_SHARE or np.fmin.reduce(values, axis=None) < 0:
        return False
    if not counted and (values.shape[1] < _FEWEST_FEATURES or np.fmax.reduce(values, axis=None) <= 100):
        return False
    totals = values.sum(axis=1, where=~np.isnan(values))
    return not np.allclose(totals[totals > 0], 1e6, rtol=0.01)


def are_whole(counts: pd.DataFrame) -> bool:
    """Whether they were counted, not estimated, so that fractions in a new file show that it was scaled."""
    return whole_share(counts.to_numpy()) > 0.9


class DepthNormalization(Stored):
    """Median of ratios (Anders and Huber, 2010), as DESeq2 has it, with the training patients as the reference.

    A library's size factor is the median, over features, of its count divided by the feature's geometric mean. Only
    features without a zero in training take part; if there are hardly any, all positive counts do (``poscounts``).
    A library with no read in those features lacks the layer.

    Parameters
    ----------
    name
        What messages call the layer.
    features
        The only ones to pass on. The others just help to measure the depth.
    """

    def __init__(self, name: str, features: list[str] | None = None) -> None:
        self.name, self.features = name, features

    def fit(self, table: pd.DataFrame) -> Self:
        counts = table.to_numpy()
        if (counts < 0).any():
            raise InputError(f"{self.name}: it has negative values, so it holds no counts. Remove its `counts: true`.")
        if not (has_reads := (counts > 0).any(axis=1)).any():
            raise InputError(f"{self.name}: no training patient has a count above 0. Check the file.")
        counts = counts if has_reads.all() else counts[has_reads]
        positive, measured = counts > 0, (~np.isnan(counts)).sum(axis=0)
        means = np.log(counts, out=np.zeros(counts.shape), where=positive).sum(axis=0) / np.maximum(measured, 1)
        complete = (positive.sum(axis=0) == measured) & (measured > 0)
        self.positive_only_ = bool(complete.sum() < min(_FEWEST_COMPLETE, len(complete)))
        used = means > 0 if self.positive_only_ else complete
        self.reference_ = pd.Series(means[used], table.columns[used])
        if self.positive_only_:  # zeros pull these means down, so the factors are centred on 1 again
            self.reference_ += np.nanmean(np.log(self.size_factors(table)))
        factors = self.size_factors(table)
        self.notes_ = [
            Note(
                f"raw counts are normalised for depth by the median of ratios over {used.sum()} features "
                f"(size factors {np.nanmin(factors):.2g} to {np.nanmax(factors):.2g})"
            )
        ]
        if empty := (np.isnan(factors) & table.notna().any(axis=1)).sum():
            self.notes_.append(Note(f"{empty} libraries have no reads, and count as absent", "warning"))
        return self

    def size_factors(self, table: pd.DataFrame) -> np.ndarray:
        counts, reference = table.reindex(columns=self.reference_.index).to_numpy(float), self.reference_.to_numpy()
        return np.array([self._size_factor(library, reference) for library in counts], float)

    def _size_factor(self, counts: np.ndarray, reference: np.ndarray) -> float:
        positive = counts > 0
        if not positive.any():
            return np.nan
        ratios, zeros = np.log(counts[positive]) - reference[positive], np.count_nonzero(counts == 0)
        if not self.positive_only_ and zeros < len(ratios):  # with more zeros, the median would be one of them
            ratios = np.r_[np.full(zeros, -np.inf), ratios]
        return np.exp(np.median(ratios))

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        kept = table if self.features is None else table.reindex(columns=self.features)
        return kept.astype(float).div(self.size_factors(table), axis=0)
