"""Spectral clustering and the number of clusters, as SNFtool defines them."""

import numpy as np

from psn.featurizers._eigen import largest_eigenpairs
from psn.graph import Matrix, components, submatrix
from psn.scaling import unit_rows


def spectral_partitions(weights: Matrix, max_clusters: int) -> list[np.ndarray]:
    """One partition for each distinct estimate of the number of clusters."""
    values, vectors = laplacian_spectrum(weights, max_clusters + 1)
    return [discretise(vectors[:, :k]) for k in dict.fromkeys(cluster_estimates(values) or [1])]


def laplacian_spectrum(weights: Matrix, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The smallest eigenvalues of I − D^(−½) W D^(−½), and their vectors.

    Each component is solved alone, so that the zero eigenvalues come in a repeatable order: by size.
    """
    values, vectors = [], []
    for nodes in components(weights)[:count]:
        inside = submatrix(weights, nodes)
        scale = 1 / np.sqrt(inside.sum(axis=1))
        top, found = largest_eigenpairs(inside * scale * scale[:, None], count)
        values.append(np.r_[0, 1 - top[1:]])
        vectors.append(np.zeros((weights.shape[0], len(top))))
        vectors[-1][nodes] = found
    order = np.argsort(np.concatenate(values), kind="stable")[:count]
    return np.concatenate(values)[order], np.hstack(vectors)[:, order]


def cluster_estimates(eigenvalues: np.ndarray) -> list[int]:
    """The two best k ≥ 2 by eigengap, then the two best by rotation cost, which is (1 − λₖ₊₁) / (1 − λₖ)."""
    here, following = eigenvalues[1:-1], eigenvalues[2:]
    with np.errstate(divide="ignore", invalid="ignore"):
        costs = (here - following, (1 - following) / (1 - here))
    return [int(k) + 2 for cost in costs for k in np.argsort(cost.round(12), kind="stable")[:2]]


def discretise(vectors: np.ndarray) -> np.ndarray:
    """Labels by rotation (Yu and Shi, 2003); −1 for nodes in a component that no vector covers."""
    covered = vectors.any(axis=1)
    rows = unit_rows(vectors[covered])
    n, k = rows.shape
    rotation = np.zeros((k, k))
    rotation[:, 0] = rows[max(round(n / 2) - 1, 0)]
    for column in range(1, k):
        rotation[:, column] = rows[np.abs(rows @ rotation).sum(axis=1).argmin()]
    previous = 0.0
    for _ in range(20):
        assigned = (rows @ rotation).argmax(axis=1)
        left, singular, right = np.linalg.svd(np.eye(k)[assigned].T @ rows)
        if singular.sum() == previous:
            break
        previous, rotation = singular.sum(), right.T @ left.T
    labels = np.full(len(vectors), -1)
    labels[covered] = assigned
    return labels
