"""The patients behind a task's scores, in a study or a validation."""

from typing import Any

import pandas as pd

from psn.errors import InputError, suggestion
from psn.results.contents import Contents
from psn.results.validated import Validated, ValidatedTask
from psn.store.manifest import FittedTask, TaskEntry

Scored = Contents | Validated  # what has held-out predictions and their tables


def task_entry(study: Scored, task: str) -> TaskEntry:
    """Its kind and settings."""
    return study.tasks[task].entry if isinstance(study, Validated) else study.manifest.tasks[task]


def fitted_task(study: Scored, task: str, kind: str | None = None) -> FittedTask | ValidatedTask:
    fitted = study.tasks if isinstance(study, Validated) else study.manifest.fitted_tasks
    tasks = {name: fitted[name] for name in fitted if kind in (None, task_entry(study, name).kind)}
    if task not in tasks:
        raise InputError(
            f"The study has no fitted {f'{kind} ' if kind else ''}task {task!r}. {suggestion(task, tasks)}"
        )
    return tasks[task]


def rows_of(results: dict[str, pd.DataFrame], name: str, task: str, *columns: str) -> pd.DataFrame:
    """A task's rows of a table. Without that table there are none, with these columns."""
    table = results.get(name, pd.DataFrame(columns=["task", *columns]))
    return table[table["task"] == task]


def is_cross_validated(study: Scored) -> bool:
    return isinstance(study, Contents) and study.manifest.outer_folds is not None


def known_outcomes(study: Scored, task: str) -> pd.DataFrame:
    """By `sample_id`, the outcome's columns with `true_` before each name. A validation has the scored patients'."""
    if isinstance(study, Validated):
        return study.tasks[task].held_out.filter(regex="^true_")
    people = study.store.load(study.manifest.people)
    truth = pd.DataFrame(people["outcomes"][task], _ids(people)).add_prefix("true_")
    return truth[(truth.notna() & (truth != "")).all(axis=1)]


def held_out(study: Scored, task: str, kind: str | None = None) -> pd.DataFrame:
    """The scored patients' predictions and `known_outcomes`, each one's `group` and, under outer folds, its `fold`."""
    entry = fitted_task(study, task, kind)
    if isinstance(entry, ValidatedTask):
        return entry.held_out
    if not entry.scored_patients:
        raise InputError(f"No patient was scored for the task {task!r}, so there is nothing to plot.")
    assert isinstance(study, Contents)
    people = study.store.load(study.manifest.people)
    table = pd.DataFrame(study.store.load(entry.sheet)["columns"], _ids(people)).assign(group=people["groups"])
    if "fold" in study.results["predictions"]:
        table["fold"] = study.results["predictions"]["fold"]
    is_held_out, truth = table["basis"] == "held out", known_outcomes(study, task)
    scored = table[is_held_out].join(truth, how="inner")
    if len(scored) > entry.scored_patients:  # a patient with a copy on the other side is predicted, but not scored
        sides = table.get("fold", is_held_out).groupby(table["group"]).transform("nunique")
        scored = scored[sides[scored.index] == 1]
    return scored


def _ids(people: dict[str, Any]) -> pd.Index:
    return pd.Index(people["ids"], name="sample_id")


def is_withheld(study: Scored, task: str) -> bool:
    """Whether held-out patients have their ranking alone, since they are a shifted batch."""
    if isinstance(entry := fitted_task(study, task), ValidatedTask):
        return entry.is_shifted
    flags = study.results["predictions"].get("flags", []) if "predictions" in study.results else []
    layers = {f"batch_shift:{part.name}" for part in entry.explainer if part.action == "prepare"}
    return any(layers.intersection(listed.split(";")) for listed in set(flags))


def beyond_ranking(study: Scored, task: str, kind: str) -> pd.DataFrame:
    """`held_out`, for a figure that needs probabilities, labels or times."""
    table = held_out(study, task, kind)
    if is_withheld(study, task):
        raise InputError(
            f"The test patients are a shifted batch, so for the task {task!r} only their ranking is known."
        )
    return table


def why_untestable(study: Scored, task: str) -> str:
    """Why groups of predicted risk cannot be tested against each other, or nothing if they can."""
    if is_cross_validated(study):
        return "under cross-validation each patient's outcome has helped to group the others"
    table = held_out(study, task)
    if "group" not in table:
        return "the samples are not known to be independent"
    return "" if table["group"].is_unique else "some samples are copies or come from one person"


def scored_words(study: Scored, task: str) -> str:
    """Who a figure of held-out predictions shows."""
    count = fitted_task(study, task).scored_patients
    if isinstance(study, Validated):
        return f"the {count} scored patients of the validation cohort"
    return f"the {count} scored patients" + (" (cross-validated)" if is_cross_validated(study) else " of the test set")


def shown_words(study: Scored, task: str) -> str:
    """The same, for a figure of single predictions, of which repeated folds make several."""
    is_repeated = isinstance(study, Contents) and is_cross_validated(study) and study.manifest.outer_repeats > 1
    return scored_words(study, task) + (" in the first repeat of the folds" if is_repeated else "")
