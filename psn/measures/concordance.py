"""Harrell's concordance, for many resamples at once."""

import numpy as np

from psn.jit import vector_kernel
from psn.measures.bootstrap import ratio


def concordance(
    time: np.ndarray,
    event: np.ndarray,
    risk: np.ndarray,
    counts: np.ndarray | None = None,
    event_counts: np.ndarray | None = None,
    folds: np.ndarray | None = None,
) -> np.ndarray:
    """One C-index per row of `counts`; NaN where no pair is comparable.

    A pair is comparable if one has an event before the other's time, or at the time of its censoring.
    It is concordant if that one has the higher risk. Tied risks count ½. `event_counts` weights the
    earlier patient of a pair, where that differs from `counts`.

    With `folds`, only pairs within a fold count. Two folds' risks come from two models, and a fold with many events
    leaves its model few, so pairs across folds would put a useless model below chance.
    """
    return ratio(*pair_counts(time, event, risk, counts, event_counts, folds))


def pair_counts(
    time: np.ndarray,
    event: np.ndarray,
    risk: np.ndarray,
    counts: np.ndarray | None = None,
    event_counts: np.ndarray | None = None,
    folds: np.ndarray | None = None,
) -> np.ndarray:
    """The concordant pairs (first row) and the comparable ones, for each resample."""
    weights = np.ones((len(time), 1)) if counts is None else np.ascontiguousarray(counts.T, float)
    everyone, pairs = np.lexsort([event, -time]), np.zeros((2, weights.shape[1]))
    for order in [everyone] if folds is None else (everyone[folds[everyone] == fold] for fold in np.unique(folds)):
        rank, ordered = np.unique(risk[order], return_inverse=True)[1], weights[order]
        event_weights = ordered if event_counts is None else np.ascontiguousarray(event_counts.T[order], float)
        pairs += _count_pairs(time[order].astype(float), event[order].astype(bool), rank, ordered, event_weights)
    return pairs


@vector_kernel
def _count_pairs(
    time: np.ndarray, event: np.ndarray, rank: np.ndarray, weights: np.ndarray, event_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the latest time to the earliest, with a Fenwick tree over the risks of those who outlast."""
    n, width = weights.shape
    tree, outlasting = np.zeros((rank.max() + 2, width)), np.zeros(width)
    concordant, comparable = np.zeros(width), np.zeros(width)
    entered = 0
    for patient in range(n):
        if not event[patient]:
            continue
        while time[entered] > time[patient] or not event[entered]:
            node, added = rank[entered] + 1, weights[entered]
            while node < len(tree):
                for b in range(width):
                    tree[node, b] += added[b]
                node += node & -node
            for b in range(width):
                outlasting[b] += added[b]
            entered += 1
        own = event_weights[patient]
        for node in (rank[patient], rank[patient] + 1):  # lower risks are met twice, equal ones once
            while node:
                for b in range(width):
                    concordant[b] += 0.5 * own[b] * tree[node, b]
                node -= node & -node
        for b in range(width):
            comparable[b] += own[b] * outlasting[b]
    return concordant, comparable
