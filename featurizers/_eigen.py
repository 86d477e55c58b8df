"""The top of a symmetric matrix's spectrum, by whichever solver suits its size."""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import eigsh

from psn.graph import Matrix, as_dense


def largest_eigenpairs(matrix: Matrix, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` eigenvalues, largest first, and their vectors as columns."""
    n = matrix.shape[0]
    count = min(count, n)
    if n <= 100 * count:
        values, vectors = linalg.eigh(as_dense(matrix), subset_by_index=(n - count, n - 1))
    else:
        start = np.random.default_rng(0).uniform(0.5, 1.5, n)  # ARPACK's own start differs from call to call
        values, vectors = eigsh(matrix, count, which="LA", v0=start)
    return values[::-1], vectors[:, ::-1]
