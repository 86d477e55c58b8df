"""Whether having a layer is related to the outcome, as when it was measured mostly in those who died.

The test describes the cohort, test patients included. Nothing is fitted on it.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from psn.analyses.tables import Tables
from psn.engine.steps import Step
from psn.measures.multiplicity import holm
from psn.measures.score_test import score_test
from psn.notes import Note
from psn.outcomes import Outcome
from psn.study.fit_plan import FitPlan

_LEVEL = 0.05


def presence(fit: FitPlan, task: str) -> Iterator[Step]:
    yield Step(_rows_of, task, _all_tests(fit))


def notes_step(fit: FitPlan, task: str) -> Step:
    return Step(_notes, task, _all_tests(fit))


def _all_tests(fit: FitPlan) -> Step:
    """One step for all tasks, since the correction counts every test."""
    study, layers = fit.study, list(fit.study.config.layers)
    outcomes = Step.given({task: study.cohort.outcomes[task] for task in fit.tasks}, is_outcome=True)
    return Step(presence_tests, outcomes, layers, *(study.sources[name] for name in layers))


def presence_tests(outcomes: dict[str, Outcome], names: list[str], *layers: pd.DataFrame) -> pd.DataFrame:
    """A row for each task and each layer that some of its patients have and some lack."""
    holders = {name: table.index[table.notna().any(axis=1)] for name, table in zip(names, layers, strict=True)}
    rows = []
    for task, outcome in outcomes.items():
        for name, patients in holders.items():
            has = outcome.patients.isin(patients)
            if has.any() and not has.all():
                rows.append([task, name, has.sum(), (~has).sum(), score_test(has, outcome.residuals, outcome.group)])
    table = pd.DataFrame(rows, columns=["task", "layer", "with_layer", "without_layer", "p"])
    return table.assign(p_holm=holm(np.array(table["p"], float)))


def _rows_of(task: str, tests: pd.DataFrame) -> Tables:
    return {"presence": tests[tests["task"] == task]}


def _notes(task: str, tests: pd.DataFrame) -> list[Note]:
    return [
        Note(
            f"the {row.with_layer} patients who have {row.layer} differ in outcome from the {row.without_layer} who "
            f"lack it (p = {max(row.p_holm, 1e-300):.2g}, corrected for {len(tests)} test(s)). What is learnt from "
            "this layer may not hold for other patients",
            "warning",
        )
        for row in tests[(tests["task"] == task) & (tests["p_holm"] < _LEVEL)].itertuples()
    ]
