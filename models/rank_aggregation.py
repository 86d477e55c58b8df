"""The consensus of several rankings under Spearman's footrule, solved exactly as an assignment problem."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def aggregate_ranks(losses: np.ndarray, *, weighted: bool = False) -> tuple[np.ndarray, float]:
    """The candidates (columns) from best to worst over the measures (rows), and the mean footrule distance.

    A measure on which all tie is dropped, an undefined loss ranks last, and other ties follow list order.
    Among equal optima, first place goes to the lower mean rank, then to the lower index.
    """
    n = losses.shape[1]
    worst = np.fmax.reduce(losses, axis=1, keepdims=True)
    losses = np.where(np.isnan(losses), worst + np.abs(worst) + 1, losses)
    losses = losses[np.ptp(losses, axis=1) > 0]
    if not len(losses):
        return np.arange(n), 0.0
    ranks = np.argsort(np.argsort(losses, axis=1, kind="stable"), axis=1)
    cost = np.abs(ranks[:, :, None] - np.arange(n)).astype(float)  # measure × candidate × position
    if weighted:
        scaled = (losses - losses.min(axis=1, keepdims=True)) / np.ptp(losses, axis=1, keepdims=True)
        cost *= np.abs(scaled[:, :, None] - np.sort(scaled, axis=1)[:, None, :])
    cost = cost.mean(axis=0)
    best_order, least = np.arange(n), np.inf
    for first in np.argsort(ranks.sum(axis=0), kind="stable"):
        rest = np.delete(np.arange(n), first)
        order = np.r_[first, rest[linear_sum_assignment(cost[rest, 1:].T)[1]]]
        if (distance := cost[order, np.arange(n)].sum()) < least - 1e-9:
            best_order, least = order, distance
    return best_order, float(least)
