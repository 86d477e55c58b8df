"""What outer folds add to the results: the scores in each of the user's own folds, and every repeat's predictions."""

from collections.abc import Iterator

import pandas as pd

from psn.analyses.evaluation import evaluation_of
from psn.analyses.subgroups import scores_among
from psn.analyses.tables import Tables
from psn.engine.steps import Step
from psn.study.fit_plan import FitPlan


def fold_scores(fit: FitPlan, task: str) -> Iterator[Step]:
    """Only of folds from a column. Those may be sites, or a paper's, which reports the mean over them."""
    if fit.study.folds.column is None:
        return
    evaluation = evaluation_of(fit, task)
    for fold, patients in fit.study.folds.repeats[0].items():
        if evaluation.tested.patients.isin(patients).any():
            yield from scores_among(evaluation, patients, "folds", {"fold": fold})


def repeated_predictions(fit: FitPlan) -> Iterator[Step]:
    if len(fit.repeats) > 1:
        yield Step(_numbered, *map(fit.held_out_predictions, range(len(fit.repeats))))


def _numbered(*repeats: pd.DataFrame) -> Tables:
    numbered = [table.assign(repeat=at + 1) for at, table in enumerate(repeats)]
    return {"repeated_predictions": pd.concat(numbered).reset_index()}
