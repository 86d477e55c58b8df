"""Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin, 2005).

The unknowns are the signed dual coefficients β, each within its own bounds and with a fixed sum.
`slack` is the target minus K β: raising a coefficient with high slack and lowering one with low slack pays.
"""

import numpy as np

from psn.jit import kernel, vector_kernel

_MOST_STEPS = 10_000_000
_INDEX, _LARGEST = 2**17 - 1, 2**63 - 1  # a kernel matrix never has more rows than _INDEX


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
        intercept[at] = _optimise(gram, beta.reshape(1, n), slack, low.reshape(1, n), high.reshape(1, n), tolerance)
        for i in range(n):
            dual[at, i] = beta[i]
    return dual, intercept


@kernel
def regress(
    gram: np.ndarray, y: np.ndarray, trains: np.ndarray, cost: float, nu: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """ν-SVR on each row of `trains`: coefficients, intercepts, and predictions for all patients.

    The coefficients are the sum of two groups, for the patients above and below the tube, each with a
    fixed sum of ±Cνn / 2. Every problem starts from the solution of the first.
    """
    n = len(y)
    dual, intercept, predicted = np.zeros((len(trains), n)), np.zeros(len(trains)), np.zeros((len(trains), n))
    beta, low, high, slack = np.zeros((2, n)), np.zeros((2, n)), np.zeros((2, n)), y.copy()
    first_beta, first_slack = beta.copy(), slack.copy()
    for problem, train in enumerate(trains):
        count = 0
        for i in range(n):
            beta[0, i], beta[1, i], slack[i] = first_beta[0, i], first_beta[1, i], first_slack[i]
            high[0, i], low[1, i] = cost * train[i], -cost * train[i]
            count += train[i]
        for group in range(2):
            _make_feasible(gram, beta, slack, low, high, group, (0.5 - group) * cost * nu * count)
        intercept[problem] = _optimise(gram, beta, slack, low, high, tolerance)
        for i in range(n):
            dual[problem, i], predicted[problem, i] = beta[0, i] + beta[1, i], y[i] - slack[i] + intercept[problem]
        if not problem:
            first_beta, first_slack = beta.copy(), slack.copy()
    return dual, intercept, predicted


@vector_kernel
def _make_feasible(
    gram: np.ndarray, beta: np.ndarray, slack: np.ndarray, low: np.ndarray, high: np.ndarray, group: int, total: float
) -> None:
    """Bring a group within its bounds and to its sum, moving the coefficients that gain most by it."""
    missing = total
    for i in range(len(slack)):
        if not low[group, i] <= beta[group, i] <= high[group, i]:
            _move(gram, beta, slack, group, i, 0.0)
        missing -= beta[group, i]
    while abs(missing) > 1e-12 * abs(total):
        up, down = _extremes(beta, slack, low, high, group)
        i = up if missing > 0 else down
        value = min(max(beta[group, i] + missing, low[group, i]), high[group, i])
        missing -= value - beta[group, i]
        _move(gram, beta, slack, group, i, value)


@vector_kernel
def _move(gram: np.ndarray, beta: np.ndarray, slack: np.ndarray, group: int, i: int, value: float) -> None:
    change, beta[group, i] = value - beta[group, i], value
    for j in range(len(slack)):
        slack[j] -= change * gram[i, j]


@kernel
def _ranked(value: float, index: int) -> int:
    """An integer that sorts like the value and ends in the index, so that arg max is a vectorised max."""
    bits = int(np.float64(value).view(np.int64))
    return ((bits ^ ((bits >> 63) & _LARGEST)) & ~_INDEX) | index


@vector_kernel
def _extremes(beta: np.ndarray, slack: np.ndarray, low: np.ndarray, high: np.ndarray, group: int) -> tuple[int, int]:
    """Who has the highest slack and room to rise, and who the lowest and room to fall; −1 for nobody."""
    top, bottom = -_LARGEST, _LARGEST
    for i in range(len(slack)):
        top = max(top, _ranked(slack[i] if beta[group, i] < high[group, i] else -np.inf, i))
        bottom = min(bottom, _ranked(slack[i] if beta[group, i] > low[group, i] else np.inf, i))
    return (top & _INDEX if top > _ranked(-np.inf, _INDEX) else -1), (
        bottom & _INDEX if bottom < _ranked(np.inf, 0) else -1
    )


@vector_kernel
def _optimise(
    gram: np.ndarray, beta: np.ndarray, slack: np.ndarray, low: np.ndarray, high: np.ndarray, tolerance: float
) -> float:
    """Improve the groups (rows) of `beta` until no pair within one gains, and return the intercept."""
    groups, n = beta.shape
    diagonal = np.array([gram[i, i] for i in range(n)])
    group = settled = 0
    for _ in range(_MOST_STEPS):
        group = group + 1 if group + 1 < groups else 0
        up, down = _extremes(beta, slack, low, high, group)
        if up < 0 or down < 0 or slack[up] - slack[down] < tolerance:
            settled += 1
            if settled == groups:
                break
            continue
        settled, top, height, best = 0, slack[up], diagonal[up], 0
        for i in range(n):
            gap = max(top - slack[i], 0.0) if beta[group, i] > low[group, i] else 0.0
            best = max(best, _ranked(gap * gap / max(height + diagonal[i] - 2 * gram[up, i], 1e-12), i))
        down = best & _INDEX
        curvature = max(height + diagonal[down] - 2 * gram[up, down], 1e-12)
        room_up, room_down = high[group, up] - beta[group, up], beta[group, down] - low[group, down]
        step = min((top - slack[down]) / curvature, room_up, room_down)
        beta[group, up] = high[group, up] if step == room_up else beta[group, up] + step
        beta[group, down] = low[group, down] if step == room_down else beta[group, down] - step
        for i in range(n):
            slack[i] -= step * (gram[up, i] - gram[down, i])
    return sum([_level(beta, slack, low, high, group) for group in range(groups)]) / groups


@kernel
def _level(beta: np.ndarray, slack: np.ndarray, low: np.ndarray, high: np.ndarray, group: int) -> float:
    """The slack that a group's free coefficients share; without any, the middle of what the rest allow."""
    total, free = 0.0, 0
    for i in range(len(slack)):
        if low[group, i] < beta[group, i] < high[group, i]:
            total, free = total + slack[i], free + 1
    if free:
        return total / free
    up, down = _extremes(beta, slack, low, high, group)
    return (slack[up if up >= 0 else down] + slack[down if down >= 0 else up]) / 2 if max(up, down) >= 0 else 0.0
