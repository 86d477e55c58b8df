"""Onnela's clustering, and the two metrics that delete the top node again and again."""

import numpy as np

from psn.graph import Matrix, as_sparse, kernel_arrays, submatrix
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
    if isinstance(edges, np.ndarray) or isinstance(roots, np.ndarray):
        return ((edges @ roots.T) * edges).sum(axis=1)
    # The sparse product would hold every pair of patients two steps apart.
    return _closed_walks(*(part for links in (edges, roots) for part in kernel_arrays(as_sparse(links))))


@kernel
def _closed_walks(
    own_starts: np.ndarray,
    own_targets: np.ndarray,
    own_weights: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    sums, to_patient = np.zeros(len(own_starts) - 1), np.zeros(len(starts) - 1)
    for patient in range(len(sums)):
        edges = range(own_starts[patient], own_starts[patient + 1])
        for edge in edges:
            to_patient[own_targets[edge]] = own_weights[edge]
        for edge in edges:
            begin, end = starts[own_targets[edge]], starts[own_targets[edge] + 1]
            sums[patient] += own_weights[edge] * _sparse_dot(targets[begin:end], weights[begin:end], to_patient)
        for edge in edges:
            to_patient[own_targets[edge]] = 0
    return sums


def _peel(weights: Matrix, *, triangles: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each node's value when it is deleted, and the step at which that happens.

    The sums are kept up to date by subtraction and rebuilt between rounds, before rounding matters.
    """
    n = weights.shape[0]
    values, step, left = np.zeros(n), np.zeros(n, np.int64), np.arange(n)
    while len(left):
        sums = _triangles(weights, weights) if triangles else weights.sum(axis=1)
        order, found = _peel_round(*kernel_arrays(as_sparse(weights)), sums, triangles)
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
    leaves = 1
    while leaves < n:
        leaves *= 2
    tree = np.full(2 * leaves, -1.0)  # a tournament: each place holds the larger of the two below it
    score = tree[leaves:]
    for node in range(n):
        _enter(tree, node, _score(sums[node], neighbours[node], triangles))
    first = tree[1]
    if first == 0:
        return np.arange(n), np.zeros(n)
    order, found, to_deleted = np.empty(n, np.int64), np.empty(n), np.zeros(n)
    done = 0
    while done < (n + 2) // 3:
        best, top = tree[1], 1
        if best < 1e-3 * first:
            break
        while top < leaves:
            top = 2 * top + (tree[2 * top] < best * (1 - TIE))
        top -= leaves
        order[done], found[done] = top, score[top]
        _enter(tree, top, -1.0)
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
            _enter(tree, int(node), _score(sums[node], neighbours[node], triangles))
        for edge in edges:
            to_deleted[targets[edge]] = 0
    return order[:done], found[:done]


@kernel
def _enter(tree: np.ndarray, node: int, score: float) -> None:
    place = len(tree) // 2 + node
    while place and tree[place] != score:
        tree[place], score = score, max(score, tree[place ^ 1])
        place >>= 1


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
