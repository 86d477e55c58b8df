"""Scores within the levels of clinical columns. The models are those of the whole cohort."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from psn.analyses.evaluation import Evaluation
from psn.analyses.tables import Tables
from psn.engine.steps import Step
from psn.errors import InputError, examples
from psn.measures.bootstrap import interval
from psn.tasks.base import Resampled, Scorer
from psn.tasks.levels import levels_of

_MOST_CODES, _MOST_LEVELS = 10, 50
_UNKNOWN = "(unknown)"


def subgroups(evaluation: Evaluation) -> Iterator[Step]:
    for name in dict.fromkeys(evaluation.task.by):
        column = evaluation.clinical.loc[evaluation.tested.patients, name]
        for level, patients in subgroups_of(column, is_codes=name in evaluation.categorical).items():
            yield from scores_among(evaluation, patients, "subgroups", {"by": name, "level": level})


def scores_among(evaluation: Evaluation, patients: pd.Index, table: str, about: dict[str, Any]) -> Iterator[Step]:
    """Of the vote and its baselines."""
    scorer = evaluation.scorer_among(patients)
    for model in ["vote", *evaluation.baselines]:
        front = {"task": evaluation.name, "model": model} | about
        yield Step(_rows, table, front, scorer, evaluation.scores(model, scorer))


def _rows(table: str, front: dict[str, Any], scorer: Scorer, resampled: Resampled) -> Tables:
    sizes = {"patients": len(scorer.outcome.patients), "too_few": scorer.has_too_few}
    rows = [front | {"measure": name} | interval(values)._asdict() | sizes for name, values in resampled.items()]
    return {table: pd.DataFrame(rows)}


def subgroups_of(column: pd.Series, *, is_codes: bool = False) -> dict[str, pd.Index]:
    """The patients of each level. Amounts are cut into thirds, and gaps are a level too."""
    numbers = pd.to_numeric(column.dropna(), errors="coerce")
    if numbers.notna().all() and numbers.nunique() > _MOST_CODES and not is_codes:
        thirds = numbers.groupby((numbers.rank() - 0.5) * 3 // len(numbers))
        levels = {f"{third.min():g} to {third.max():g}": third.index for _, third in thirds}
    else:
        levels = levels_of(column)
    if len(levels) > _MOST_LEVELS:
        raise InputError(
            f"The column {column.name!r} has {len(levels)} different values, such as {examples(levels, 3)}, which are "
            f"too many to score by. Group them into at most {_MOST_LEVELS} or, if they are amounts, leave unknown "
            "cells empty."
        )
    return levels | ({_UNKNOWN: column.index[column.isna()]} if column.hasnans else {})
