"""`psn validate`: a locked model's predictions for another cohort, through the scorers and tables of `psn run`."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pandas as pd
from joblib import cpu_count

from psn.analyses import tables
from psn.analyses.evaluation import Evaluation, scored
from psn.analyses.existing_scores import check_name
from psn.analyses.locked import Applied, LockedModel, NewCohort
from psn.analyses.recalibration import recalibration
from psn.analyses.review import flow, reviewed
from psn.analyses.validation_inputs import check_overlap, input_notes, usable_covariates, with_layers
from psn.engine.blas import one_blas_thread
from psn.engine.running import execute
from psn.engine.steps import Step
from psn.engine.workspace import Workspace
from psn.errors import InputError, examples, suggestion
from psn.explain.duplicates import find_duplicates
from psn.notes import Note
from psn.outcomes import Outcome
from psn.readers.cells import fold
from psn.results.validated import Validated, ValidatedTask
from psn.store.manifest import TaskEntry
from psn.study.samples import joined_groups
from psn.subtypes.relevance import relevance_tables
from psn.subtypes.verdicts import relevance_notes
from psn.tasks.base import Task

log = logging.getLogger("psn")
_RESAMPLES = 1000  # for a model whose own study asked for no intervals


@dataclass
class Validating:
    """What the analyses of a validation get. `evaluations` has the tasks whose outcome the cohort holds."""

    model: LockedModel
    applied: Applied
    evaluations: dict[str, Evaluation]


def _of_each_task(validating: Validating) -> Iterator[Step]:
    for evaluation in validating.evaluations.values():
        for analysis in (scored, reviewed, recalibration):
            yield from analysis(evaluation)


def _of_subtypes(validating: Validating) -> Iterator[Step]:
    """The subtypes that the patients were assigned, against their outcomes. Training patients are not among them."""
    evaluations, predictions = validating.evaluations, validating.applied.predictions
    if "subtype" in predictions:
        external = predictions.index[:0].append([of.tested.patients for of in evaluations.values()]).unique()
        covariates = {name: of.covariates for name, of in evaluations.items()}
        clinical = validating.applied.clinical.columns(dict.fromkeys(chain(*covariates.values())))
        groups = pd.concat([pd.Series(of.tested.group, of.tested.patients) for of in evaluations.values()])
        options = {"adjust_for": covariates, "categorical": validating.model.categorical, "seed": validating.model.seed}
        outcomes = {name: of.tested for name, of in evaluations.items()}
        subtypes = predictions.loc[external, "subtype"].astype(float)
        yield Step(_subtype_tables, subtypes, outcomes, clinical, groups[~groups.index.duplicated()], options)


def _subtype_tables(
    subtypes: pd.Series,
    outcomes: dict[str, Outcome],
    clinical: pd.DataFrame,
    groups: pd.Series,
    options: dict[str, Any],
) -> tables.Tables:
    found = relevance_tables(subtypes, outcomes, clinical, groups=groups, **options)
    sizes = ", ".join(f"{size} to subtype {name:g}" for name, size in subtypes.value_counts().sort_index().items())
    said = [Note(f"the model assigned {sizes or 'no patient to a subtype'}; {subtypes.isna().sum()} patients got none")]
    said += relevance_notes(found)
    return found | {"subtype_notes": pd.DataFrame({"text": [note.text for note in said]})}


# Each gives steps that give tables by name. All are written, and the report shows those that it has no other place for.
ANALYSES: list[Callable[[Validating], Iterable[Step]]] = [_of_each_task, _of_subtypes]


def validate(
    model: LockedModel, cohort: NewCohort, by: Sequence[str] = (), compare_with: Sequence[str] = ()
) -> Validated:
    """`by` and `compare_with` are added to every task's own."""
    _check_request(model, cohort, [*by, *compare_with])
    with one_blas_thread():
        applied = model.apply(cohort)
        check_overlap(applied)
        groups = _groups(model, applied)
    for name in [*by, *compare_with]:
        applied.clinical.column(name)  # what was asked for here must be there
    tasks, notes = _tasks_with_outcomes(model, applied)
    notes += [*applied.notes, *input_notes(model, applied)]
    found, evaluations, everyone = [tables.noted("", notes)], {}, applied.predictions.index
    unscored = []
    for name, task in tasks.items():
        task, remarks = _with_columns(task, applied, by, compare_with)
        outcome = _outcome(task, applied, groups)
        left_out = applied.in_training | {
            "no layer": everyone.difference(with_layers(applied)),
            "outcome unknown": everyone.difference(outcome.patients),
        }
        tested = outcome.among(everyone.difference(everyone[:0].append(list(left_out.values()))))
        if not len(tested.patients):
            unscored.append(_nobody_left(name, applied, left_out))
            continue
        tested, unlike = task.as_trained(tested, applied.held_out[name]["vote"], applied.clinical.where)
        evaluations[name] = _evaluation(model, applied, name, task, tested)
        counts = {"scored": len(tested.patients), "in the training cohort": model.tasks[name].training_patients}
        found.append(flow(name, everyone, left_out, counts))
        found.append(tables.noted(name, [*unlike, *remarks]))
    if not evaluations:
        raise InputError(f"{unscored[0]}.")
    found.append(tables.noted("", [Note(text, "warning") for text in unscored]))
    steps = [step for analysis in ANALYSES for step in analysis(Validating(model, applied, evaluations))]
    gathered = Step(tables.merged, *steps)
    found += [execute([gathered], space=Workspace(cpu_count()))[gathered], {"inputs": applied.inputs}]
    results = tables.results(_with_training_flag(applied), *found)
    results.setdefault("comparisons", pd.DataFrame(columns=tables.COMPARISON_COLUMNS))
    for note in results["notes"].query("level == 'warning'").itertuples() if "notes" in results else ():
        log.warning("%s%s.", note.task and f"{note.task}: ", note.text)
    return Validated(model.title, {name: _entry(model, applied, of) for name, of in evaluations.items()}, results)


