"""Onnela's clustering, and the two metrics that delete the top node again and again."""

import numpy as np

from psn.graph import Matrix, as_sparse, submatrix
from psn.jit import kernel, vector_kernel
from psn.nearest import TIE


def clustering(weights: Matrix, attached: Matrix | None = None) -> np.ndarray:
    """Of the nodes, or of patients who are attached to them by these edges."""
    roots = _cube_root(weights)
    edges = roots if attached is None else _cube_root(attached)
    neighbours = (edges != 0).sum(axis=1)
    return _triangles(edges, roots) / np.maximum(neighbours * (neighbours - 1), 1) / (weights.max() or 1)


def iterative_degree(weights: Matrix) -> np.ndarray:
    return _peel(weights, triangles=False)[0]


def iterative_clustering(weights: Matrix) -> np.ndarray:
    values, step = _peel(_cube_root(weights), triangles=True)
    # The heaviest remaining edge scales all nodes alike, so it can be applied afterwards.
    links = as_sparse(weights).tocoo()
    heaviest = np.zeros(len(step))
    np.maximum.at(heaviest, np.minimum(step[links.row], step[links.col]), links.data)
    remaining = np.maximum.accumulate(heaviest[::-1])[::-1][step]
    return values / np.where(remaining > 0, remaining, 1)


def _cube_root(weights: Matrix) -> Matrix:
    return np.cbrt(weights) if isinstance(weights, np.ndarray) else weights.power(1 / 3)


def _triangles(edges: Matrix, roots: Matrix) -> np.ndarray:
    return ((edges @ roots.T) * edges).sum(axis=1)


def _peel(weights: Matrix, *, triangles: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each node's value when it is deleted, and the step at which that happens.

    The sums are kept up to date by subtraction and rebuilt between rounds, before rounding matters.
    """
    n = weights.shape[0]
    values, step, left = np.zeros(n), np.zeros(n, np.int64), np.arange(n)
    while len(left):
        links = as_sparse(weights)
        sums = _triangles(weights, weights) if triangles else weights.sum(axis=1)
        order, found = _peel_round(links.indptr, links.indices.view(np.uint32), links.data, sums, triangles)
        values[left[order]], step[left[order]] = found, n - len(left) + np.arange(len(order))
        kept = np.delete(np.arange(len(left)), order)
        left, weights = left[kept], submatrix(weights, kept)
    return values, step


@kernel
def _peel_round(
    starts: np.ndarray, targets: np.ndarray, weights: np.ndarray, sums: np.ndarray, triangles: bool
) -> tuple[np.ndarray, np.ndarray]:
    n = len(sums)
    neighbours = starts[1:] - starts[:-1]
    score = np.array([_score(sums[node], neighbours[node], triangles) for node in range(n)])
    first = score.max()
    if first == 0:
        return np.arange(n), score
    order, found, to_deleted = np.empty(n, np.int64), np.empty(n), np.zeros(n)
    done = 0
    while done < (n + 2) // 3:
        best, top = score.max(), 0
        if best < 1e-3 * first:
            break
        while score[top] < best * (1 - TIE):
            top += 1
        order[done], found[done], score[top] = top, score[top], -1.0
        done += 1
        edges = range(starts[top], starts[top + 1])
        for edge in edges:
            to_deleted[targets[edge]] = weights[edge] * (score[targets[edge]] >= 0)
        for edge in edges:
            node, lost = targets[edge], weights[edge]
            if score[node] < 0:
                continue
            if triangles:
                begin, end = starts[node], starts[node + 1]
                lost *= 2 * _sparse_dot(targets[begin:end], weights[begin:end], to_deleted)
            sums[node] -= lost
            neighbours[node] -= 1
            score[node] = _score(sums[node], neighbours[node], triangles)
        for edge in edges:
            to_deleted[targets[edge]] = 0
    return order[:done], found[:done]


@kernel
def _score(total: float, neighbours: int, triangles: bool) -> float:
    divisor = neighbours * (neighbours - 1) if triangles else min(neighbours, 1)
    return max(total, 0.0) / divisor if divisor else 0.0


@vector_kernel
def _sparse_dot(positions: np.ndarray, values: np.ndarray, vector: np.ndarray) -> float:
    total = 0.0
    for entry in range(len(positions)):
        total += values[entry] * vector[positions[entry]]
    return total
