"""Current-flow centralities of a large connected graph, from random currents. The error does not grow with n."""

import numpy as np
from scipy import sparse

from psn.featurizers._laplacian import solve_laplacian
from psn.jit import vector_kernel

CURRENTS = 256
_AT_ONCE = 32


def resistance_sums(links: sparse.csr_array) -> np.ndarray:
    """Each node's summed effective resistance to all others.

    Random currents along the edges give potentials whose covariance is L⁺ (Spielman and Srivastava, 2011).
    Given its neighbours' potentials a node's own has variance 1 / degree, so only the rest is sampled.
    """
    n, degree, random = links.shape[0], links.sum(axis=1), np.random.default_rng(0)
    upper = sparse.triu(links, format="coo")
    roots, currents = np.sqrt(upper.data), np.empty((n, 2 * _AT_ONCE))
    for column in currents.T:
        flow = roots * (2 * random.integers(2, size=len(roots), dtype=np.int8) - 1)
        column[:] = np.bincount(upper.row, flow, n) - np.bincount(upper.col, flow, n)
    potential = solve_laplacian(links, 0, currents, 1e-4)
    own = 1 / degree + np.square(links @ potential / degree[:, None] - potential.mean(axis=0)).mean(axis=1)
    return n * own + own.sum()


def sketched_betweenness(links: sparse.csr_array) -> np.ndarray:
    """All nodes are paired at random, and each pair gets a Cauchy-distributed current.

    An edge's voltage is then Cauchy too, with the sum of the pairs' absolute voltages as its scale
    (Indyk, 2006), which the geometric mean estimates. Sampling a few pairs would miss the nearby ones.
    """
    n, degree, random = links.shape[0], links.sum(axis=1), np.random.default_rng(1)
    logs = np.zeros(links.nnz)
    for _ in range(CURRENTS // _AT_ONCE):
        currents = np.zeros((_AT_ONCE, n))
        for row in currents:
            sources, sinks = random.permutation(n)[: n // 2 * 2].reshape(2, -1)
            row[sources] = random.standard_cauchy(n // 2)
            row[sinks] = -row[sources]
        potential = solve_laplacian(links, 0, currents.T, 1e-6)
        passing = potential - (currents / degree).T  # a node's own current does not pass through it
        _add_log_voltages(links.indptr, links.indices, np.ascontiguousarray(passing), potential, logs)
    return np.add.reduceat(links.data * np.exp(logs / CURRENTS), links.indptr[:-1]) / n


@vector_kernel
def _add_log_voltages(
    starts: np.ndarray, targets: np.ndarray, own: np.ndarray, potential: np.ndarray, logs: np.ndarray
) -> None:
    for node in range(len(own)):
        for edge in range(starts[node], starts[node + 1]):
            other, product = potential[targets[edge]], 1.0
            for k in range(len(other)):
                product *= np.sqrt(np.sqrt(abs(own[node, k] - other[k])))  # roots keep the product in range
            logs[edge] += 4 * np.log(product + 1e-300)