def _check_request(model: LockedModel, cohort: NewCohort, added: list[str]) -> None:
    if not cohort.layers:
        raise InputError(f"Give at least one of the model's layers, as in --layer {model.layers[0]}=FILE.")
    if cohort.clinical is None:
        raise InputError("Give the cohort's clinical table, which holds its outcomes.")
    known = [*added, *filter(None, [model.group])]
    for locked in model.tasks.values():
        known += [*locked.task.columns, *locked.task.review_columns, *locked.covariates]
    if unknown := [name for name in cohort.columns if fold(name) not in map(fold, known)]:
        raise InputError(
            f"--column {unknown[0]}={cohort.columns[unknown[0]]}: the model reads no column {unknown[0]!r}. Its own "
            f"name comes first. {suggestion(unknown[0], known)}"
        )
    sources = {fold(name): fold(theirs) for name, theirs in cohort.columns.items()}
    for name, locked in model.tasks.items():
        outcomes = {sources.get(column, column) for column in map(fold, locked.task.outcome_columns)}
        if leaked := [column for column in locked.covariates if sources.get(fold(column), fold(column)) in outcomes]:
            raise InputError(f"--column: the covariate {leaked[0]!r} would be the outcome of the task {name!r}.")


def _present(applied: Applied, names: Iterable[str]) -> list[str]:
    headings = set(map(fold, applied.clinical.cells))
    return [name for name in names if fold(name) in headings]


def _tasks_with_outcomes(model: LockedModel, applied: Applied) -> tuple[dict[str, Task], list[Note]]:
    tasks, lacking = {}, []
    for name, locked in model.tasks.items():
        task = locked.task.for_columns(_present(applied, locked.task.columns))
        if absent := [column for column in task.columns if not _present(applied, [column])]:
            lacking.append(f"{examples(absent)} for the task {name!r}")
        else:
            tasks[name] = task
    problem = f"{applied.clinical.where} has no column {', nor '.join(lacking)}"
    remedy = "If it has another name there, give --column STORED=THEIRS"
    if not tasks:
        raise InputError(f"{problem}. {remedy}. It has {examples(applied.clinical.cells, 15)}.")
    return tasks, [Note(f"{problem}, which is not scored. {remedy}", "warning")] if lacking else []


def _with_columns(
    task: Task, applied: Applied, by: Sequence[str], compare_with: Sequence[str]
) -> tuple[Task, list[Note]]:
    wanted = {"by": [*task.by, *by], "compare_with": [*task.compare_with, *compare_with]}
    kept = {key: _present(applied, names) for key, names in wanted.items()}
    notes = [
        Note(f"the cohort has no column {name!r}, so it is left out of `{key}`", "warning")
        for key, names in wanted.items()
        for name in names
        if name not in kept[key]
    ]
    if kept["compare_with"]:
        text = f"the direction or order of {examples(kept['compare_with'])} is read from this cohort's outcomes"
        notes.append(Note(f"{text}, which tends to favour the existing score"))
    return task.model_copy(update=kept), notes


