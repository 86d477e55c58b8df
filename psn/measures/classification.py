"""Accuracy, balanced accuracy, Matthews correlation and AUC, for many resamples at once.

Classes are integer codes. `counts` has one row of patient weights per resample.
"""

import numpy as np

from psn.measures.bootstrap import ratio
from psn.measures.concordance import concordance


def balanced_accuracy(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Mean recall over the classes that occur, for each row of predictions."""
    sizes = np.bincount(truth)
    return (predicted == truth) @ (1 / sizes[truth]) / np.count_nonzero(sizes)


def label_scores(
    truth: np.ndarray,
    predicted: np.ndarray,
    probabilities: np.ndarray,
    counts: np.ndarray,
    folds: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """AUC is the mean of each class against the rest. A true class may lie past the predicted ones."""
    one_hot = np.eye(max(truth.max() + 1, probabilities.shape[1]))
    actual, called = counts @ one_hot[truth], counts @ one_hot[predicted]
    hits = counts @ (one_hot[truth] * one_hot[predicted])
    n, occurring = counts.sum(axis=1), np.unique(truth)
    spread = np.sqrt((n**2 - (actual**2).sum(axis=1)) * (n**2 - (called**2).sum(axis=1)))
    # As a concordance: a member of the class has its event at once, and everyone else outlasts it.
    areas = [
        concordance(np.zeros(len(truth)), truth == code, probabilities[:, code], counts, folds=folds)
        for code in occurring[occurring < probabilities.shape[1]]
    ]
    undefined = np.full(len(counts), np.nan)
    return {
        "accuracy": hits.sum(axis=1) / n,
        "balanced_accuracy": ratio(hits, actual)[:, occurring].mean(axis=1) if len(occurring) > 1 else undefined,
        "mcc": np.nan_to_num(ratio(n * hits.sum(axis=1) - (actual * called).sum(axis=1), spread)),
        "auc": np.mean(areas, axis=0) if areas else undefined,
    }
