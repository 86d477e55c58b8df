"""Each patient's candidate neighbours in a large cohort.

Every pair is compared, a block at a time and in single precision where the measure allows; only the
best few are scored exactly. Graph and tree searches skip pairs, and on noisy omics miss many neighbours.
"""

import numpy as np
from scipy import sparse

from psn.jit import kernel, uniform, vector_kernel
from psn.nearest import TIE, from_entries
from psn.networks.similarity import Similarity

LISTED = 2  # candidates per neighbour
_SINGLE_ERROR = 1e-5


def shortlist(
    measure: Similarity,
    rows: np.ndarray,
    rough: np.ndarray,
    k: int,
    salts: np.ndarray,
    radius: np.ndarray | None = None,
) -> sparse.csr_array:
    """The exact similarities of embedded `rows` to the nodes that `rough` ranks first, or has inside their `radius`.

    Each row's salt draws lots among tied nodes. IDs must not decide that, since they may be sorted by outcome.
    """
    n, count = rough.shape[1], min(LISTED * k, rough.shape[1] - (radius is None))
    pairs = (np.arange(len(rows))[:, None] * n + _largest(rough, count, salts)).ravel()
    if radius is not None:
        inside = radius + TIE * np.abs(radius)
        near = np.flatnonzero(rough > (inside - _SINGLE_ERROR * (rough.dtype == np.float32)).astype(rough.dtype))
        pairs = np.r_[pairs, near[_exact(measure, rows, rough, near) > inside[near % n]]]
    pairs = np.unique(pairs)
    return from_entries(pairs // n, pairs % n, _exact(measure, rows, rough, pairs), rough.shape)


def _exact(measure: Similarity, rows: np.ndarray, rough: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    row, column = np.divmod(pairs, rough.shape[1])
    if rough.dtype == float:
        return rough[row, column]
    return _inner_products(np.ascontiguousarray(rows), measure.nodes_, row, column)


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
def _largest(block: np.ndarray, count: int, salts: np.ndarray) -> np.ndarray:
    chosen, keys, lot = np.zeros((len(block), count), np.int64), np.empty(count), np.empty(1, np.uint64)
    for i in range(len(block)):
        row, bar = block[i], -np.inf
        keys[:] = -np.inf
        for j in range(len(row)):
            if row[j] < bar:
                continue
            lot[0] = (salts[i] << 32) + j
            key, at = row[j] + abs(row[j]) * TIE * uniform(lot), count - 1
            if key > keys[at]:
                while at and keys[at - 1] < key:
                    keys[at], chosen[i, at] = keys[at - 1], chosen[i, at - 1]
                    at -= 1
                keys[at], chosen[i, at] = key, j
                bar = keys[-1] - 2 * TIE * abs(keys[-1])
    return chosen