def _groups(model: LockedModel, applied: Applied) -> pd.Series:
    """Specimens of one person, declared or found, are drawn together in resamples."""
    patients = applied.predictions.index
    groups = pd.Series(patients, patients)
    if model.group and _present(applied, [model.group]):
        groups = applied.clinical.column(model.group).reindex(patients).fillna(groups)
    return pd.Series(joined_groups(patients, groups.to_numpy(str), find_duplicates(applied.layers).pairs), patients)


def _outcome(task: Task, applied: Applied, groups: pd.Series) -> Outcome:
    clinical = applied.clinical
    columns = {name: clinical.column(name, is_outcome=name in task.outcome_columns) for name in task.columns}
    outcome = task.read(pd.DataFrame(columns, groups.index, dtype=object), clinical.where)
    return replace(outcome, group=groups[outcome.patients].to_numpy(str))


def _nobody_left(task: str, applied: Applied, left_out: dict[str, pd.Index]) -> str:
    reasons = "; ".join(f"{reason}: {len(patients)}" for reason, patients in left_out.items() if len(patients))
    remedy = "Give patients who have a layer and a known outcome"
    if any(map(len, applied.in_training.values())):
        remedy = (
            "Patients whom the model was trained on cannot validate it. If these are other people with the same IDs, "
            "give them other IDs"
        )
    return f"in {applied.clinical.where}, no patient is left to score the task {task!r} ({reasons}). {remedy}"


def _evaluation(model: LockedModel, applied: Applied, name: str, task: Task, tested: Outcome) -> Evaluation:
    models, covariates = applied.held_out[name], model.tasks[name].covariates
    clinical = applied.clinical.columns([*covariates, *task.review_columns]).reindex(tested.patients)
    for column in task.compare_with:
        check_name(column, models)
    for column in covariates:
        if tested.is_restated_by(clinical[column]):
            raise InputError(
                f"{applied.clinical.where}: the covariate {column!r} is the outcome of the task {name!r} under "
                "another name, or follows from it. Leave it out."
            )
    return Evaluation(
        name=name,
        task=task,
        settings=model.evaluation.model_copy(update={"bootstrap": model.evaluation.bootstrap or _RESAMPLES}),
        seed=model.seed,
        tested=tested,
        held_out={model: [Step.given(held_out)] for model, held_out in models.items()},
        baselines=[model for model in models if model != "vote"],
        clinical=clinical,
        covariates=[column for column in covariates if clinical[column].notna().any()],
        categorical=model.categorical,
        references=[(tested.patients, tested)],
    )


def _with_training_flag(applied: Applied) -> pd.DataFrame:
    table, flags = applied.predictions, applied.predictions["flags"]
    seen = table.index.isin(table.index[:0].append(list(applied.in_training.values())))
    unflagged = seen & ~(";" + flags + ";").str.contains(";training_patient;")
    return table.assign(flags=flags.mask(unflagged, ("training_patient;" + flags).str.removesuffix(";")))


def _entry(model: LockedModel, applied: Applied, evaluation: Evaluation) -> ValidatedTask:
    name, task, patients = evaluation.name, evaluation.task, evaluation.tested.patients
    prefix, vote = f"{name}_", applied.held_out[name]["vote"]
    longer = tuple(f"{other}_" for other in model.tasks if other.startswith(prefix))  # as `os_late` is to `os`
    columns = {
        column.removeprefix(prefix): values
        for column, values in applied.predictions.loc[patients].items()
        if column.startswith(prefix) and (column.removeprefix(prefix) in vote.table or not column.startswith(longer))
    }
    truth = pd.DataFrame(evaluation.tested.columns(patients), patients).add_prefix("true_")
    return ValidatedTask(
        entry=TaskEntry(task.kind, task.model_dump(mode="json")),
        training_patients=model.tasks[name].training_patients,
        scored_patients=len(patients),
        baseline_covariates=usable_covariates(applied, model.tasks[name].covariates),
        held_out=pd.DataFrame(columns).join(truth).assign(group=evaluation.tested.group),
        is_shifted=vote.is_shifted,
    )
