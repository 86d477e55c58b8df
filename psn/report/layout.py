"""Where the report draws each patient: Fruchterman and Reingold's forces.

igraph's version keeps neighbours no nearer and is many times slower. Its DrL and UMAP hide patients under others.
benchmarks/bench_layout.py compares them.
"""

import numpy as np

from psn.jit import vector_kernel

_ROUNDS = 150
_GRAVITY = 0.01  # keeps separate pieces from drifting far apart


def positions(n: int, edges: list[tuple[int, int]]) -> list[list[int]]:
    """The pixel coordinates of `n` patients. The same edges always give the same picture."""
    points = ((np.random.default_rng(0).random((2, n)) - 0.5) * np.sqrt(n)).astype(np.float32)
    _settle(points[0], points[1], np.array(edges, np.int64).reshape(-1, 2))
    return to_pixels(points.T)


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
