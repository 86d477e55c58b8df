"""What a task predicts: a label or a censored time, known for some patients."""

from dataclasses import dataclass, fields, replace
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.stored import Stored

Kind = Literal["label", "survival"]


@dataclass(eq=False)
class Outcome(Stored):
    """The known outcomes of one task. Every field has one entry per patient."""

    kind: ClassVar[Kind]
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


@dataclass(eq=False)
class Labels(Outcome):
    kind: ClassVar[Kind] = "label"
    label: np.ndarray

    @property
    def y(self) -> np.ndarray:
        return self.label

    @property
    def strata(self) -> np.ndarray:
        return np.unique(self.label, return_inverse=True)[1]

    @property
    def is_learnable(self) -> bool:
        return bool(np.count_nonzero(np.bincount(self.strata) >= 2) >= 2)


@dataclass(eq=False)
class Survival(Outcome):
    kind: ClassVar[Kind] = "survival"
    time: np.ndarray
    event: np.ndarray
    subgroup: np.ndarray  # 1 for those among whom low predicted survival is tested, 0 for the rest, −1 if unknown

    @property
    def has_two_groups(self) -> bool:
        return bool((self.subgroup == 0).any() and (self.subgroup == 1).any())

    @property
    def y(self) -> np.ndarray:
        return survival_target(self.time, self.event)

    @property
    def strata(self) -> np.ndarray:
        return self.event.astype(np.int64)

    @property
    def is_learnable(self) -> bool:
        return bool(self.event.sum() >= 3)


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
