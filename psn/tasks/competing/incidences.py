"""From a patient's two cause-specific log hazard ratios to its cumulative incidences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from psn.jit import kernel
from psn.measures.curves import cumulative_hazard, risk_table
from psn.nearest import row_blocks
from psn.scaling import reciprocal, secant
from psn.stored import Stored

# The columns of a prediction from which all its others follow: the two log hazard ratios, and the standard deviations
# and the correlation of what the lacking inputs could add to them.
HAZARDS = ["log_hazard", "log_hazard_competing"]
LACKING = ["log_hazard_sd_lacking", "log_hazard_competing_sd_lacking", "log_hazard_correlation_lacking"]

_MOST_STEPS = 200
_NODES, _NODE_WEIGHTS = special.roots_hermitenorm(5)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()


@dataclass(eq=False)
class Incidences(Stored):
    """The last step of a vote.

    At each of the `times` a patient who is still free of events leaves with the chance ``1 − exp(−h₁ − h₂)``, which
    the causes share as h₁ to h₂. So both incidences and survival add up to one. Each h is the baseline's step times
    the patient's hazard ratio.

    Attributes
    ----------
    times, steps
        The baseline hazards (times × causes). The last time is the end of follow-up.
    risk_horizon
        The time at which the risk ranks the incidence.
    """

    times: np.ndarray
    steps: np.ndarray
    horizons: list[float]
    risk_horizon: float

    @classmethod
    def fitted(cls, time: np.ndarray, cause: np.ndarray, log_hazards: np.ndarray, horizons: Sequence[float]) -> Self:
        """Breslow's baselines, scaled so that with equal hazards the curves are Aalen and Johansen's."""
        distinct, events, at_risk = risk_table(time, cause > 0)
        leaving, ratios = np.minimum(events / at_risk, 1 - 1e-12), _ratios(log_hazards)
        steps = np.diff([cumulative_hazard(time, cause == 1 + at, ratios[:, at]).values for at in (0, 1)])
        steps *= -np.log1p(-leaving) * reciprocal(leaving)
        # Neighbouring times are merged, which keeps a curve's cost the same in a large cohort.
        moments, within = distinct[events > 0], [horizon for horizon in horizons if horizon <= distinct[-1]]
        kept = np.linspace(0, len(moments) - 1, min(len(moments), _MOST_STEPS)).round().astype(int)
        times = np.unique(np.r_[moments[kept], within, distinct[-1]])
        merged = np.column_stack([np.bincount(np.searchsorted(times, distinct), own, len(times)) for own in steps])
        of_event = time[cause == 1] if (cause == 1).any() else distinct[-1:]
        usable = (horizon for horizon in within if horizon >= of_event.min())
        fallback = times[np.searchsorted(times, np.quantile(of_event, 0.75, method="higher"))]
        return cls(times, merged, list(horizons), float(next(usable, fallback)))

    def at(self, predicted: pd.DataFrame, times: Sequence[float] | np.ndarray) -> np.ndarray:
        """Patients × times × causes: the mean of the incidences that the lacking inputs could give."""
        return self._at(predicted[HAZARDS].to_numpy(float), predicted[LACKING].to_numpy(float), times)

    def columns(self, log_hazards: np.ndarray, lacking: np.ndarray) -> pd.DataFrame:
        """`lacking` holds the columns `LACKING`."""
        first, second = (lacking[:, :2] * self.slopes).T
        variance = np.maximum(first**2 + second**2 + 2 * lacking[:, 2] * first * second, 0)
        columns = {"risk": self.risk(log_hazards), "risk_sd_lacking": np.sqrt(variance)}
        spans, at_horizons, lost = np.diff(self.times, append=self.times[-1]), [], []
        for rows in row_blocks(len(log_hazards), 2 * len(self.times), 512):
            curves = self._at(log_hazards[rows], lacking[rows], np.r_[self.times, self.horizons])
            lost.append(curves[:, : len(spans), 0] @ spans)
            at_horizons.append(curves[:, len(spans) :].copy())
        for horizon, shares in zip(self.horizons, np.concatenate(at_horizons).transpose(1, 2, 0), strict=True):
            event, competing = shares if horizon <= self.times[-1] else shares * np.nan
            named = {"incidence": event, "competing": competing, "event_free": np.maximum(1 - event - competing, 0)}
            columns |= {f"{name}_{horizon:.12g}": share for name, share in named.items()}
        columns["time_lost"] = np.concatenate(lost)
        return pd.DataFrame(columns | dict(zip(HAZARDS + LACKING, np.c_[log_hazards, lacking].T, strict=True)))

    def risk(self, log_hazards: np.ndarray) -> np.ndarray:
        """``log(−log(1 − incidence))`` less the average patient's, which is the scale of Fine and Gray's predictor."""
        with_average = np.r_[log_hazards, np.zeros((1, 2))]
        incidence = self._at(with_average, np.zeros((len(with_average), 3)), [self.risk_horizon])[:, 0, 0]
        scores = np.log(-np.log1p(-np.clip(incidence, 1e-300, 1 - 1e-16)))
        return scores[:-1] - scores[-1]

    @property
    def slopes(self) -> np.ndarray:
        """Of the average patient's risk, in each log hazard ratio."""
        return self.risk(1e-5 * np.eye(2)) / 1e-5

    def direction(self, log_hazards: np.ndarray) -> np.ndarray:
        """Slopes whose products with the log hazard ratios add up to the risk. They are the causes' Shapley values."""
        alone = np.column_stack([self.risk(log_hazards * own) for own in np.eye(2)])
        shares = alone + (self.risk(log_hazards) - alone.sum(axis=1))[:, None] / 2
        return secant(0 * log_hazards, log_hazards, 0 * shares, shares, self.slopes)

    def _at(self, log_hazards: np.ndarray, lacking: np.ndarray, times: Sequence[float] | np.ndarray) -> np.ndarray:
        passed = np.searchsorted(self.times, times, "right")
        steps = np.array(self.steps[: passed.max(initial=0)], order="C")
        return _incidences(_ratios(log_hazards), np.array(lacking, order="C"), steps, passed, _NODES, _NODE_WEIGHTS)


