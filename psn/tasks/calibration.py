"""What the kinds of task have in common when they share the last step of a vote without any patient's outcome."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeFloat

from psn.measures.curves import StepFunction
from psn.settings import Settings

FEWEST_BEHIND = 5  # patients behind any shared number


def _rising(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    if (np.diff(points, axis=0) < 0).any():
        raise ValueError("its times and cumulative hazards must rise")
    return points


# Times, each with the cumulative hazard of a patient whose risk is 0. It is straight between them.
HazardPoints = Annotated[list[tuple[NonNegativeFloat, NonNegativeFloat]], Field(min_length=2), AfterValidator(_rising)]


class VoteCalibration(Settings):
    """All that turns a stack's predictor into a prediction. Each kind of task has its own subclass."""


def rounded(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")


def rounded_all(values: np.ndarray, digits: int = 4) -> list[float]:
    return [rounded(value, digits) for value in np.asarray(values).tolist()]


def hazard_points(baseline: StepFunction, time: np.ndarray, event: np.ndarray) -> list[tuple[float, float]]:
    times = round_times(time, event)
    return list(zip(times.tolist(), rounded_all(baseline.at(times) * (times > 0), 3), strict=True))


def round_times(time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Round times from 0 on, with enough events between each two that none can be placed.

    The last is before follow-up thins out.
    """
    end = np.sort(time)[-min(FEWEST_BEHIND, len(time))]
    steps = np.array([1, 2, 5, 10]) * 10.0 ** np.floor(np.log10(end / 100))
    step = steps[steps >= end / 100][0]
    grid = np.array(rounded_all(np.arange(1, end // step + 1) * step, 10))
    passed = np.searchsorted(np.sort(time[event]), grid, "right")
    times, before = [0.0], 0
    for moment, count in zip(grid, passed, strict=True):
        if count - before >= FEWEST_BEHIND and (passed[-1] - count >= FEWEST_BEHIND or count == passed[-1]):
            times, before = [*times, moment], count
    return np.unique([*times, grid[-1]])
