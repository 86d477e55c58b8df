"""Multiple imputation of censored times from the Kaplan–Meier estimate of the residuals (Grimes et al., 2018)."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from psn.measures.curves import kaplan_meier

Tail = Literal["own", "efron", "last_event"]


def impute(
    y: np.ndarray, event: np.ndarray, fitted: np.ndarray, copies: int, tail: Tail, random: np.random.Generator
) -> np.ndarray:
    """Completed copies of `y`: each censored patient draws an event's residual above its own.

    One with no event above it keeps its `own` residual. ``efron`` counts the largest residual as an event.
    ``last_event`` is the published code, which gives it the largest event residual: a time before its censoring.
    """
    residual = y - fitted
    curve = kaplan_meier(residual, event | ((residual == residual.max()) & (tail == "efron")))
    jumps = np.flatnonzero(np.diff(curve.values))
    support, left = curve.times[jumps], curve.values[jumps + 1]
    own = residual[~event]
    # Inverse sampling between the curve's height at the censored residual and its height at the end.
    levels = left[-1] + (curve.at(own) - left[-1]) * random.random((copies, len(own)))
    drawn = support[np.minimum(np.searchsorted(-left, -levels), len(support) - 1)]
    completed = np.tile(y, (copies, 1))
    completed[:, ~event] += (drawn if tail == "last_event" else np.maximum(drawn, own)) - own
    return completed


def fit_by_imputation(
    y: np.ndarray,
    event: np.ndarray,
    start: np.ndarray,
    fit: Callable[[np.ndarray], np.ndarray],
    predict: Callable[[np.ndarray], np.ndarray],
    *,
    iterations: int,
    copies: int,
    tail: Tail,
    random: np.random.Generator,
) -> np.ndarray:
    """The weights of any model that is linear in them, from `start`, its fit to the uncensored patients."""
    weights = start
    for _ in range(0 if event.all() else iterations):
        weights = np.mean(
            [fit(completed) for completed in impute(y, event, predict(weights), copies, tail, random)], axis=0
        )
    return weights