def _ratios(log_hazards: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(log_hazards, -50, 50), order="C")


@kernel
def _incidences(
    ratios: np.ndarray,
    lacking: np.ndarray,
    steps: np.ndarray,
    passed: np.ndarray,
    nodes: np.ndarray,
    node_weights: np.ndarray,
) -> np.ndarray:
    """After so many steps have `passed`. The mean over the lacking inputs is by Gauss–Hermite quadrature."""
    found, curve = np.empty((len(ratios), len(passed), 2)), np.empty((len(steps) + 1, 2))
    for patient in range(len(ratios)):
        first_sd, second_sd, correlation = lacking[patient, 0], lacking[patient, 1], lacking[patient, 2]
        shared, own = second_sd * correlation, second_sd * np.sqrt(1 - correlation**2)
        curve[:] = 0
        for a in range(len(nodes) if first_sd else 1):
            for b in range(len(nodes) if own else 1):
                first = ratios[patient, 0] * np.exp(first_sd * nodes[a])
                second = ratios[patient, 1] * np.exp(shared * nodes[a] + own * nodes[b])
                free = (node_weights[a] if first_sd else 1.0) * (node_weights[b] if own else 1.0)
                event = competing = 0.0
                for step in range(len(steps)):
                    total = first * steps[step, 0] + second * steps[step, 1]
                    if total:
                        leaving = -free * np.expm1(-total)
                        event += leaving * first * steps[step, 0] / total
                        competing += leaving * second * steps[step, 1] / total
                        free -= leaving
                    curve[step + 1, 0] += event
                    curve[step + 1, 1] += competing
        for at, step in enumerate(passed):
            found[patient, at, 0], found[patient, at, 1] = min(curve[step, 0], 1.0), min(curve[step, 1], 1.0)
    return found
