"""The outer folds of a study without a split: drawn at random, or read from a clinical column."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from psn.config.schema import Config
from psn.errors import examples
from psn.folds import stratified_folds
from psn.readers.cohort import Cohort
from psn.tasks.levels import levels_of

Folds = dict[int | str, pd.Index]  # the patients whom each fold holds out


class OuterFolds:
    """All tasks share them.

    Attributes
    ----------
    column
        Each patient's fold, if a column gives the folds that are used.
    unassigned
        Those for whom it is blank. They are in no fold's training or test set, only in the stored model.
    parted
        Those who have a near-duplicate in another fold, and so cannot be scored.
    """

    def __init__(self, config: Config, cohort: Cohort) -> None:
        self.config, self.cohort, name = config, cohort, config.evaluation.fold_column
        self.are_used = config.evaluation.mode != "none" and not config.split
        self.column = cohort.columns[name] if self.are_used and name in cohort.columns else None
        self.unassigned = self.parted = cohort.patients[:0]
        if self.column is not None:
            self.unassigned, self.parted = cohort.patients[self.column.isna()], self._in_several(cohort.groups)

    @cached_property
    def repeats(self) -> list[Folds]:
        if self.column is not None:
            levels = levels_of(self.column)
            are_numbers = all(name.removesuffix(".0").isdecimal() for name in levels)
            return [{int(name.removesuffix(".0")) if are_numbers else name: who for name, who in levels.items()}]
        settings, patients = self.config.evaluation, self.cohort.patients
        if not self.are_used or isinstance(settings.folds, str):
            return []
        strata = [
            pd.Series(outcome.strata, outcome.patients).reindex(patients, fill_value=-1)
            for outcome in self.cohort.outcomes.values()
        ]
        drawn = stratified_folds(
            np.array(strata), settings.folds, self.config.seed + 1, settings.repeats, self.cohort.groups
        )
        return [{int(fold) + 1: patients[folds == fold] for fold in np.unique(folds)} for folds in drawn]

    def _in_several(self, groups: np.ndarray) -> pd.Index:
        """The patients whose group lies in more than one fold."""
        fold = pd.Series(np.nan, self.cohort.patients)
        for number, patients in enumerate(self.repeats[0].values()):
            fold[patients] = number
        return fold.index[(fold.groupby(groups).transform("nunique") > 1) & fold.notna()]

    def problems(self, tasks: Sequence[str], declared_groups: pd.Series) -> Iterator[str]:
        """Why the config's folds cannot be used."""
        settings = self.config.evaluation
        if self.config.split and (settings.fold_column or settings.repeats > 1):
            yield "a `split` is the only test set, so it takes no column of folds and no repeats. Leave one out."
        if self.column is None:
            return
        (folds,), name = self.repeats, repr(self.column.name)
        if settings.repeats > 1:
            yield f"the folds in the column {name} are the same each time. Leave out `repeats`, or give a number."
        if not 2 <= len(folds) <= self.column.count() / 2:
            yield (
                f"the column {name} has {len(folds)} different value(s) among {self.column.count()} patients. It takes "
                "two folds or more, and several patients in each, since patients are ranked within their fold."
            )
            return
        if len(parted := self._in_several(declared_groups.to_numpy())):
            yield (
                f"the column {name} puts the specimens of {examples(declared_groups[parted].unique())} into different "
                "folds, so a model would be scored on people it was trained on. Give each person's specimens one fold."
            )
        for task in tasks:
            known = self.cohort.outcomes[task].among(self.cohort.patients.difference(self.unassigned))
            for fold, patients in folds.items():
                if lacking := self.config.tasks[task].lacking(known.among(known.patients.difference(patients)), known):
                    yield (
                        f"fold {str(fold)!r} of the column {name} holds {lacking} of the task {task!r}, so the model "
                        "that is scored on it would have none to learn from. Spread them over the folds."
                    )
