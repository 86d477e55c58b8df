"""Closeness and load, from a shortest-path search per node or, on a large graph, per sampled node.

An edge's length is 1 / weight.
"""

import numpy as np
from scipy import sparse

from psn.graph import Matrix, as_sparse, components, is_approximated, kernel_arrays, submatrix
from psn.jit import kernel, vector_kernel
from psn.nearest import with_entries
from psn.scaling import reciprocal

SOURCES = 1024  # per component of a large graph


def closeness_and_load(weights: Matrix) -> tuple[np.ndarray, np.ndarray]:
    links = as_sparse(weights if sparse.issparse(weights) else _without_detoured_edges(weights))
    n, random = links.shape[0], np.random.default_rng(0)
    closeness, load = np.zeros((2, n))
    for nodes in components(links):
        inside, size = as_sparse(submatrix(links, nodes)), len(nodes)
        sampled = is_approximated(weights) and size > SOURCES
        sources = np.sort(random.permutation(size)[:SOURCES]) if sampled else np.arange(size)
        total, carried = _search_from(sources, *kernel_arrays(with_entries(inside, 1 / inside.data)), sampled)
        others = len(sources) - np.isin(np.arange(size), sources)
        closeness[nodes], load[nodes] = (size - 1) / (n - 1) * others * reciprocal(total), carried * (size - 1) / others
    return closeness, load / max((n - 1) * (n - 2), 1)


def _without_detoured_edges(weights: np.ndarray) -> np.ndarray:
    """Drop the edges that lie on no shortest path, which in a dense network are most of them."""
    with np.errstate(divide="ignore", over="ignore"):
        length = (1 / weights).astype(np.float32)
    distance = length.copy()
    _floyd_warshall(distance)
    return weights * (length * np.float32(1 - 1e-3) <= distance)  # far beyond single-precision error


@vector_kernel
def _floyd_warshall(distance: np.ndarray) -> None:
    for via in range(len(distance)):
        onward = distance[via].copy()
        for row in distance:
            first = row[via]
            for target in range(len(row)):
                detour = first + onward[target]
                row[target] = detour if detour < row[target] else row[target]


@kernel
def _search_from(
    sources: np.ndarray, starts: np.ndarray, targets: np.ndarray, lengths: np.ndarray, sampled: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's summed distance to the sources, and what it carries from them.

    From `sampled` sources a path counts twice the share of it that lies behind the node (Geisberger et al., 2008).
    Its two directions still sum to 2, and a source's neighbours are not overrated.
    """
    n = len(starts) - 1
    total, load = np.zeros(n), np.zeros(n)
    distance, flow = np.empty(n), np.empty(n)
    order, parent, parents = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    heap, place = np.empty(n, np.int64), np.empty(n, np.int64)
    for source in sources:
        distance[:] = np.inf
        distance[source], heap[0], waiting, reached = 0.0, source, 1, 0
        while waiting:
            node = heap[0]
            waiting -= 1
            _sift_down(heap, place, distance, waiting)
            order[reached], place[node], flow[node] = node, -1 - reached, 0.0  # settled places are negative
            reached += 1
            here = distance[node]
            total[node] += here
            ends, steps = targets[starts[node] : starts[node + 1]], lengths[starts[node] : starts[node + 1]]
            for edge in range(len(ends)):
                other, through = ends[edge], here + steps[edge]
                if through > distance[other]:
                    continue
                if through < distance[other]:
                    if distance[other] == np.inf:
                        place[other] = waiting
                        waiting += 1
                    distance[other], parent[other], parents[other] = through, node, 1
                    _sift_up(heap, place, distance, int(other))
                elif place[other] >= 0:
                    parents[other] += 1
        for rank in range(reached - 1, 0, -1):
            node = order[rank]
            load[node] += flow[node] * (2 * distance[node] if sampled else 1)
            flow[node] += 1 / distance[node] if sampled else 1
            # As in networkx, a direct edge that is a shortest path carries everything.
            if parents[node] == 1 or parent[node] == source:
                flow[parent[node]] += flow[node]
                continue
            for edge in range(starts[node], starts[node + 1]):
                other = targets[edge]
                if place[other] > place[node] and distance[other] + lengths[edge] == distance[node]:
                    flow[other] += flow[node] / parents[node]
    return total, load


@kernel
def _sift_up(heap: np.ndarray, place: np.ndarray, key: np.ndarray, node: int) -> None:
    at = place[node]
    while at and key[heap[(at - 1) >> 1]] > key[node]:
        heap[at] = heap[(at - 1) >> 1]
        place[heap[at]] = at
        at = (at - 1) >> 1
    heap[at], place[node] = node, at


@kernel
def _sift_down(heap: np.ndarray, place: np.ndarray, key: np.ndarray, size: int) -> None:
    """Refill the root with the entry just past the heap's end."""
    node, at = heap[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += key[heap[child + 1]] < key[heap[child]]  # at the end this looks at `node`, which is harmless
        if key[heap[child]] >= key[node]:
            break
        heap[at], place[heap[child]] = heap[child], at
        at = child
    heap[at], place[node] = node, at
