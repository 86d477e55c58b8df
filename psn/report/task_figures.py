"""The figures that every kind of task has, and what the kinds' renderers share."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from psn.errors import InputError, suggestion
from psn.measures.quantiles import equal_groups
from psn.report.drawing import GREY, canvas, colour, labelled_rows, literal
from psn.results.contents import Contents
from psn.results.validated import Validated, ValidatedTask
from psn.store.manifest import FittedTask, TaskEntry
from psn.tasks.kinds import TASKS

Scored = Contents | Validated  # what has held-out predictions and their tables
# By name of a line: the predicted shares, and what gives the observed share in a group of those patients.
CalibrationLines = dict[str, tuple[pd.Series, Callable[[pd.DataFrame], float]]]
_MOST_BARS = 25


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


def held_out(study: Scored, task: str, kind: str) -> pd.DataFrame:
    """The scored patients' predictions, and the columns of their outcome with `true_` before each name."""
    fitted_task(study, task, kind)
    if isinstance(study, Validated):
        return study.tasks[task].held_out
    entry = study.manifest.fitted_tasks[task]
    if not entry.scored_patients:
        raise InputError(f"No patient was scored for the task {task!r}, so there is nothing to plot.")
    truth = pd.DataFrame(study.store.load(study.manifest.people)["outcomes"][task]).add_prefix("true_")
    table = pd.DataFrame(study.store.load(entry.sheet)["columns"]).join(truth)
    return table[(truth.notna() & (truth != "")).all(axis=1) & (table["basis"] == "held out")]


def is_withheld(study: Scored, task: str) -> bool:
    """Whether held-out patients have their ranking alone, since they are a shifted batch."""
    if isinstance(entry := fitted_task(study, task), ValidatedTask):
        return entry.is_shifted
    flags = study.predictions.get("flags", pd.Series(dtype=str))
    layers = {f"batch_shift:{part.name}" for part in entry.explainer if part.action == "prepare"}
    return any(layers.intersection(own.split(";")) for own in flags)


def beyond_ranking(study: Scored, task: str, kind: str) -> pd.DataFrame:
    """`held_out`, for a figure that needs probabilities, labels or times."""
    table = held_out(study, task, kind)
    if is_withheld(study, task):
        raise InputError(
            f"The test patients are a shifted batch, so for the task {task!r} only their ranking is known."
        )
    return table


def models(study: Scored, task: str) -> Figure:
    """Each model's held-out score with its 95 % interval."""
    fitted_task(study, task)
    kind, metrics = TASKS[task_entry(study, task).kind], study.metrics
    rows = metrics[(metrics["task"] == task) & (metrics["measure"] == kind.headline)]
    title = "Models" if len(rows) <= _MOST_BARS else f"The first {_MOST_BARS} of {len(rows)} models"
    rows = rows[:_MOST_BARS]
    figure, axes = labelled_rows(title, kind.headline_name, rows["model"])
    colours = [colour(0) if model == "vote" else GREY for model in rows["model"]]
    axes.hlines(range(len(rows)), rows["lower"], rows["upper"], colours)
    axes.scatter(rows["value"], range(len(rows)), 20, colours, zorder=3)
    return figure


def vote_weights(study: Contents, task: str) -> Figure:
    fitted_task(study, task)
    table = study.result("weights")
    rows = table[table["task"] == task]
    title = "Vote weights" if len(rows) <= _MOST_BARS else f"The largest {_MOST_BARS} of {len(rows)} weights"
    rows = rows.nlargest(_MOST_BARS, "weight")
    figure, axes = labelled_rows(title, "weight", rows["voter"])
    axes.barh(range(len(rows)), rows["weight"], color=colour(0))
    return figure


def layer_worth(study: Contents, task: str) -> Figure:
    """The headline score that held-out patients lose without each input, with its 95 % interval."""
    fitted_task(study, task)
    rows, kind = study.result("layers").query("task == @task"), TASKS[study.manifest.tasks[task].kind]
    figure, axes = labelled_rows("What each input is worth", f"{kind.headline_name} lost without it", rows["input"])
    axes.axvline(0, color=GREY, lw=0.8)
    axes.hlines(range(len(rows)), rows["lower"], rows["upper"], colour(0))
    axes.scatter(rows["value"], range(len(rows)), 20, colour(0), zorder=3)
    return figure


def importance(study: Contents, task: str) -> Figure:
    """The features with the largest mean absolute contribution."""
    fitted_task(study, task)
    rows = study.result("importance").query("task == @task")[:15]
    names = [f"{feature[:30]} ({name})" for feature, name in zip(rows["feature"], rows["input"], strict=True)]
    figure, axes = labelled_rows("Important features", "mean absolute contribution", names)
    axes.barh(range(len(rows)), rows["importance"], color=colour(0))
    return figure


def calibration_figure(table: pd.DataFrame, lines: CalibrationLines) -> Figure:
    """Predicted against observed shares in five groups of patients, for results that hold no smooth curve."""
    figure, axes = canvas("Calibration", "predicted", "observed")
    axes.axline((0, 0), slope=1, color=GREY, lw=0.8)
    for at, (name, (predicted, observed)) in enumerate(lines.items()):
        fifths = table.groupby(equal_groups(predicted, 5))
        points = np.array([(predicted[group.index].mean(), observed(group)) for _, group in fifths])
        axes.plot(*points.T, "o-", ms=4, color=colour(at), label=literal(name))
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.legend(fontsize=8, frameon=False)
    return figure
