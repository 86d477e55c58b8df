"""Telling distances from similarities, by what each implies for a third patient."""

import numpy as np
from scipy import sparse

from psn.graph import submatrix
from psn.nearest import entry_rows
from psn.scaling import z_scores

_PATIENTS, _EDGES = 150, 2000  # in the samples
_SURE = 4  # standard errors


def look_like_distances(weights: sparse.csr_array, has_zero_diagonal: bool) -> bool:
    """For a symmetric matrix without its diagonal. A diagonal of zeros alone is no sign: an adjacency has one too."""
    n = weights.shape[0]
    if n < 3 or not weights.nnz:
        return False
    if weights.nnz < 0.9 * n * (n - 1):
        return _overlap_trend(weights) < -_SURE
    sample = submatrix(weights, np.arange(0, n, -(-n // _PATIENTS))).toarray()  # type: ignore[union-attr]
    return _transitivity(sample) < (0 if has_zero_diagonal and _is_metric(sample) else -_SURE)


def _transitivity(values: np.ndarray) -> float:
    """The z of Σ bᵢⱼ bⱼₖ bₖᵢ over the doubly centred values. Two patients who are like a third tend to be alike."""
    n, means = len(values), values.sum(axis=1) / (len(values) - 1)
    centred = values - means - means[:, None] + means.mean()
    np.fill_diagonal(centred, 0)
    spread = np.sqrt(np.square(centred).mean())
    return float(np.vdot(centred @ centred, centred) / spread**3 / np.sqrt(6 * n**3)) if spread > 0 else 0.0


def _is_metric(values: np.ndarray) -> bool:
    return all((values <= 1.01 * (row + row[:, None])).all() for row in values)


def _overlap_trend(weights: sparse.csr_array) -> float:
    """The z of the correlation between an edge's weight and the share of neighbours that its two ends have in common.

    Edges that share patients are not independent, so the patients count as the sample.
    """
    picked = np.arange(0, weights.nnz, -(-weights.nnz // _EDGES))
    linked, degree = (weights > 0).astype(np.float32), np.diff(weights.indptr)
    first, second = entry_rows(weights)[picked], weights.indices[picked]
    shared = linked[first].multiply(linked[second]).sum(axis=1)
    scores = z_scores(np.c_[weights.data[picked], shared / (degree[first] + degree[second] - shared)])
    return float(np.mean(scores[:, 0] * scores[:, 1]) * np.sqrt(min(len(picked) / 2, 2 * len(degree))))
