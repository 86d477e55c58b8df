"""Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin, 2005).

The unknowns are the signed dual coefficients β, each within its own bounds and with a fixed sum.
`slack` is the target minus K β: raising a coefficient with high slack and lowering one with low slack pays.
"""

import numpy as np

from psn.jit import kernel, vector_kernel

_MOST_STEPS = 10_000_000


@kernel
def classify_along_costs(
    full_kernel: np.ndarray, members: np.ndarray, sign: np.ndarray, costs: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and intercept for each of the ascending costs, each started from the one before."""
    n = len(members)
    gram = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            gram[i, j] = full_kernel[members[i], members[j]]
    dual, intercept = np.zeros((len(costs), n)), np.zeros(len(costs))
    beta, slack, low, high = np.zeros(n), sign.copy(), np.zeros(n), np.zeros(n)
    for at, cost in enumerate(costs):
        capped = 0
        for i in range(n):
            capped += at > 0 and abs(beta[i]) == costs[at - 1]
        for i in range(n):
            low[i], high[i] = min(sign[i] * cost, 0.0), max(sign[i] * cost, 0.0)
            if 10 * capped > n:  # coefficients at their cap mostly stay there
                beta[i] = sign[i] * cost * (abs(beta[i]) / costs[at - 1])
                slack[i] = sign[i] + (slack[i] - sign[i]) * cost / costs[at - 1]
        intercept[at] = _optimise(gram, beta, slack, low, high, tolerance)
        for i in range(n):
            dual[at, i] = beta[i]
    return dual, intercept


@vector_kernel
def _optimise(
    gram: np.ndarray, beta: np.ndarray, slack: np.ndarray, low: np.ndarray, high: np.ndarray, tolerance: float
) -> float:
    n = len(beta)
    diagonal, gain = np.array([gram[i, i] for i in range(n)]), np.empty(n)
    for _ in range(_MOST_STEPS):
        up, top, bottom = -1, -np.inf, np.inf
        for i in range(n):
            if slack[i] > top and beta[i] < high[i]:
                up, top = i, slack[i]
            if slack[i] < bottom and beta[i] > low[i]:
                bottom = slack[i]
        if top - bottom < tolerance:
            break
        row = gram[up]
        for i in range(n):
            gap = max(top - slack[i], 0.0) * (beta[i] > low[i])
            gain[i] = gap * gap / max(diagonal[up] + diagonal[i] - 2 * row[i], 1e-12)
        down = gain.argmax()
        curvature = max(diagonal[up] + diagonal[down] - 2 * row[down], 1e-12)
        room_up, room_down = high[up] - beta[up], beta[down] - low[down]
        step = min((top - slack[down]) / curvature, room_up, room_down)
        beta[up] = high[up] if step == room_up else beta[up] + step
        beta[down] = low[down] if step == room_down else beta[down] - step
        other = gram[down]
        for i in range(n):
            slack[i] -= step * (row[i] - other[i])
    total, free = 0.0, 0
    for i in range(n):
        if low[i] < beta[i] < high[i]:
            total, free = total + slack[i], free + 1
    if free:
        return total / free
    return (
        (min(bottom, 1.0) if top == -np.inf else top if bottom == np.inf else (top + bottom) / 2)
        if n
        else 0.0
    )
