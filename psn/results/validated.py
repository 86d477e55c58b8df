"""The tables of a validation. They need neither the model nor a store."""

from dataclasses import dataclass

import pandas as pd

from psn.errors import InputError, suggestion
from psn.store.manifest import TaskEntry


@dataclass
class ValidatedTask:
    """`held_out` has the scored patients' predictions, and their outcome's columns with `true_` before each name."""

    entry: TaskEntry
    training_patients: int
    scored_patients: int
    baseline_covariates: list[str]
    held_out: pd.DataFrame
    is_shifted: bool


@dataclass(repr=False)
class Validated:
    title: str
    tasks: dict[str, ValidatedTask]
    results: dict[str, pd.DataFrame]

    @property
    def metrics(self) -> pd.DataFrame:
        """`task`, `model`, `measure`, `value`, `lower`, `upper`."""
        return self.result("metrics")

    @property
    def predictions(self) -> pd.DataFrame:
        """For every patient, scored or not, indexed by `sample_id`."""
        return self.result("predictions")

    def result(self, name: str) -> pd.DataFrame:
        """A copy of the table that `NAME.csv` holds."""
        if name not in self.results:
            raise InputError(f"There is no result {name!r}. {suggestion(name, self.results)}")
        return self.results[name].copy()
