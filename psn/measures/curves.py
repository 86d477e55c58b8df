"""Kaplan–Meier, Nelson–Aalen and Breslow estimates, as step functions of time."""

from dataclasses import dataclass

import numpy as np

from psn.stored import Stored


@dataclass(eq=False)
class StepFunction(Stored):
    """`values[0]` holds before `times[0]`, and `values[i + 1]` from `times[i]` on."""

    times: np.ndarray
    values: np.ndarray

    def at(self, time: np.ndarray | float) -> np.ndarray:
        return self.values[np.searchsorted(self.times, time, "right")]

    def before(self, time: np.ndarray | float) -> np.ndarray:
        return self.values[np.searchsorted(self.times, time, "left")]


def risk_table(
    time: np.ndarray, event: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct times, the events at each, and the weight still at risk. Patients are on the last axis."""
    order = np.argsort(time)
    times, starts = np.unique(time[order], return_index=True)
    weights = np.ones(len(time)) if weights is None else weights
    events, leaving = (np.add.reduceat(values[..., order], starts, axis=-1, dtype=float) for values in (event, weights))
    return times, events, np.cumsum(leaving[..., ::-1], axis=-1)[..., ::-1]


def kaplan_meier(time: np.ndarray, event: np.ndarray) -> StepFunction:
    times, events, at_risk = risk_table(time, event)
    return StepFunction(times, np.r_[1, np.cumprod(1 - events / at_risk)])


def survival_at(curve: StepFunction, horizon: float) -> float:
    """A Kaplan–Meier estimate at one time. It is undefined (NaN) if follow-up ends sooner with survivors left."""
    return float(curve.at(horizon)) if horizon <= curve.times[-1] or not curve.values[-1] else np.nan


def cumulative_hazard(time: np.ndarray, event: np.ndarray, relative_hazard: np.ndarray | None = None) -> StepFunction:
    """Breslow's baseline, which without relative hazards is the Nelson–Aalen estimate."""
    times, events, at_risk = risk_table(time, event, relative_hazard)
    return StepFunction(times, np.r_[0, np.cumsum(events / at_risk)])
