"""Solving (shift + L) x = b for many right-hand sides on a large sparse graph. SciPy's solvers take one at a time."""

import numpy as np
from scipy import sparse

from psn.graph import kernel_arrays
from psn.jit import vector_kernel
from psn.nearest import entry_rows

_PANEL = 32  # columns solved together: one pass over the edges serves them all
_MOST_STEPS = 5000


def solve_laplacian(links: sparse.csr_array, shift: float, columns: np.ndarray, tolerance: float) -> np.ndarray:
    """By conjugate gradients with Jacobi's scaling. Without a shift, each column must sum to 0 on a connected graph."""
    scale = 1 / np.sqrt(shift + links.sum(axis=1))
    scaled = links.data * scale[entry_rows(links)] * scale[links.indices]
    solution = np.empty(columns.shape)
    for start in range(0, columns.shape[1], _PANEL):
        given, residual = columns[:, start : start + _PANEL], np.zeros((len(scale), _PANEL))
        residual[:, : given.shape[1]] = given * scale[:, None]
        found = _conjugate_gradients(*kernel_arrays(links)[:2], scaled, residual, tolerance)
        solution[:, start : start + _PANEL] = found[:, : given.shape[1]] * scale[:, None]
    return solution


@vector_kernel
def _conjugate_gradients(
    starts: np.ndarray, targets: np.ndarray, weights: np.ndarray, residual: np.ndarray, tolerance: float
) -> np.ndarray:
    """For I − weights. Directions are rounded to single precision, which halves what each edge fetches."""
    n, width = residual.shape
    solution, direction, pushed = np.zeros((n, width)), residual.astype(np.float32), np.empty((n, width))
    error = (residual * residual).sum(axis=0)
    goal = tolerance**2 * error
    for _ in range(_MOST_STEPS):
        if (error <= goal).all():
            break
        curvature, slope, following = np.zeros(width), np.zeros(width), np.zeros(width)
        for node in range(n):
            _push(direction, node, targets[starts[node] : starts[node + 1]], weights[starts[node] :], pushed[node])
            for k in range(width):
                curvature[k] += direction[node, k] * pushed[node, k]
                slope[k] += direction[node, k] * residual[node, k]
        step = np.where((error > goal) & (curvature > 0), slope / curvature, 0.0)
        for node in range(n):
            for k in range(width):
                solution[node, k] += step[k] * direction[node, k]
                residual[node, k] -= step[k] * pushed[node, k]
                following[k] += residual[node, k] ** 2
        kept, error = np.where(error > goal, following / error, 0.0), following
        for node in range(n):
            for k in range(width):
                direction[node, k] = residual[node, k] + kept[k] * direction[node, k]
    return solution


@vector_kernel
def _push(direction: np.ndarray, node: int, others: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = direction[node, k]
    whole = len(others) & ~3
    for at in range(0, whole, 4):  # four edges at a time, so that each sum is stored less often
        a, b, c, d = others[at], others[at + 1], others[at + 2], others[at + 3]
        p, q, r, s = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        for k in range(len(out)):
            out[k] -= p * direction[a, k] + q * direction[b, k] + r * direction[c, k] + s * direction[d, k]
    for at in range(whole, len(others)):
        for k in range(len(out)):
            out[k] -= weights[at] * direction[others[at], k]
