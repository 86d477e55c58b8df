"""The figures that every kind of task has, and what the kinds' renderers share."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from psn.errors import InputError, suggestion
from psn.measures.quantiles import equal_groups
from psn.report.drawing import GREY, canvas, colour, labelled_rows, literal
from psn.results.contents import Contents
from psn.store.manifest import FittedTask
from psn.tasks.kinds import TASKS

# By name of a line: the predicted shares, and what gives the observed share in a group of those patients.
CalibrationLines = dict[str, tuple[pd.Series, Callable[[pd.DataFrame], float]]]
_MOST_BARS = 25


def fitted_task(study: Contents, task: str, kind: str | None = None) -> FittedTask:
    manifest = study.manifest
    tasks = {name: entry for name, entry in manifest.fitted_tasks.items() if kind in (None, manifest.tasks[name].kind)}
    if task not in tasks:
        raise InputError(
            f"The study has no fitted {f'{kind} ' if kind else ''}task {task!r}. {suggestion(task, tasks)}"
        )
    return tasks[task]


def held_out(study: Contents, task: str, kind: str) -> pd.DataFrame:
    """The scored patients' predictions, and the columns of their outcome with `true_` before each name."""
    entry = fitted_task(study, task, kind)
    if not entry.scored_patients:
        raise InputError(f"No patient was scored for the task {task!r}, so there is nothing to plot.")
    truth = pd.DataFrame(study.store.load(study.manifest.people)["outcomes"][task]).add_prefix("true_")
    table = pd.DataFrame(study.store.load(entry.sheet)["columns"]).join(truth)
    return table[(truth.notna() & (truth != "")).all(axis=1) & (table["basis"] == "held out")]


def is_withheld(study: Contents, task: str) -> bool:
    """Whether held-out patients have their ranking alone, since they are a shifted batch."""
    flags, entry = study.predictions.get("flags", pd.Series(dtype=str)), fitted_task(study, task)
    layers = {f"batch_shift:{part.name}" for part in entry.explainer if part.action == "prepare"}
    return any(layers.intersection(own.split(";")) for own in flags)


def beyond_ranking(study: Contents, task: str, kind: str) -> pd.DataFrame:
    """`held_out`, for a figure that needs probabilities, labels or times."""
    table = held_out(study, task, kind)
    if is_withheld(study, task):
        raise InputError(
            f"The test patients are a shifted batch, so for the task {task!r} only their ranking is known."
        )
    return table


def models(study: Contents, task: str) -> Figure:
    """Each model's held-out score with its 95 % interval."""
    fitted_task(study, task)
    kind, metrics = TASKS[study.manifest.tasks[task].kind], study.metrics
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
    """Predicted against observed shares in five groups of patients."""
    figure, axes = canvas("Calibration", "predicted", "observed")
    axes.axline((0, 0), slope=1, color=GREY, lw=0.8)
    for at, (name, (predicted, observed)) in enumerate(lines.items()):
        fifths = table.groupby(equal_groups(predicted, 5))
        points = np.array([(predicted[group.index].mean(), observed(group)) for _, group in fifths])
        axes.plot(*points.T, "o-", ms=4, color=colour(at), label=literal(name))
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.legend(fontsize=8, frameon=False)
    return figure
