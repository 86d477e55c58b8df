"""The prediction against a score or classes that are already in use, on the patients who have them."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from psn.analyses import tables
from psn.analyses.evaluation import Evaluation, comparison, metric_rows
from psn.analyses.tables import Tables
from psn.engine.steps import Step
from psn.errors import InputError
from psn.notes import Note
from psn.outcomes import Outcome
from psn.prepare.encoding import Encoder
from psn.tasks.base import HeldOut, Resampled, Scorer


def existing_scores(evaluation: Evaluation) -> Iterator[Step]:
    task, everyone = evaluation.name, evaluation.tested.patients
    for name in dict.fromkeys(evaluation.task.compare_with):
        column = evaluation.clinical[name]
        patients = everyone[column[everyone].notna()]
        if len(patients) < len(everyone):
            text = f"{len(patients)} of the {len(everyone)} scored patients have {name}, and only they are compared"
            yield Step.given(tables.noted(task, [Note(text)]))
        if len(patients):
            scorer, values = evaluation.scorer_among(patients), Step.given(encoded(column, evaluation.categorical))
            test_sets = (
                Step(_ordered, values, test, Step.given(reference, is_outcome=True), scorer)
                for test, reference in evaluation.references
            )
            yield Step(_compared, task, name, scorer, evaluation.scores("vote", scorer), *test_sets)


def check_name(name: str, models: Collection[str]) -> None:
    if name in models:
        raise InputError(f"compare_with: {name!r} is also the name of a model in the results. Rename the column.")


def encoded(column: pd.Series, categorical: Collection[str]) -> pd.DataFrame:
    """One column of amounts, or one for each class."""
    table = column.dropna().to_frame()
    return Encoder().fit(table, "compare_with", categorical).transform(table)[0]


def _ordered(values: pd.DataFrame, test: pd.Index, reference: Outcome, scorer: Scorer) -> HeldOut:
    """Amounts keep their order or are reversed. Classes are ranked by their mean residual, and an unseen one has 0."""
    reference = reference.among(values.index)
    known, new = values.loc[reference.patients], values[values.index.isin(test)]
    residuals = scorer.residuals(reference)
    if values.shape[1] > 1:
        scores = new.to_numpy() @ (known.to_numpy().T @ residuals / np.maximum(known.sum().to_numpy(), 1)[:, None])
    else:
        ranks = known.rank().to_numpy() - (len(known) + 1) / 2
        scores = new.to_numpy() * np.where(ranks.T @ residuals < 0, -1, 1)
    return HeldOut(pd.DataFrame(scores, new.index))


def _compared(task: str, name: str, scorer: Scorer, ours: Resampled, *test_sets: HeldOut) -> Tables:
    if not scorer.ranking_measure:
        return tables.noted(task, [Note(f"this kind of task cannot be compared with {name}", "warning")])
    theirs = scorer.score_ranking(test_sets)
    return metric_rows(task, name, theirs) | comparison(task, scorer.ranking_measure, name, ours, theirs)
