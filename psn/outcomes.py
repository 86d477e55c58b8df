"""What a task predicts, known for some patients. Each kind of task has its own subclasses."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.scaling import Scaler
from psn.stored import Stored


class GroupTest(NamedTuple):
    name: str
    statistic: float
    p: float


class ScoreForm(Stored):
    """The scores that voters give for a kind of outcome, and how to get them from a fitted model."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one patient's scores."""
        return ()

    def estimator(self, create: Callable[[], Any]) -> Any:
        """What a voter fits, from a function that makes its model."""
        return create()

    def of(self, model: Any, X: Any) -> np.ndarray:
        raise NotImplementedError

    def aligned(self, model: Any, scores: np.ndarray) -> np.ndarray:
        """Scores that the model gave by itself, in the task's shape."""
        return scores

    def for_model(self, model: Any, direction: np.ndarray) -> np.ndarray:
        """A direction among the task's latent scores as one among the model's."""
        return direction

    def to_latent(self, scores: np.ndarray) -> np.ndarray:
        """On a scale where evidence adds up, as patients × columns."""
        return scores[:, None]

    def from_latent(self, latent: np.ndarray) -> np.ndarray:
        return latent[:, 0]

    @property
    def expansion(self) -> np.ndarray:
        """The matrix that takes the `outputs` of a likelihood to latent scores."""
        return np.ones((1, 1))

    @property
    def outputs(self) -> int:
        return len(self.expansion)

    def newton_terms(self, y: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """From outputs (patients × outputs) to the log-likelihood's gradient, and its curvature for each patient."""
        raise NotImplementedError

    def dispersion(self, y: np.ndarray, outputs: np.ndarray, freedom: float) -> float:
        """What those terms are divided by, as estimated from a fit with so many degrees of freedom."""
        return 1.0


@dataclass(eq=False)
class Outcome(Stored):
    """The known outcomes of one task. Every field has one entry per patient."""

    patients: pd.Index
    group: np.ndarray  # rows with the same value are specimens of one person, and stay together in folds

    def among(self, patients: pd.Index) -> Self:
        """The outcomes of these patients alone."""
        kept = self.patients.isin(patients)
        return replace(self, **{field.name: getattr(self, field.name)[kept] for field in fields(self)})

    @property
    def y(self) -> np.ndarray:
        """The target in the form that estimators take."""
        raise NotImplementedError

    @property
    def strata(self) -> np.ndarray:
        """Codes that folds keep in proportion."""
        raise NotImplementedError

    @property
    def is_learnable(self) -> bool:
        """Whether there is enough to fit a model at all."""
        raise NotImplementedError

    @property
    def score_form(self) -> ScoreForm:
        raise NotImplementedError

    @property
    def fit_inputs(self) -> dict[str, np.ndarray]:
        """What a model may ask for beside `y`, through `ModelTags.fit_inputs`."""
        return {"groups": self.group}

    def columns(self, patients: pd.Index) -> dict[str, np.ndarray]:
        """Plain arrays with a row for each of these patients, and a gap where the outcome is unknown."""
        raise NotImplementedError

    @property
    def residuals(self) -> np.ndarray:
        """Each patient's (rows) outcome minus what the cohort leads one to expect."""
        raise NotImplementedError

    def concordance(self, foretold: np.ndarray) -> float:
        """How well estimates of the `residuals` rank the patients; 0.5 is chance."""
        raise NotImplementedError

    def test_between(self, labels: np.ndarray, seed: int) -> GroupTest | None:
        """The kind's own test between groups 0, 1, … of the patients. Without one, their `residuals` are compared."""
        return None

    def curve(self) -> pd.DataFrame | None:
        """The course from time 0 on, if there is one: `time`, `at_risk`, `value`, `lower`, `upper`, `measure`."""
        return None

    def effects(self, labels: np.ndarray, covariates: np.ndarray) -> pd.DataFrame | None:
        """Of each further group against group 0, given the covariates: `measure`, `value`, `lower`, `upper`."""
        return None

    def is_restated_by(self, column: pd.Series) -> bool:
        """Whether a clinical column is fixed by the outcome, as its recoding is."""
        known = column[self.patients].notna().to_numpy()
        codes, strata = pd.factorize(column[self.patients][known])[0], self.strata[known]
        is_fixed = len(set(zip(codes, strata, strict=True))) == len(set(strata))
        return is_fixed and is_no_accident(codes)


def follows(numbers: np.ndarray, key: np.ndarray) -> bool:
    """Whether the numbers only rise, or only fall, with the key, and not by accident."""
    for values in (numbers, -numbers):
        # Ties in the key are put in order too, so only its distinct values count against accident.
        order = np.lexsort([values, key])
        first = np.unique(key[order], return_index=True)[1]
        if (np.diff(values[order]) >= 0).all() and is_no_accident(pd.factorize(values[order][first])[0]):
            return True
    return False


def is_no_accident(codes: np.ndarray) -> bool:
    """Whether these values can be ordered in so many ways that no honest column would follow an outcome exactly."""
    orders = math.lgamma(len(codes) + 1) - sum(math.lgamma(count + 1) for count in np.bincount(codes))
    return orders > math.log(1e4)


def placed(wanted: pd.Index, patients: pd.Index, values: np.ndarray, gap: Any) -> np.ndarray:
    """The rows of `values`, which belong to `patients`, in the order of `wanted`. Anyone else gets `gap`."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), gap, values.dtype)])[patients.get_indexer(wanted)]


def standardisation(values: np.ndarray) -> tuple[float, float]:
    """The mean and the standard deviation, which is 1 for equal values."""
    scaler = Scaler().fit(values[:, None])
    return float(scaler.mean_[0]), float(scaler.scale_[0])


def survival_target(time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """A structured array of (event, time), as scikit-survival has it."""
    target = np.empty(len(time), [("event", bool), ("time", float)])
    target["event"], target["time"] = event, time
    return target


def time_and_event(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two fields of a structured target, whatever they are called."""
    names = np.asarray(y).dtype.names or ()
    if len(names) != 2 or y.dtype[0].kind != "b":
        raise InputError(
            "y must be a structured array of (event: bool, time: float). "
            "Make one with psn.outcomes.survival_target(time, event)."
        )
    return np.ascontiguousarray(y[names[1]], float), np.ascontiguousarray(y[names[0]])


def competing_target(time: np.ndarray, cause: np.ndarray) -> np.ndarray:
    """A structured array of (cause, time). Cause 0 is censoring, 1 the event, and 2 any competing event."""
    target = np.empty(len(time), [("cause", np.int8), ("time", float)])
    target["cause"], target["time"] = cause, time
    return target


def cause_specific(y: np.ndarray) -> list[np.ndarray]:
    """From a `competing_target`, a survival target for the event and one for its competitors."""
    return [survival_target(y["time"], y["cause"] == cause) for cause in (1, 2)]
