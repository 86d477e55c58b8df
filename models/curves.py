"""Survival curves from any model's risks, in the forms that scikit-survival gives them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from psn.errors import InputError
from psn.measures.curves import StepFunction, cumulative_hazard
from psn.measures.likelihoods import cox_loss, minimise
from psn.scaling import z_scores

_PENALTY = 0.1  # keeps the slope finite where the risks order the patients perfectly


@dataclass(eq=False)
class Curve:
    """A function of time that is `start` before `x[0]`, and `y[i]` from `x[i]` on. It ends with the follow-up."""

    x: np.ndarray
    y: np.ndarray
    start: float

    @property
    def domain(self) -> tuple[float, float]:
        return 0.0, float(self.x[-1])

    def __call__(self, time: Any) -> Any:
        if not np.all(np.greater_equal(time, 0) & np.less_equal(time, self.x[-1])):
            raise InputError(
                f"The curve is known from 0 to {self.x[-1]:g}, where the training patients' follow-up ends."
            )
        return StepFunction(self.x, np.r_[self.start, self.y]).at(time)


def as_functions(times: np.ndarray, values: np.ndarray, start: float) -> np.ndarray:
    """An array with a `Curve` for each row."""
    return np.array([Curve(times, row, start) for row in values], object)


class ProportionalHazards:
    """Breslow's baseline under the log hazard `slope` × risk. Without a slope, a Cox model of the risks gives it."""

    def __init__(self, risk: np.ndarray, time: np.ndarray, event: np.ndarray, slope: float | None = None) -> None:
        if slope is None:
            scores = z_scores(risk[:, None])
            fitted = minimise(cox_loss(time, event), scores, np.array([_PENALTY]), np.zeros((1, 1))).item()
            slope = max(fitted, 0) / (risk.std() or 1)
        self.centre, self.slope = risk.mean(), slope
        self.baseline = cumulative_hazard(time, event, self._relative_hazard(risk))

    def survival(self, risk: np.ndarray) -> np.ndarray:
        """Patients × the baseline's times."""
        return np.exp(-np.outer(self._relative_hazard(risk), self.baseline.values[1:]))

    def _relative_hazard(self, risk: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(self.slope * (risk - self.centre), -50, 50))
