"""The k-nearest-neighbour rule, with ties sharing the k-th place."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from psn.stored import Stored

# Similarities this close (relatively) are equal: BLAS rounds differently from row to row.
TIE = 1e-10
_BLOCK_CELLS = 2**21


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of rows small enough that a block of similarities takes a few megabytes. Never none."""
    height = max(_BLOCK_CELLS // max(columns, 1), 64)
    return (slice(start, min(start + height, rows)) for start in range(0, max(rows, 1), height))


def _membership(similarity: np.ndarray, radius: np.ndarray, share: np.ndarray) -> np.ndarray:
    slack = TIE * np.abs(radius)
    return np.where(similarity > radius + slack, 1.0, (similarity >= radius - slack) * share)


def _kth_place(similarity: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Per row, the k-th largest similarity and the share that each patient tied there gets."""
    k = min(k, similarity.shape[1])
    radius = np.partition(similarity, -k, axis=1)[:, -k, None].copy()  # a view would keep the whole block alive
    slack = TIE * np.abs(radius)
    above = np.count_nonzero(similarity > radius + slack, axis=1)
    tied = np.count_nonzero(similarity >= radius - slack, axis=1) - above
    return radius[:, 0], (k - above) / tied


def nearest_shares(similarity: np.ndarray, k: int) -> np.ndarray:
    """1 for each row's k most similar columns; those tied at the k-th place share what is left."""
    radius, share = _kth_place(similarity, k)
    return _membership(similarity, radius[:, None], share[:, None])


class NearestNeighbours(Stored):
    """Links two patients when either is among the other's `k` most similar.

    A similarity at or below `floor` is never a link, which is also how a patient excludes itself.
    """

    def __init__(self, k: int, floor: float = 0.0) -> None:
        self.k = k
        self.floor = floor

    def fit_links(self, blocks: Iterable[np.ndarray]) -> tuple[sparse.csr_array, np.ndarray]:
        """From blocks of rows of the similarity matrix: symmetric shares, and each one's similarity."""
        radii, shares, links, start = [], [], [], 0
        for block in blocks:
            radius, share = _kth_place(block, self.k)
            lowest = np.maximum(radius - TIE * np.abs(radius), np.nextafter(self.floor, np.inf))
            row, column = np.nonzero(block >= lowest[:, None])
            found = block[row, column]
            links.append((row + start, column, found, _membership(found, radius[row], share[row])))
            radii.append(radius)
            shares.append(share)
            start += len(block)
        self.radius_, self.share_ = np.concatenate(radii), np.concatenate(shares)
        row, column, found, share = map(np.concatenate, zip(*links, strict=True))
        return _union(row, column, found, share, start)

    def attach(self, similarity: np.ndarray) -> np.ndarray:
        """Shares for new rows: their own k nearest, and every node whose frozen radius holds them."""
        own = nearest_shares(similarity, self.k)
        return np.maximum(own, _membership(similarity, self.radius_, self.share_)) * (similarity > self.floor)


def _union(
    row: np.ndarray, column: np.ndarray, similarity: np.ndarray, share: np.ndarray, n: int
) -> tuple[sparse.csr_array, np.ndarray]:
    pair = np.minimum(row, column) * n + np.maximum(row, column)
    order = np.argsort(-share, kind="stable")
    once = order[np.unique(pair[order], return_index=True)[1]]
    source, target = np.r_[row[once], column[once]], np.r_[column[once], row[once]]
    order = np.lexsort([target, source])
    link = np.tile(once, 2)[order]
    starts = np.searchsorted(source[order], np.arange(n + 1))
    return sparse.csr_array((share[link], target[order], starts), shape=(n, n)), similarity[link]
