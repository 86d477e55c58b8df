"""scikit-learn's `y` as a task: its clinical columns, its settings and its score."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, r2_score

from psn.errors import InputError, examples
from psn.measures.competing import CompetingResamples
from psn.measures.concordance import concordance
from psn.outcomes import time_and_event
from psn.readers.cells import MISSING, spell

OUTCOME, TIME = "psn outcome", "psn time"  # names that no covariate has


class Target:
    """
    Attributes
    ----------
    predicted
        The vote's column that `predict` returns.
    estimator_type
        For scikit-learn's tags.
    """

    predicted: ClassVar[str]
    settings: ClassVar[dict[str, Any]]
    estimator_type: ClassVar[str | None] = None

    def columns(self, y: np.ndarray) -> dict[str, Any]:
        raise NotImplementedError

    def score(self, y: np.ndarray, predicted: np.ndarray) -> float:
        raise NotImplementedError


class LabelTarget(Target):
    predicted, settings, estimator_type = "label", {"label": OUTCOME}, "classifier"

    def columns(self, y: np.ndarray) -> dict[str, Any]:
        labels = list(map(spell, _plain(y)))
        if gaps := sorted(MISSING.intersection(labels) - {""}):
            raise InputError(f"y has the class {examples(gaps)}, which psn reads as a gap. Rename it, or give None.")
        return {OUTCOME: labels}

    def score(self, y: np.ndarray, predicted: np.ndarray) -> float:
        known = pd.notna(y)
        return float(balanced_accuracy_score(y[known], predicted[known]))


class ValueTarget(Target):
    predicted, settings, estimator_type = "value", {"value": OUTCOME}, "regressor"

    def columns(self, y: np.ndarray) -> dict[str, Any]:
        return {OUTCOME: _plain(y)}

    def score(self, y: np.ndarray, predicted: np.ndarray) -> float:
        known = pd.notna(y)
        return float(r2_score(y[known], predicted[known]))


class SurvivalTarget(Target):
    predicted, settings = "risk", {"time": TIME, "event": OUTCOME, "event_value": 1}

    def columns(self, y: np.ndarray) -> dict[str, Any]:
        time, event = time_and_event(y)
        return {TIME: time, OUTCOME: event.astype(int)}

    def score(self, y: np.ndarray, predicted: np.ndarray) -> float:
        time, event = time_and_event(y)
        known = ~np.isnan(time)
        return float(concordance(time[known], event[known], predicted[known])[0])


class CompetingTarget(Target):
    predicted, settings = "risk", {"time": TIME, "event": OUTCOME, "event_value": 1, "competing": [2]}

    def columns(self, y: np.ndarray) -> dict[str, Any]:
        time, cause = _time_and_cause(y)
        return {TIME: time, OUTCOME: cause}

    def score(self, y: np.ndarray, predicted: np.ndarray) -> float:
        time, cause = _time_and_cause(y)
        known = ~np.isnan(time)
        return float(CompetingResamples(time[known], cause[known]).concordance(predicted[known])[0])


TARGETS = {"label": LabelTarget(), "value": ValueTarget(), "survival": SurvivalTarget(), "competing": CompetingTarget()}


def kind_of(y: np.ndarray) -> str:
    """Whole numbers are classes, as they are to scikit-learn."""
    if y.dtype.names:
        return "survival" if y.dtype[0].kind == "b" else "competing"
    return "value" if y.dtype.kind == "f" and (y[np.isfinite(y)] % 1).any() else "label"


def _plain(y: np.ndarray) -> np.ndarray:
    if y.dtype.names:
        raise InputError("y holds times and events, so the `kind` must be 'survival' or 'competing'.")
    return y


def _time_and_cause(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every cause after the first competes."""
    names = y.dtype.names or ()
    if len(names) != 2 or y.dtype[0].kind not in "iu" or (y[names[0]] < 0).any():
        raise InputError(
            "y must be a structured array of (cause: int, time: float), with 0 for censoring and 1 for the event. "
            "Make one with psn.outcomes.competing_target(time, cause) or, for plain survival, survival_target."
        )
    return y[names[1]].astype(float), np.minimum(y[names[0]], 2)
