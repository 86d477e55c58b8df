"""Where the report draws each patient: Fruchterman and Reingold's forces.

igraph's version keeps neighbours no nearer and is many times slower. Its DrL and UMAP hide patients under others.
benchmarks/bench_layout.py compares them.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from psn.jit import vector_kernel

_ROUNDS = 150
_GRAVITY = 0.01  # keeps separate pieces from drifting far apart
_SMALL, _RIM = 0.1, 1.1  # as shares of the largest piece's patients, and of the large pieces' extent
_SPACING = 24  # pixels


def positions(n: int, edges: list[tuple[int, int]]) -> list[list[int]]:
    """The pixel coordinates of `n` patients. The same edges always give the same picture."""
    linked, pairs = np.unique(np.array(edges, np.int64), return_inverse=True)
    pairs, points = pairs.reshape(-1, 2).astype(np.int64), np.zeros((n, 2), int)
    if len(linked):
        found = ((np.random.default_rng(0).random((2, len(linked))) - 0.5) * np.sqrt(len(linked))).astype(np.float32)
        _settle(found[0], found[1], pairs)
        points[linked] = to_pixels(_gathered(found.T, pairs))
    # Forces would push patients without edges far out, so they stand in rows below the others.
    alone = np.setdiff1d(np.arange(n), linked)
    (left, _), (right, bottom) = points.min(axis=0, initial=0), points.max(axis=0, initial=0)
    row, column = np.divmod(np.arange(len(alone)), max((right - left) // _SPACING + 1, int(np.sqrt(len(alone))), 1))
    points[alone] = np.c_[left + _SPACING * column, bottom + _SPACING * (row + 2)]
    return points.tolist()


def _gathered(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """With small separate pieces moved in to the rim of the large ones, whose picture they would shrink."""
    n = len(points)
    piece = connected_components(coo_array((np.ones(len(edges)), edges.T), (n, n)), directed=False)[1]
    sizes = np.bincount(piece)
    is_large = sizes >= _SMALL * sizes.max()
    low, high = points[is_large[piece]].min(axis=0), points[is_large[piece]].max(axis=0)
    points = points - (low + high) / 2
    centres = np.column_stack([np.bincount(piece, axis) / sizes for axis in points.T])
    beyond = (np.abs(centres) / np.maximum(_RIM * (high - low) / 2, 1e-6)).max(axis=1)
    return points - (centres * (1 - 1 / np.maximum(beyond, 1))[:, None])[piece]


def to_pixels(points: np.ndarray) -> list[list[int]]:
    """Scale points around the origin so that the drawing's area grows with their number."""
    n = len(points)
    return (points / (points.std() if n > 1 else 1) * 9 * np.sqrt(n + 100)).round().astype(int).tolist()


@vector_kernel
def _settle(x: np.ndarray, y: np.ndarray, edges: np.ndarray) -> None:
    n, force = len(x), np.empty((len(x), 2))
    for done in range(_ROUNDS):
        for i in range(n):
            across = up = np.float32(0)
            for j in range(n):
                dx, dy = x[i] - x[j], y[i] - y[j]
                push = np.float32(1) / (dx * dx + dy * dy + np.float32(1e-6))
                across += dx * push
                up += dy * push
            pull = _GRAVITY * np.hypot(x[i], y[i])
            force[i, 0], force[i, 1] = across - x[i] * pull, up - y[i] * pull
        for edge in range(len(edges)):
            for end in range(2):
                i, j = edges[edge, end], edges[edge, 1 - end]
                pull = np.hypot(x[i] - x[j], y[i] - y[j])
                force[i, 0] -= (x[i] - x[j]) * pull
                force[i, 1] -= (y[i] - y[j]) * pull
        reach = np.sqrt(n) / 10 * (1 - done / _ROUNDS)
        for i in range(n):
            step = reach / max(np.hypot(force[i, 0], force[i, 1]), reach)
            x[i] += force[i, 0] * step
            y[i] += force[i, 1] * step
