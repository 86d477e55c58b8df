"""A layer's batch correction: each factor in turn, then the mean of each patient's replicates."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from psn.notes import Note
from psn.prepare.combat import ComBat
from psn.prepare.encoding import Encoder
from psn.prepare.layer import Profiles
from psn.stored import Stored


def averaged(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby(level=0).mean() if table.index.has_duplicates else table


def _note(factor: str, step: ComBat, batches: pd.Series) -> Note:
    if len(step.batches_) < 2:
        return Note(f"ComBat has nothing to correct, since only one {factor} has several samples", "warning")
    text = f"ComBat corrects {factor} ({len(step.batches_)} batches)"
    if alone := (~batches.isin(step.batches_)).sum():
        text += f", but not {alone} samples that are alone in their batch or have none"
    if constant := (~step.adjusted_).sum():
        text += f"; {constant} features that are constant in a batch stay as they are"
    return Note(text)


class BatchCorrection(Stored):
    """`annotations` has the factors and the covariates to preserve, as text, for each row of the layer as read."""

    def __init__(self, name: str, factors: list[str], covariates: list[str]) -> None:
        self.name, self.factors, self.covariates = name, factors, covariates

    def fit(self, profiles: Profiles, annotations: pd.DataFrame) -> Self:
        own = annotations[profiles.rows]
        self.encoder_ = Encoder().fit(own[self.covariates], self.name)
        self.steps_, values = [], profiles.values.to_numpy()
        for factor in self.factors:
            self.steps_.append(ComBat().fit(values, own[factor], self._design(own)))
            values = self.steps_[-1].transform(values, own[factor], self._design(own))
        self.notes_ = [_note(name, step, own[name]) for name, step in zip(self.factors, self.steps_, strict=True)]
        return self

    def transform(self, profiles: Profiles, annotations: pd.DataFrame) -> Profiles:
        own = annotations.reindex(columns=[*self.factors, *self.covariates]).astype(object).loc[profiles.rows]
        values = profiles.values.to_numpy()
        for factor, step in zip(self.factors, self.steps_, strict=True):
            values = step.transform(values, own[factor], self._design(own))
        table = averaged(pd.DataFrame(values, profiles.values.index, profiles.values.columns))
        return replace(profiles, values=table, flags={f"unseen_batch:{self.name}": own.index[~self.knows(own)]})

    def knows(self, annotations: pd.DataFrame) -> np.ndarray:
        """Which rows have a batch of the training patients in every factor."""
        batches, steps = annotations.reindex(columns=self.factors), zip(self.factors, self.steps_, strict=True)
        return np.all([batches[factor].isin(step.batches_) for factor, step in steps], axis=0)

    def _design(self, annotations: pd.DataFrame) -> np.ndarray:
        return self.encoder_.transform(annotations.reset_index(drop=True))[0].to_numpy(float)
