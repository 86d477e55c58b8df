"""Similarity network fusion of large cohorts, in which each row keeps only its heaviest entries.

What is dropped is spread thin and would never become a heavy edge, so only its sum per row is carried along.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psn.graph import as_sparse, kernel_arrays
from psn.jit import kernel
from psn.nearest import entry_rows, from_entries, heaviest, weighted, with_entries
from psn.scaling import reciprocal

ROUNDS = 6  # after so many rounds only the thin part still changes


class State(NamedTuple):
    """A view's matrix without its diagonal, which is ½, and each row's dropped sum."""

    kept: sparse.csr_array
    dropped: np.ndarray


def cross_diffuse_sparse(
    views: list[sparse.csr_array], k: int, iterations: int, most: int
) -> tuple[sparse.csr_array, list[sparse.csr_array], list[np.ndarray]]:
    """As `cross_diffuse`, and the full row sums of the matrices that carry a new patient's row."""
    held = np.column_stack([view.sum(axis=1) > 0 for view in views])
    states = [_normalised(view, view.sum(axis=1)) for view in views]
    local = [_local_kernel(state.kept, k, present) for state, present in zip(states, held.T, strict=True)]
    for _ in range(min(iterations, ROUNDS)):
        states = [_diffused(step, *_mean_of_others(states, held, view), most) for view, step in enumerate(local)]
    onward, sums = [], []
    for view, step in enumerate(local):
        middle, dropped = _mean_of_others(states, held, view)
        onward.append(_top_product(middle, as_sparse(step.T), most))
        sums.append(middle @ step.sum(axis=0) + dropped)
    fused = _mean(states, held)
    return _normalised(fused.kept, fused.kept.sum(axis=1) + fused.dropped).kept, onward, sums


def _normalised(matrix: sparse.csr_array, sums: np.ndarray) -> State:
    quarter = reciprocal(4 * sums)
    kept = weighted(matrix, quarter[entry_rows(matrix)] + quarter[matrix.indices])
    typical = np.count_nonzero(sums) / (4 * sums.sum() or 1)
    return State(kept, np.maximum(sums - matrix.sum(axis=1), 0) * (quarter + typical))


def _local_kernel(state: sparse.csr_array, k: int, present: np.ndarray) -> sparse.csr_array:
    step = as_sparse(heaviest(state, k - 1) + sparse.diags_array(present / 2))
    return weighted(step, reciprocal(step.sum(axis=1))[entry_rows(step)])


def _holders(matrix: sparse.csr_array, held: np.ndarray) -> np.ndarray:
    return np.count_nonzero(held[entry_rows(matrix)] & held[matrix.indices], axis=1)


def _mean(states: list[State], held: np.ndarray) -> State:
    """Over the views that hold both patients."""
    total = sum((state.kept for state in states[1:]), states[0].kept)
    holders = held.shape[1] if held.all() else np.maximum(_holders(total, held), 1)
    dropped = sum(state.dropped for state in states) * reciprocal(held.sum(axis=1))
    return State(with_entries(total, total.data / holders), dropped)


def _mean_of_others(states: list[State], held: np.ndarray, view: int) -> tuple[sparse.csr_array, np.ndarray]:
    """With its diagonal. Where no other view holds a pair, the view's own entry."""
    own, others = states[view], np.delete(held, view, axis=1)
    mean, dropped = _mean(states[:view] + states[view + 1 :], others)
    if not others.all():
        mean = mean + weighted(own.kept, _holders(own.kept, others) == 0)
        dropped = np.where(others.any(axis=1), dropped, own.dropped)
    return as_sparse(mean + sparse.diags_array(held.any(axis=1) / 2)), dropped


def _diffused(step: sparse.csr_array, middle: sparse.csr_array, dropped: np.ndarray, most: int) -> State:
    found = _top_product(_top_product(step, middle, most), as_sparse(step.T), most)
    sums = step @ (middle @ step.sum(axis=0) + dropped) - found.diagonal()
    found = as_sparse(weighted(found, entry_rows(found) != found.indices))
    return _normalised(found.maximum(found.T).tocsr(), sums)


def _top_product(left: sparse.csr_array, right: sparse.csr_array, most: int) -> sparse.csr_array:
    columns, values = _largest_products(*kernel_arrays(left), *kernel_arrays(right), most)
    row, place = np.nonzero(values)
    return as_sparse(from_entries(row, columns[row, place], values[row, place], left.shape))


@kernel
def _largest_products(
    left_starts: np.ndarray,
    left_targets: np.ndarray,
    left_weights: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    n = len(starts) - 1
    columns, values = np.zeros((n, most), np.int32), np.zeros((n, most))
    sums, touched = np.zeros(n), np.empty(n + 1, np.int32)
    for row in range(n):
        count = 0
        for entry in range(left_starts[row], left_starts[row + 1]):
            via, factor = left_targets[entry], left_weights[entry]
            for edge in range(starts[via], starts[via + 1]):
                touched[count] = targets[edge]
                count += sums[targets[edge]] == 0
                sums[targets[edge]] += factor * weights[edge] + 1e-300
        found = sums[touched[:count]]
        bar, taken = np.partition(found, count - most - 1)[count - most - 1] if count > most else 0.0, 0
        for at in range(count):
            sums[touched[at]] = 0
            if found[at] > bar:
                columns[row, taken], values[row, taken] = touched[at], found[at]
                taken += 1
    return columns, values
