"""Where to cut a tree's node, given a batch of columns.

A row of `batch` has one column's keys of the node's `size` patients. `sums` has a row of their weighted
deviations for each target, and a last row of their weights. Both searches return the highest gain, the row that
beat `best` with it (or −1), and the largest key that goes left.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from psn.jit import below, kernel, vector_kernel

MOST_PATIENTS = 2**16
BATCH = 8  # columns fetched together, so that their cache misses overlap
SHORT = 32  # a node up to this size is sorted by counting
_PLACE = np.uint32(MOST_PATIENTS - 1)


def sort_keys(columns: np.ndarray) -> np.ndarray:
    """Per row and patient: in the low 16 bits a place in the order, and in the high ones a rank that ties share."""
    keys = np.empty(columns.shape, np.uint32)
    for start in range(0, len(columns), 256):
        part = slice(start, start + 256)
        _fill_keys(columns[part], np.argsort(columns[part]), keys[part])
    return keys


@kernel
def _fill_keys(columns: np.ndarray, orders: np.ndarray, keys: np.ndarray) -> None:
    for j in range(len(columns)):
        rank, previous = 0, columns[j, orders[j, 0]]
        for place in range(columns.shape[1]):
            patient = orders[j, place]
            rank += columns[j, patient] > previous
            keys[j, patient], previous = rank << 16 | place, columns[j, patient]


@vector_kernel
def random_cut(
    batch: np.ndarray,
    count: int,
    size: int,
    sums: np.ndarray,
    weight: float,
    min_leaf: int,
    best: float,
    stream: np.ndarray,
) -> tuple[float, int, int]:
    """In each column, the first gap between values from a random patient on. That needs no sorting."""
    winner, last_left = -1, 0
    for row in range(count):
        reached, pivot = 0, np.uint32(0)
        while not min_leaf <= reached <= size - min_leaf:
            pivot, reached = batch[row, below(stream, size)], 0
            for at in range(size):
                reached += batch[row, at] <= pivot
        cut, reached, left_weight, gain = np.uint32(pivot | _PLACE), 0, 0.0, 0.0
        for at in range(size):
            reached += batch[row, at] <= cut
            left_weight += sums[len(sums) - 1, at] * (batch[row, at] <= cut)
        if reached > size - min_leaf:
            continue
        for k in range(len(sums) - 1):
            total = 0.0
            for at in range(size):
                total += sums[k, at] * (batch[row, at] <= cut)
            gain += total * total
        balance = left_weight * (weight - left_weight)
        if gain > best * balance:
            best, winner, last_left = gain / balance, row, int(cut)
    return best, winner, last_left


@kernel
def best_cut(
    batch: np.ndarray,
    count: int,
    size: int,
    sums: np.ndarray,
    weight: float,
    min_leaf: int,
    best: float,
    scratch: np.ndarray,
    bits: np.ndarray,
    gains: np.ndarray,
) -> tuple[float, int, int]:
    winner, last_left, order, by_place, weights = -1, 0, scratch[0], scratch[1], sums[len(sums) - 1]
    for row in range(count):
        if size <= SHORT:
            for at in range(size, SHORT):
                batch[row, at] = 2**32 - 1
            for at in range(size):
                key, ahead = batch[row, at], np.uint32(0)
                for other in range(SHORT):
                    ahead = np.uint32(ahead + np.uint32(batch[row, other] < key))
                order[ahead] = at
        else:  # setting and reading bits sorts in linear time
            for at in range(size):
                place = np.uint64(batch[row, at] & _PLACE)
                bits[place >> np.uint64(6)] |= np.uint64(1) << (place & np.uint64(63))
                by_place[place] = at
            filled = np.uint64(0)
            for at in range(len(bits)):
                word, bits[at] = bits[at], 0
                while word:
                    order[filled] = by_place[np.uint64(64 * at) + _trailing_zeros(word)]
                    word &= word - np.uint64(1)
                    filled += np.uint64(1)
        last, others = size - min_leaf, len(sums) > 2
        for k in range(len(sums) - 2):
            running = 0.0
            for at in range(last):
                running += sums[k, order[at]]
                gains[at] = (gains[at] if k else 0.0) + running**2
        running, left_weight, final = 0.0, 0.0, sums[len(sums) - 2]
        for at in range(last):
            running, left_weight = running + final[order[at]], left_weight + weights[order[at]]
            gain, balance = (gains[at] if others else 0.0) + running**2, left_weight * (weight - left_weight)
            if gain > best * balance and at >= min_leaf - 1:
                cut = batch[row, order[at]] | _PLACE
                if cut < batch[row, order[at + 1]]:
                    best, winner, last_left = gain / balance, row, int(cut)
    return best, winner, last_left


@intrinsic
def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.uint64(types.uint64), emit
