"""The measures of held-out values."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from psn.measures.bootstrap import in_chunks, ratio, resample_counts
from psn.measures.regression import effective_size, r_squared, spearman
from psn.tasks.base import HeldOut, Resampled, Scorer, folds_of, pooled
from psn.tasks.value.outcome import Values


class ValueScorer(Scorer):
    shares = ()
    fewest_name = "patients' worth of information on the spread"
    ranking_measure = "spearman"

    def __init__(self, outcome: Values, resamples: int, seed: int) -> None:
        self.outcome, self.counts = outcome, resample_counts(len(outcome.value), resamples, seed, outcome.group)
        self.fewest, self.seed = min(effective_size(outcome.value), len(set(outcome.group))), seed

    def _resampled(self, test_sets: Sequence[HeldOut]) -> Resampled:
        table, folds = pooled(self.outcome, test_sets), folds_of(self.outcome, test_sets)
        return in_chunks(partial(self._measures, table, folds), self.counts)

    def _ranked(self, scores: np.ndarray, folds: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return spearman(self.outcome.value, scores[:, 0], counts, folds)

    def _measures(self, table: pd.DataFrame, folds: np.ndarray, counts: np.ndarray) -> Resampled:
        truth, size = self.outcome.value, counts.sum(axis=1)
        value, lower, upper, score = table[["value", "lower", "upper", "score"]].to_numpy(float).T
        is_covered = np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper))
        return {
            "r2": r_squared(truth, value, counts),
            "mean_absolute_error": counts @ np.abs(truth - value) / size,
            "spearman": spearman(truth, score, counts, folds),
            "coverage": counts @ is_covered / size,
            "mean_error": counts @ (value - truth) / size,
            "calibration_slope": _slope(truth, value, folds, counts),
        }


def _slope(truth: np.ndarray, value: np.ndarray, folds: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of the observed on the predicted values, within folds, since each fold's model has its own mean."""
    x, y = (own - pd.Series(own).groupby(folds).transform("mean").to_numpy() for own in (value, truth))
    x[np.abs(x) < 1e-12 * np.abs(value)] = 0
    return ratio(counts @ (x * y), counts @ (x * x))
