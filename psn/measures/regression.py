"""R² and Spearman's correlation, for many resamples at once. `counts` has a row of patient weights per resample."""

import numpy as np

from psn.measures.bootstrap import ratio
from psn.scaling import reciprocal


def r_squared(truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """One less the squared error as a share of the squared distance from these patients' own mean."""
    counts = np.ones((1, len(truth))) if counts is None else counts
    centred = truth - np.median(truth)
    squares = counts @ centred**2
    spread = squares - (counts @ centred) ** 2 / counts.sum(axis=1)
    return 1 - ratio(counts @ (truth - predicted) ** 2, np.where(spread > 1e-12 * squares, spread, 0))


def spearman(
    truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray, folds: np.ndarray | None = None
) -> np.ndarray:
    """With `folds`, ranks are taken within each, for the reason that `concordance` gives. NaN without any spread."""
    products = np.zeros((3, len(counts)))
    for rows in [np.arange(len(truth))] if folds is None else (np.flatnonzero(folds == at) for at in np.unique(folds)):
        weights = counts[:, rows]
        x, y = _centred_ranks(truth[rows], weights), _centred_ranks(predicted[rows], weights)
        products += [np.einsum("rp,rp,rp->r", weights, *pair) for pair in ((x, y), (x, x), (y, y))]
    return ratio(products[0], np.sqrt(products[1] * products[2]))


def _centred_ranks(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """In each resample, the share of patients with a lower value less the share with a higher one."""
    ordered = np.sort(values)
    below = np.c_[np.zeros(len(counts)), np.cumsum(counts[:, np.argsort(values)], axis=1)]
    lower, up_to = (below[:, np.searchsorted(ordered, values, side)] for side in ("left", "right"))
    return (lower + up_to - below[:, -1:]) * reciprocal(below[:, -1:])


def effective_size(values: np.ndarray) -> int:
    """How many patients a sum of squares rests on (Kish, 1965): a third under a normal law, few under a heavy tail."""
    squares = np.square(values - values.mean()) if len(values) else values
    shares = squares * reciprocal(squares.sum())
    return round(reciprocal(shares @ shares).item())
