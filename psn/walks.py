"""Sums over all walks in a graph, as Katz's centrality, PageRank and label propagation need them."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from psn.graph import Matrix


def sum_of_walks(
    weights: Matrix, scale: np.ndarray, start: np.ndarray, tolerance: float = 1e-14, steps: int | None = 200
) -> np.ndarray:
    """(I − S W S)⁻¹ start for S = diag(scale). The defaults suit eigenvalues in [0.1, 1.9]."""
    system = LinearOperator(weights.shape, lambda x: x - scale * (weights @ (scale * x)), dtype=float)
    return cg(system, start, rtol=tolerance, maxiter=steps)[0]
