"""Aalen and Johansen's estimate of cumulative incidence under competing risks. It imports NumPy alone.

A `cause` is 0 for censoring, 1 for the event, and anything else for an event that competes with it.
"""

import numpy as np

from psn.measures.curves import StepFunction, kaplan_meier, risk_table
from psn.scaling import reciprocal


def aalen_johansen(time: np.ndarray, cause: np.ndarray, of: int = 1) -> StepFunction:
    """The share of patients who have had the cause `of` by each time."""
    times, events, at_risk = risk_table(time, cause == of)
    return StepFunction(times, np.r_[0, np.cumsum(kaplan_meier(time, cause > 0).values[:-1] * events / at_risk)])


def is_followed_to(time: np.ndarray, cause: np.ndarray, horizon: float) -> bool:
    """Whether the estimate is defined there. It is not if follow-up ends sooner with patients left."""
    return bool(len(time)) and bool(horizon <= time.max() or (cause[time == time.max()] > 0).all())


def incidence_at(time: np.ndarray, cause: np.ndarray, horizon: float, of: int = 1) -> float:
    """The estimate at one time, or NaN where it is undefined."""
    return float(aalen_johansen(time, cause, of).at(horizon)) if is_followed_to(time, cause, horizon) else np.nan


def incidence_table(time: np.ndarray, cause: np.ndarray) -> dict[str, np.ndarray]:
    """The event's incidence at each distinct time, with its standard error and the 95 % log-log interval.

    The variance is that of the delta method, which is Greenwood's where nothing competes.
    """
    times, events, at_risk = risk_table(time, cause == 1)
    of_any, free = risk_table(time, cause > 0)[1], kaplan_meier(time, cause > 0).values[:-1]
    incidence = aalen_johansen(time, cause).values[1:]
    greenwood, mixed = of_any * reciprocal(at_risk * (at_risk - of_any)), free * events / at_risk**2
    # Σⱼ (F − Fⱼ)² greenwoodⱼ − 2 (F − Fⱼ) mixedⱼ + the binomial terms, multiplied out so that each sum is cumulative.
    variance = (
        incidence**2 * np.cumsum(greenwood)
        - 2 * incidence * np.cumsum(incidence * greenwood + mixed)
        + np.cumsum(incidence**2 * greenwood + 2 * incidence * mixed + free * mixed * (1 - events / at_risk))
    )
    error, inside = np.sqrt(np.maximum(variance, 0)), np.clip(incidence, 1e-12, 1 - 1e-12)
    power = np.exp(np.minimum(1.959964 * error / (inside * -np.log(inside)), 50))
    columns = {"time": times, "at_risk": at_risk.astype(int), "events": events.astype(int), "incidence": incidence}
    return columns | {"error": error, "lower": incidence**power, "upper": incidence ** (1 / power)}
