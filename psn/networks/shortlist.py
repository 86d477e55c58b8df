"""Each patient's candidate neighbours in a large cohort.

Every pair is compared, a block at a time and in single precision where the measure allows; only the
best few are scored exactly. Graph and tree searches skip pairs, and on noisy omics miss many neighbours.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psn.jit import kernel, mixed, vector_kernel
from psn.nearest import TIE, from_entries
from psn.networks.similarity import Similarity

LISTED = 2  # candidates per neighbour
_SINGLE_ERROR = 1e-5
_STRETCH = 128  # columns screened against one bar


def node_shortlists(measure: Similarity, blocks: Iterable[tuple[int, np.ndarray]], k: int) -> sparse.csr_array:
    """The exact similarities of each node to those that it ranks first.

    A block sets the nodes from some start on against each other, and so serves both ends of a pair.
    """
    n = len(measure.nodes_)
    lists = _Lists.empty(n, min(LISTED * k, n - 1), measure.floor, among_nodes=True)
    for start, rough in blocks:
        _offer(rough, start, lists)
    pairs, found = lists.best(n, k)
    return _from_pairs(pairs, found if rough.dtype == float else _exact(measure, measure.nodes_, pairs), (n, n))


def shortlist(measure: Similarity, rows: np.ndarray, rough: np.ndarray, k: int, radius: np.ndarray) -> sparse.csr_array:
    """The exact similarities of embedded `rows` to the nodes that `rough` ranks first, or has inside their `radius`."""

    def exact(pairs: np.ndarray) -> np.ndarray:
        return rough.ravel()[pairs] if rough.dtype == float else _exact(measure, rows, pairs)

    n, inside = rough.shape[1], radius + TIE * np.abs(radius)
    lists = _Lists.empty(len(rows), min(LISTED * k, n), measure.floor, among_nodes=False)
    _offer(rough, 0, lists)
    near = np.flatnonzero(rough > (inside - _SINGLE_ERROR * (rough.dtype == np.float32)).astype(rough.dtype))
    pairs = np.union1d(lists.best(n, lists.places)[0], near[exact(near) > inside[near % n]])
    return _from_pairs(pairs, exact(pairs), rough.shape)


class _Lists(NamedTuple):
    """Each row's best nodes so far. There is room for as many again, so that they are seldom sifted."""

    places: int
    among_nodes: bool
    values: np.ndarray
    nodes: np.ndarray
    sizes: np.ndarray
    bars: np.ndarray  # the key that an entry must pass

    @staticmethod
    def empty(rows: int, places: int, floor: float, *, among_nodes: bool) -> "_Lists":
        values, nodes = np.full((rows, 2 * places), -np.inf), np.zeros((rows, 2 * places), np.int32)
        return _Lists(places, among_nodes, values, nodes, np.zeros(rows, int), np.full(rows, floor))

    def best(self, n: int, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The entries that may be among their row's first k, as ascending row × n + node, and their values."""
        _sift_all(self)
        least = np.partition(self.values, -k, axis=1)[:, -k, None] - 2 * _SINGLE_ERROR
        wanted = np.flatnonzero(self.values > least)
        pairs = wanted // self.values.shape[1] * n + self.nodes.ravel()[wanted]
        order = np.argsort(pairs)
        return pairs[order], self.values.ravel()[wanted[order]]


def _from_pairs(pairs: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> sparse.csr_array:
    return from_entries(*np.divmod(pairs, shape[1]), values, shape)


def _exact(measure: Similarity, rows: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return _inner_products(np.ascontiguousarray(rows), measure.nodes_, *np.divmod(pairs, len(measure.nodes_)))


@vector_kernel
def _inner_products(rows: np.ndarray, nodes: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    products = np.zeros(len(row))
    for pair in range(len(row)):
        first, second, total = rows[row[pair]], nodes[column[pair]], 0.0
        for feature in range(len(first)):
            total += first[feature] * second[feature]
        products[pair] = total
    return products


@kernel
def _key(value: float, row: int, node: int, among_nodes: bool) -> float:
    """Lots are drawn among tied nodes. IDs must not decide that, since they may be sorted by outcome.

    Attached patients all draw the same lots, so that their edges do not depend on their place in a batch.
    """
    return value + abs(value) * TIE * mixed(np.uint64((among_nodes * (row + 1) << 32) + node))


@kernel
def _offer(block: np.ndarray, start: int, lists: _Lists) -> None:
    _, among_nodes, values, nodes, sizes, bars = lists
    hits, keys = np.empty(_STRETCH + 1, np.uint32), np.empty(values.shape[1])
    for i in range(len(block)):
        for first in range(i + 1 if among_nodes else 0, block.shape[1], _STRETCH):
            row, bar, theirs, found = block[i, first : first + _STRETCH], bars[start + i], bars[start + first :], 0
            for j in range(len(row)):  # without a branch, which would often be mispredicted
                hits[found] = j
                found += row[j] + abs(row[j]) * TIE > (min(bar, theirs[j]) if among_nodes else bar)
            for hit in range(found):
                value, owner, node = np.float64(row[hits[hit]]), start + i, start + first + hits[hit]
                for _ in range(1 + among_nodes):
                    values[owner, sizes[owner]], nodes[owner, sizes[owner]] = value, node
                    sizes[owner] += _key(value, owner, node, among_nodes) > bars[owner]
                    if sizes[owner] == len(keys):
                        _sift(lists, owner, keys)
                    owner, node = node, owner


@kernel
def _sift(lists: _Lists, row: int, keys: np.ndarray) -> None:
    values, nodes, size, kept = lists.values[row], lists.nodes[row], lists.sizes[row], 0
    for at in range(size):
        keys[at] = _key(values[at], row, nodes[at], lists.among_nodes)
    low, high, ahead = lists.bars[row], np.inf, 0
    for at in range(size):  # finds the last place's key by counting, which runs in vector instructions
        if (low < keys[at]) & (keys[at] < high):
            pivot, reaching = keys[at], 0
            for other in range(size):
                reaching += keys[other] >= pivot
            if reaching >= lists.places:
                low = pivot
            else:
                high, ahead = pivot, reaching
    tied_places = lists.places - ahead
    for at in range(size):
        values[kept], nodes[kept] = values[at], nodes[at]
        tied_places -= keys[at] == low
        kept += (keys[at] > low) | ((keys[at] == low) & (tied_places >= 0))
    lists.sizes[row], lists.bars[row] = kept, low
    values[kept:] = -np.inf


@kernel
def _sift_all(lists: _Lists) -> None:
    keys = np.empty(lists.values.shape[1])
    for row in range(len(lists.values)):
        _sift(lists, row, keys)
