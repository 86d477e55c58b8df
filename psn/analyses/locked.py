"""What validation needs of a locked model, be it a store or a file that holds no patients."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

import pandas as pd

from psn.notes import Note
from psn.readers.cells import fold
from psn.readers.settings import Source
from psn.readers.tables import find_columns
from psn.readers.text import TextTable
from psn.tasks.base import HeldOut, Task
from psn.tasks.settings import EvaluationSettings


@dataclass
class NewCohort:
    """The tables to validate on. `columns` maps a column's name in training to its name in `clinical`."""

    layers: Mapping[str, Source]
    clinical: Source
    columns: Mapping[str, str] = field(default_factory=dict)
    adapt: bool = False

    def arranged(self, table: TextTable, covariates: Collection[str]) -> TextTable:
        """The clinical table under the names of training, with a blank column for each covariate that it lacks."""
        headings = table.cells.columns
        theirs = headings[find_columns(headings, list(self.columns.values()), table.where)]
        names = dict(zip(self.columns, theirs, strict=True))
        replaced = headings[headings.map(fold).isin(list(map(fold, names)))]
        present = {*map(fold, headings), *map(fold, names)}
        blank = {name: None for name in covariates if fold(name) not in present}

        def columns(cells: pd.DataFrame) -> pd.DataFrame:
            added = pd.DataFrame({name: cells[heading] for name, heading in names.items()} | blank, cells.index)
            return pd.concat([cells.drop(columns=replaced), added.astype(object)], axis=1)

        def remarks(of_columns: dict[str, str]) -> dict[str, str]:
            kept = {heading: text for heading, text in of_columns.items() if heading not in replaced}
            return kept | {name: of_columns[heading] for name, heading in names.items() if heading in of_columns}

        return replace(
            table,
            cells=columns(table.cells),
            visits=None if table.visits is None else columns(table.visits),
            conflicts=remarks(table.conflicts),
            changing=remarks(table.changing),
        )


@dataclass
class LockedTask:
    task: Task
    covariates: list[str]
    training_patients: int


@dataclass
class Applied:
    """What a locked model makes of a new cohort. No outcome of that cohort has been read.

    Attributes
    ----------
    clinical
        The whole table, as `NewCohort.arranged` gives it.
    layers
        As they were read.
    predictions
        What `psn predict` gives, with a row for every patient.
    held_out
        By task and model. The prediction is ``vote``, and every other model is a baseline.
    inputs
        The rows of `psn.explain.shifts.input_shifts` for each given layer and for the covariates.
    in_training
        The patients whom the model has seen, by the reason to say so. A model that cannot tell says that in `notes`.
    """

    clinical: TextTable
    layers: dict[str, pd.DataFrame]
    predictions: pd.DataFrame
    held_out: dict[str, dict[str, HeldOut]]
    inputs: pd.DataFrame
    in_training: dict[str, pd.Index] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


class LockedModel(Protocol):
    """
    Attributes
    ----------
    categorical, group
        The settings of those names that the clinical table had in training.
    """

    title: str
    tasks: dict[str, LockedTask]
    layers: list[str]
    categorical: list[str]
    group: str | None
    evaluation: EvaluationSettings
    seed: int

    def apply(self, cohort: NewCohort) -> Applied: ...
