"""Current-flow closeness and betweenness (Brandes and Fleischer, 2005). Weights are conductances."""

import numpy as np
from scipy import linalg

from psn.featurizers._sketched_flow import resistance_sums, sketched_betweenness
from psn.graph import Matrix, as_dense, as_sparse, components, is_approximated, submatrix
from psn.jit import vector_kernel
from psn.nearest import entry_rows, weighted

# A bridge this much weaker than both its ends' degrees leaves the Laplacian numerically singular.
_NEGLIGIBLE = 1e-13
_CACHED_CELLS = 2**15


def current_flow(weights: Matrix, *, betweenness: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Both metrics per connected component, scaled by its share of the nodes."""
    weights = _without_negligible_edges(weights)
    closeness, through = np.zeros((2, weights.shape[0]))
    for nodes in components(weights):
        inside, share = submatrix(weights, nodes), len(nodes) / weights.shape[0]
        if is_approximated(inside):
            closeness[nodes] = share / resistance_sums(as_sparse(inside))
            through[nodes] = share * sketched_betweenness(as_sparse(inside)) if betweenness else 0
            continue
        inside = as_dense(inside)
        potential = _grounded_inverse(inside)
        own = potential.diagonal()
        closeness[nodes] = share / (len(nodes) * own + own.sum() - 2 * potential.sum(axis=1))
        if betweenness and len(nodes) > 2:
            through[nodes] = share * _betweenness(inside, potential)
    return closeness, through


def _without_negligible_edges(weights: Matrix) -> Matrix:
    least = _NEGLIGIBLE * weights.sum(axis=1)
    if isinstance(weights, np.ndarray):
        return weights * (weights > np.minimum.outer(least, least))
    return as_sparse(weighted(weights, weights.data > np.minimum(least[entry_rows(weights)], least[weights.indices])))


def _grounded_inverse(weights: np.ndarray) -> np.ndarray:
    """The Laplacian's inverse with the best-connected node held at 0, which tolerates weak nodes."""
    degree = weights.sum(axis=1)
    laplacian = np.diag(degree) - weights
    ground = degree.argmax()
    laplacian[ground] = laplacian[:, ground] = 0
    laplacian[ground, ground] = 1
    upper = np.triu(linalg.lapack.dpotri(linalg.cholesky(laplacian, check_finite=False))[0])
    upper[ground, ground] = 0
    return np.ascontiguousarray(upper + np.triu(upper, 1).T)


def _betweenness(weights: np.ndarray, potential: np.ndarray) -> np.ndarray:
    """An edge's current, summed over all pairs, is the sum of all gaps between its sorted voltages."""
    n = len(weights)
    source, target = np.nonzero(np.triu(weights))
    gaps = np.empty((2, len(source)))
    buffer = np.empty((max(_CACHED_CELLS // n, 1), n))
    for start in range(0, len(source), len(buffer)):
        edges = slice(start, start + len(buffer))
        voltages = buffer[: len(source[edges])]
        _subtract_rows(potential, source[edges], target[edges], voltages)
        voltages.sort(axis=1)  # NumPy's vectorised sort is many times faster than numba's
        _sum_gaps(voltages, gaps[0, edges], gaps[1, edges])
    gaps *= weights[source, target]
    return (np.bincount(source, gaps[0], n) + np.bincount(target, gaps[1], n)) / ((n - 1) * (n - 2))


@vector_kernel
def _subtract_rows(potential: np.ndarray, source: np.ndarray, target: np.ndarray, out: np.ndarray) -> None:
    for edge in range(len(out)):
        plus, minus, row = potential[source[edge]], potential[target[edge]], out[edge]
        for node in range(len(row)):
            row[node] = plus[node] - minus[node]


@vector_kernel
def _sum_gaps(voltages: np.ndarray, without_source: np.ndarray, without_target: np.ndarray) -> None:
    """Sum over the pairs that leave out one end. The source has the highest voltage, the target the lowest."""
    n = voltages.shape[1]
    weight = 2.0 * np.arange(n - 1) - (n - 2)
    for edge in range(len(voltages)):
        lower, upper, middle = voltages[edge, :-1], voltages[edge, 1:], voltages[edge, n // 2]
        first = second = 0.0
        for rank in range(n - 1):
            first += weight[rank] * (lower[rank] - middle)
            second += weight[rank] * (upper[rank] - middle)
        without_source[edge], without_target[edge] = first, second
