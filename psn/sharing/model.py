"""What a model file holds. A change of these fields is a new format, with an upgrade in `psn.sharing.file`."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from psn.pipeline.parts import CLINICAL
from psn.prepare.layer import Profiles
from psn.settings import Settings, key
from psn.sharing.stand_in import Design, StandIn, designs_of, z_scores
from psn.sharing.subtypes import SharedSubtypes
from psn.sharing.tables import SharedTable
from psn.tasks.base import Task
from psn.tasks.kinds import TASKS
from psn.tasks.scores import Scores


class HeldOutLoss(Settings):
    measure: str
    patients: int
    vote: float
    shared: float
    loss: float
    lower: float | None
    upper: float | None


class SharedTask(Settings):
    kind: str
    settings: dict[str, Any] = key("The task's section of the config.")
    patients: int
    covariates: SharedTable | None
    vote: StandIn
    clinical: StandIn = key("The baseline that reads the covariates alone.")
    held_out: HeldOutLoss | None = None

    @model_validator(mode="after")
    def _can_predict(self) -> Self:
        if self.kind not in TASKS:
            raise ValueError(f"this psn knows no task of the kind {self.kind!r}")
        self.vote.vote(self.task)
        self.clinical.vote(self.task)
        return self

    @cached_property
    def task(self) -> Task:
        return TASKS[self.kind].model_validate(self.settings)


class SharedModel(Settings):
    card: dict[str, Any] = key("For readers. No prediction depends on it.")
    reading: dict[str, dict[str, Any]] = key("For each layer, the keys of the config that say what its values mean.")
    clinical_reading: dict[str, Any] = key("Likewise for the clinical table.")
    layers: dict[str, SharedTable]
    tasks: dict[str, SharedTask]
    subtypes: SharedSubtypes | None = None

    @model_validator(mode="after")
    def _can_assign(self) -> Self:
        if self.subtypes:
            if not self.subtypes.layers.keys() <= self.layers.keys():
                raise ValueError("its subtypes are of layers that it lacks")
            self.subtypes.assigner(self.layers)
        return self

    @property
    def covariates(self) -> list[str]:
        """Those of all tasks."""
        tables = (task.covariates for task in self.tasks.values())
        return list(dict.fromkeys(name for table in tables if table for name in table.columns))

    def weight_shares(self, layer: str) -> np.ndarray:
        """Each feature's (rows) share of the layer's weights, in each task that weighs it."""
        names = self.layers[layer].names
        stand_ins = [task.vote for task in self.tasks.values() if layer in task.vote.inputs]
        sizes = [np.abs(own.coefficients(layer, names)).sum(axis=1) for own in stand_ins] or [np.ones(len(names))]
        return np.column_stack([size / (size.sum() or 1) for size in sizes])


def designs(tables: dict[str, SharedTable], profiles: dict[str, Profiles]) -> dict[str, Design]:
    """By term, for the prepared `profiles` of layers and covariates."""
    found: dict[str, Design] = {}
    for name, shared in tables.items():
        found |= designs_of(name, shared, z_scores(shared, profiles[name].values))
    return found


def tables_of(layers: dict[str, SharedTable], covariates: SharedTable | None) -> dict[str, SharedTable]:
    return layers | ({CLINICAL: covariates} if covariates else {})


def scores_of(stand_in: StandIn, tables: dict[str, SharedTable], sources: dict[str, pd.DataFrame]) -> Scores:
    """For the patients of the clinical table, from tables as they were read."""
    profiles = {name: shared.prepared(name or "covariates", sources[name]) for name, shared in tables.items()}
    return stand_in.scores(sources[CLINICAL].index, designs(tables, profiles))
