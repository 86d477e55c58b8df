"""Tests between groups whose p-values come from shuffling the groups, and so hold for groups of any size."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from psn.outcomes import GroupTest
from psn.scaling import principal_axes

_SHUFFLES, _SHUFFLES_IF_MANY, _MANY = 9999, 1999, 5000
_ENOUGH = 200  # shuffles as extreme as the data, after which p is known to within about 7 % (Besag and Clifford, 1991)
_BLOCK_CELLS = 2**18


def permutation_test(
    name: str, statistic: Callable[[np.ndarray], np.ndarray], labels: np.ndarray, seed: int
) -> GroupTest:
    """`statistic` takes rows of labels, which count from 0, and gives a value for each. A large one is extreme."""
    random, observed = np.random.default_rng(seed), float(statistic(labels[None])[0])
    most, done, extreme = _SHUFFLES if len(labels) <= _MANY else _SHUFFLES_IF_MANY, 0, 0
    while done < most and extreme < _ENOUGH:
        block = np.tile(labels, (min(max(_BLOCK_CELLS // len(labels), 1), most - done), 1))
        extreme += _as_extreme(statistic(random.permuted(block, axis=1, out=block)), observed)
        done += len(block)
    return GroupTest(name, observed, (extreme + 1) / (done + 1))


def _as_extreme(shuffled: np.ndarray, observed: float) -> int:
    return int(np.count_nonzero(shuffled >= observed * (1 - 1e-9) - 1e-12))


def mean_test(values: np.ndarray, labels: np.ndarray, seed: int) -> GroupTest:
    """Whether the groups' mean rows differ. For 0/1 columns of classes the statistic is Pearson's χ²."""
    centred = values - values.mean(axis=0)
    axes, lengths = principal_axes(centred, 1e-9)
    whitened, sizes = centred @ axes / lengths * np.sqrt(len(values)), np.bincount(labels)

    def between(rows: np.ndarray) -> np.ndarray:
        return np.sum([np.square((rows == at) @ whitened).sum(axis=1) / size for at, size in enumerate(sizes)], axis=0)

    return permutation_test("permutation", between, labels, seed)


def _chi_square(counts: np.ndarray, like: np.ndarray) -> np.ndarray:
    expected = np.outer(like.sum(axis=1), like.sum(axis=0)) / like.sum()
    return (np.square(counts - expected) / expected).sum(axis=(-2, -1))


def independence_test(counts: np.ndarray, seed: int) -> GroupTest:
    """Pearson's χ² among random tables with the same margins, none of which may be 0, as R's `simulate.p.value`."""
    observed, random = float(_chi_square(counts, counts)), np.random.default_rng(seed)
    tables, done, extreme = stats.random_table(counts.sum(axis=1), counts.sum(axis=0)), 0, 0
    while done < _SHUFFLES and extreme < _ENOUGH:
        size = min(max(_BLOCK_CELLS // counts.size, 1), 1111, _SHUFFLES - done)
        extreme += _as_extreme(_chi_square(tables.rvs(size, random_state=random), counts), observed)
        done += size
    return GroupTest("permutation χ²", observed, (extreme + 1) / (done + 1))


def cramers_v(counts: np.ndarray) -> float:
    """With Bergsma's correction (2013), without which a column of many levels looks tied to anything."""
    n, free = counts.sum(), np.array(counts.shape) - 1
    excess = max(_chi_square(counts, counts) / n - free.prod() / (n - 1), 0)
    room = (free - free**2 / (n - 1)).min()
    return float(min(np.sqrt(excess / room), 1)) if room > 0 else 0.0
