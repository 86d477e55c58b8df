from collections import Counter

import numpy as np
import pytest

from psn.jit import random_stream
from psn.models._cuts import SHORT, best_cut, random_cut, sort_keys


def node(seed, size, targets, n=200):
    """A node's values, with ties, and what the searches take."""
    random = np.random.default_rng(seed)
    columns = random.integers(0, [[3], [20], [10**6]], (3, n)).astype(np.float32)
    here, weights = random.permutation(n)[:size], random.integers(1, 4, size).astype(float)
    y = random.normal(size=(targets, size))
    sums = np.vstack([weights * (y - np.average(y, axis=1, weights=weights)[:, None]), weights])
    batch = np.ascontiguousarray(np.pad(sort_keys(columns)[:, here], [(0, 0), (0, SHORT)]))
    return columns[:, here], y, weights, batch, sums


def squared_error(y, weights):
    return (weights * (y - np.average(y, axis=1, weights=weights)[:, None]) ** 2).sum()


def reduction(y, weights, left):
    return squared_error(y, weights) - sum(squared_error(y[:, side], weights[side]) for side in (left, ~left))


@pytest.mark.parametrize(("size", "min_leaf"), [(2, 1), (9, 3), (SHORT, 1), (SHORT + 1, 5), (200, 1)])
@pytest.mark.parametrize("targets", [1, 3])
def test_the_best_cut_is_that_of_an_exhaustive_search(size, min_leaf, targets):
    for seed in range(5):
        values, y, weights, batch, sums = node(seed, size, targets)
        sides = [own <= cut for own in values for cut in np.unique(own)]
        expected = max(reduction(y, weights, left) for left in sides if min_leaf <= left.sum() <= size - min_leaf)
        room = np.empty((2, 200), np.uint32), np.zeros(4, np.uint64), np.empty(200)
        gain, row, cut = best_cut(batch, 3, size, sums, weights.sum(), min_leaf, -1.0, *room)
        assert gain * weights.sum() == pytest.approx(expected)
        assert reduction(y, weights, batch[row, :size] <= cut) == pytest.approx(expected)


@pytest.mark.parametrize("column", range(3))
def test_a_random_cut_follows_a_uniform_rank_and_keeps_ties_together(column):
    size, min_leaf, draws, stream = 12, 3, 3000, random_stream(0)
    values, y, weights, batch, sums = node(1, size, 2)
    own, found = values[column], Counter()
    for _ in range(draws):
        gain, row, cut = random_cut(batch[column:], 1, size, sums, weights.sum(), min_leaf, -1.0, stream)
        left = batch[column, :size] <= cut
        if row >= 0 and not found[left.sum()]:
            assert gain * weights.sum() == pytest.approx(reduction(y, weights, left))
        found[left.sum() if row >= 0 else "none"] += 1
    reached = [(own <= cut).sum() for cut in np.sort(own)[min_leaf - 1 : size - min_leaf]]
    expected = Counter(count if count <= size - min_leaf else "none" for count in reached)
    assert {key: count / draws for key, count in found.items()} == pytest.approx(
        {key: count / len(reached) for key, count in expected.items()}, abs=0.03
    )
