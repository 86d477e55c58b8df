"""The k-nearest-neighbour rule, with ties sharing the k-th place."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse

from psn.stored import Stored

Matrix: TypeAlias = np.ndarray | sparse.csr_array

# Similarities this close (relatively) are equal: BLAS rounds differently from row to row.
TIE = 1e-10
_BLOCK_CELLS = 2**21


def row_blocks(rows: int, columns: int, least: int = 64) -> Iterator[slice]:
    """Slices of rows small enough that a block of similarities takes a few megabytes. Never none."""
    height = max(_BLOCK_CELLS // max(columns, 1), least)
    return (slice(start, min(start + height, rows)) for start in range(0, max(rows, 1), height))


def entry_rows(matrix: sparse.csr_array) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def from_entries(row: np.ndarray, column: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> sparse.csr_array:
    """From entries in the order of their rows. A similarity of 0 stays an entry."""
    return sparse.csr_array((values, column, np.searchsorted(row, np.arange(shape[0] + 1))), shape=shape)


def with_entries(pattern: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, pattern.indices, pattern.indptr), pattern.shape)


def heaviest(weights: Matrix, k: int) -> sparse.csr_array:
    """Each row's k largest weights; those tied at the k-th place share what is left."""
    rule = NearestNeighbours(k)
    found = rule.contenders(weights)
    return weighted(found, rule.own_shares(found)[0])


def _placed(similarity: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each similarity is above its radius, and whether it ties with it."""
    slack = TIE * np.abs(radius)
    above = similarity > radius + slack
    return above, ~above & (similarity >= radius - slack)


class NearestNeighbours(Stored):
    """Links two patients when either is among the other's `k` most similar.

    Similarities are dense rows, or sparse ones that list the only candidates. One at or below `floor`
    is never a link, which is also how a patient excludes itself. Links come as a matrix of shares,
    and the similarity at each of its entries.
    """

    def __init__(self, k: int, floor: float = 0.0) -> None:
        self.k = k
        self.floor = floor

    def contenders(self, similarity: Matrix, radius: np.ndarray | None = None) -> sparse.csr_array:
        """The entries that may be links: within their row's k largest, or within their column's `radius`."""
        if not isinstance(similarity, np.ndarray):
            kept = similarity.data > self.floor
            entries = entry_rows(similarity)[kept], similarity.indices[kept], similarity.data[kept]
            return from_entries(*entries, similarity.shape)
        k, kth = min(self.k, similarity.shape[1]), np.empty((len(similarity), 1))
        for start in range(0, len(kth), 32):  # partitioning copies, and a small copy stays in cache
            kth[start : start + 32, 0] = np.partition(similarity[start : start + 32], -k)[:, -k]
        within = similarity >= self._lowest(kth)
        if radius is not None:
            within |= similarity >= self._lowest(radius)
        row, column = np.divmod(np.flatnonzero(within), similarity.shape[1])
        return from_entries(row, column, similarity[row, column], similarity.shape)

    def _lowest(self, radius: np.ndarray) -> np.ndarray:
        return np.maximum(radius - TIE * np.abs(radius), np.nextafter(self.floor, np.inf))

    def own_shares(self, found: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each entry's share of a place in its row. Per row, the k-th similarity and the share of one tied there."""
        row, n = entry_rows(found), found.shape[0]
        full = np.diff(found.indptr) >= self.k
        radius = np.full(n, self.floor)
        order = np.argsort(-found.data)
        by_row = np.sort(row[order] * len(row) + np.arange(len(row)))  # several times faster than `lexsort`
        radius[full] = found.data[order[by_row[found.indptr[:-1][full] + self.k - 1] % len(row)]]
        above, tied = _placed(found.data, radius[row])
        share = np.minimum((self.k - np.bincount(row, above, n)) / np.maximum(np.bincount(row, tied, n), 1), 1)
        return above + tied * share[row], radius, share

    def fit_links(self, blocks: Iterable[Matrix]) -> tuple[sparse.csr_array, np.ndarray]:
        """The symmetric links, from blocks of rows of the similarity matrix."""
        parts = [self.contenders(block) for block in blocks]
        found = sparse.vstack(parts, format="csr") if len(parts) > 1 else parts[0]
        shares, self.radius_, self.share_ = self.own_shares(found)
        return _union(found, shares)

    def attach(self, similarity: Matrix) -> tuple[sparse.csr_array, np.ndarray]:
        """New rows' links: their own k nearest, and every node whose frozen radius holds them."""
        found = self.contenders(similarity, self.radius_)
        above, tied = _placed(found.data, self.radius_[found.indices])
        held = above + tied * self.share_[found.indices]
        return with_entries(found, np.maximum(self.own_shares(found)[0], held)), found.data


def weighted(shares: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    return with_entries(shares, shares.data * weights)


def _union(found: sparse.csr_array, shares: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Each pair in both directions, by the entry with the larger share."""
    order = np.argsort(-shares, kind="stable")
    priority = np.empty(len(order), int)
    priority[order] = np.arange(len(order), 0, -1)
    directed = with_entries(found, priority * (shares > 0))
    both = directed.maximum(directed.T)
    both.sort_indices()
    link = order[len(order) - both.data]
    return with_entries(both, shares[link]), found.data[link]
