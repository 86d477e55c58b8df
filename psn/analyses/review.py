"""What a reviewer asks for beside the scores. `psn run` and `psn validate` both take it from here."""

from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from psn.analyses import calibration, existing_scores, subgroups, tables
from psn.analyses.evaluation import Evaluation, evaluation_of
from psn.analyses.tables import Tables
from psn.engine.steps import Step
from psn.errors import Problems
from psn.notes import Note
from psn.readers.cells import fold
from psn.study.fit_plan import FitPlan
from psn.study.plan import StudyPlan
from psn.tasks.base import HeldOut, Scorer, repeats_of


def check_columns(study: StudyPlan, task: str, models: list[str], problems: Problems) -> None:
    """What is wrong with `by` and `compare_with`, before anything is fitted."""
    settings, categorical = study.config.tasks[task], study.config.categorical
    for name in settings.by:
        with problems:
            subgroups.subgroups_of(study.cohort.columns[name], is_codes=name in categorical)
    for name in settings.compare_with:
        with problems:
            existing_scores.check_name(name, models)
            existing_scores.encoded(study.cohort.columns[name], categorical)
    if outcomes := [name for name in settings.review_columns if fold(name) in map(fold, settings.outcome_columns)]:
        problem = f"its own outcome {outcomes[0]!r} is under `by` or `compare_with`. Leave it out there."
        problems.add(study.fault(["tasks", task], problem))


def review(fit: FitPlan, task: str) -> Iterator[Step]:
    cohort, tested = fit.study.cohort, fit.study.tested(task)
    known, trained = cohort.outcomes[task].patients, len(fit.final.tasks[task].training.patients)
    left_out = {"outcome unknown": cohort.patients.difference(known)}
    if fit.trials:
        left_out |= {"no fold": fit.study.folds.unassigned, "a copy of a training patient": fit.study.unscored}
    yield Step.given(
        flow(task, cohort.patients, left_out, {"trained the model": trained, "scored": len(tested.patients)})
    )
    if len(tested.patients):
        yield from reviewed(evaluation_of(fit, task))


def reviewed(evaluation: Evaluation) -> Iterator[Step]:
    for analysis in _ANALYSES:
        yield from analysis(evaluation)


def flow(task: str, read: pd.Index, left_out: dict[str, pd.Index], used: dict[str, int]) -> Tables:
    """How many patients were read, left out and used. One who is left out counts under the first reason only."""
    stages, remaining = {"read": len(read)}, read
    for reason, patients in left_out.items():
        if count := int(remaining.isin(patients).sum()):
            stages[f"left out: {reason}"], remaining = count, remaining.difference(patients)
    stages |= used
    return {"flow": pd.DataFrame({"task": task, "stage": list(stages), "patients": list(stages.values())})}


def _few_events(evaluation: Evaluation) -> Iterator[Step]:
    yield Step(_few_events_note, evaluation.name, evaluation.scorer)


def _few_events_note(task: str, scorer: Scorer) -> Tables:
    text = (
        f"with only {scorer.fewest} {scorer.fewest_name}, there are too few for the intervals to mean much: read "
        "every figure as a rough guide"
    )
    return tables.noted(task, [Note(text, "warning")] if scorer.has_too_few else [])


def _adjusted(evaluation: Evaluation) -> Iterator[Step]:
    covariates = evaluation.clinical[evaluation.covariates]
    about = evaluation.name, evaluation.scorer, covariates, evaluation.categorical
    yield Step(_adjusted_tables, *about, *evaluation.held_out["vote"])


def _adjusted_tables(
    task: str, scorer: Scorer, covariates: pd.DataFrame, categorical: list[str], *test_sets: HeldOut
) -> Tables:
    return tables.labelled(task, "vote", scorer.adjusted(repeats_of(test_sets)[0], covariates, categorical))


_ANALYSES: list[Callable[[Evaluation], Iterable[Step]]] = [
    _few_events,
    calibration.calibration,
    calibration.decision_curves,
    subgroups.subgroups,
    existing_scores.existing_scores,
    _adjusted,
]
