"""Wilcoxon's rank-sum test of every feature, or with more than two classes Kruskal and Wallis's."""

import numpy as np
from scipy import special

from psn.jit import kernel
from psn.scaling import reciprocal

_BLOCK = 128  # features


def rank_test(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Asymptotic two-sided p per column, among the values present, corrected for ties."""
    classes, codes = np.unique(labels, return_inverse=True)
    (sizes, sums), squares = np.zeros((2, values.shape[1], len(classes))), np.zeros(values.shape[1])
    for start in range(0, values.shape[1], _BLOCK):
        part = slice(start, start + _BLOCK)
        columns = np.array(values[:, part].T, float, order="C")
        _rank_sums(columns, np.argsort(columns), codes, sizes[part], sums[part], squares[part])
    if len(classes) == 2:
        sums = np.maximum(np.abs(sums) - 0.5, 0)  # continuity correction
    statistic = (sizes.sum(axis=1) - 1) * (sums**2 * reciprocal(sizes)).sum(axis=1) * reciprocal(squares)
    return special.chdtrc(np.maximum(np.count_nonzero(sizes, axis=1) - 1, 1), statistic)


@kernel
def _rank_sums(
    columns: np.ndarray, orders: np.ndarray, codes: np.ndarray, sizes: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    """Adds up each class's size and centred ranks, and the squares of all. Gaps are sorted last."""
    for feature in range(len(columns)):
        values, order, first, n = columns[feature], orders[feature], 0, columns.shape[1]
        while n and np.isnan(values[order[n - 1]]):
            n -= 1
        for last in range(n):
            if last + 1 == n or values[order[last + 1]] != values[order[last]]:
                rank = (first + last - (n - 1)) / 2
                squares[feature] += (last + 1 - first) * rank * rank
                for tied in range(first, last + 1):
                    sizes[feature, codes[order[tied]]] += 1
                    sums[feature, codes[order[tied]]] += rank
                first = last + 1
