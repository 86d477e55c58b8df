"""Centralities that count walks: eigenvector, Katz, HITS and PageRank."""

import numpy as np

from psn.featurizers._eigen import largest_eigenpairs
from psn.graph import Matrix, components, submatrix
from psn.scaling import reciprocal
from psn.walks import sum_of_walks

_KATZ_SHARE = 0.9  # of the largest attenuation for which the series converges
_DAMPING = 0.85


def eigenvector_katz_hits(weights: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n = weights.shape[0]
    largest, eigenvector = _leading_eigenpair(weights)
    katz = sum_of_walks(weights, np.full(n, np.sqrt(_KATZ_SHARE / largest) if largest else 0.0), np.ones(n))
    return (eigenvector / np.linalg.norm(eigenvector), katz / np.linalg.norm(katz), eigenvector / eigenvector.sum())


def pagerank(weights: Matrix) -> np.ndarray:
    """Solved in symmetric form. Isolated nodes restart uniformly, which only rescales the result."""
    degree = weights.sum(axis=1)
    root = np.sqrt(degree)
    # Solving for all but the restart itself keeps the right-hand side tame where degrees are tiny.
    first_step = _DAMPING * (weights @ reciprocal(degree))
    rank = 1 + root * sum_of_walks(weights, np.sqrt(_DAMPING) * reciprocal(root), first_step * reciprocal(root))
    return rank / rank.sum()


def _leading_eigenpair(weights: Matrix) -> tuple[float, np.ndarray]:
    """Where components tie for the largest eigenvalue, the vector nearest to the uniform one."""
    pairs = [(nodes, *largest_eigenpairs(submatrix(weights, nodes), 1)) for nodes in components(weights)]
    largest = max((values[0] for _, values, _ in pairs), default=0.0)
    vector = np.zeros(weights.shape[0]) if pairs else np.ones(weights.shape[0])
    for nodes, values, vectors in pairs:
        if values[0] >= largest * (1 - 1e-10):
            vector[nodes] = np.abs(vectors[:, 0] * vectors.sum())
    return largest, vector
