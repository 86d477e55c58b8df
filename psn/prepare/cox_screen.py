"""One Cox model per feature, with Efron's rule for ties. Newton's method runs on a block of features at once."""

import numpy as np

from psn.jit import vector_kernel
from psn.scaling import Scaler

_BLOCK = 128  # features
_MOST_STEPS = 30


def univariate_cox(values: np.ndarray, time: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's coefficient and Wald z. Gaps count as the mean, and a constant column gets 0."""
    order = np.argsort(-time, kind="stable")
    ends = np.r_[np.flatnonzero(np.diff(time[order])) + 1, len(time)]
    coefficient, z = np.zeros((2, values.shape[1]))
    for start in range(0, values.shape[1], _BLOCK):
        part = slice(start, start + _BLOCK)
        block = np.ascontiguousarray(values[order, part])
        scaler = Scaler().fit(block)
        beta, information = _newton(scaler.transform(block), event[order], ends)
        coefficient[part], z[part] = beta / scaler.scale_, beta * np.sqrt(information)
    return coefficient, z


def _newton(scores: np.ndarray, event: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    beta, information = np.zeros((2, scores.shape[1]))
    # The score falls as β rises, so its sign brackets the root; a step out of the bracket bisects it.
    high = 300 / np.maximum(np.abs(scores).max(axis=0), 1)
    low, moving = -high, np.arange(len(beta))
    for _ in range(_MOST_STEPS):
        here = beta[moving]
        slope, curvature = _derivatives(scores, np.exp(scores * here), event, ends)
        low, high = np.where(slope > 0, here, low), np.where(slope < 0, here, high)
        step = np.clip(slope / np.maximum(curvature, 1e-12), -1 - np.abs(here), 1 + np.abs(here))
        going = np.abs(step) > 1e-8
        inside = ~going | ((low < here + step) & (here + step < high))
        beta[moving], information[moving] = np.where(inside, here + step, (low + high) / 2), np.maximum(curvature, 0)
        if not going.any():
            break
        if not going.all():
            moving, low, high, scores = moving[going], low[going], high[going], np.compress(going, scores, axis=1)
    return beta, information


@vector_kernel
def _derivatives(
    x: np.ndarray, hazard: np.ndarray, event: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Patients come latest first, and `ends` closes each run of equal times."""
    width = x.shape[1]
    slope, curvature = np.zeros(width), np.zeros(width)
    at_risk, tied = np.zeros((3, width)), np.zeros((3, width))  # sums of hazard × 1, x and x²
    begin = 0
    for end in ends:
        events = 0
        for i in range(begin, end):
            sums = tied if event[i] else at_risk
            events += event[i]
            for j in range(width):
                sums[0, j] += hazard[i, j]
                sums[1, j] += hazard[i, j] * x[i, j]
                sums[2, j] += hazard[i, j] * x[i, j] * x[i, j]
            for j in range(width if event[i] else 0):
                slope[j] += x[i, j]
        for gone in range(events):
            share = 1 - gone / events
            for j in range(width):
                inverse = 1 / (at_risk[0, j] + share * tied[0, j])
                mean = (at_risk[1, j] + share * tied[1, j]) * inverse
                slope[j] -= mean
                curvature[j] += (at_risk[2, j] + share * tied[2, j]) * inverse - mean * mean
        for k in range(3 if events else 0):
            for j in range(width):
                at_risk[k, j] += tied[k, j]
                tied[k, j] = 0
        begin = end
    return slope, curvature
