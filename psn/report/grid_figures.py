"""A grid's scores, drawn like figures 2 and 3 of Tranchevent et al. (2018)."""

import numpy as np
import pandas as pd

from psn.errors import InputError, suggestion
from psn.report.drawing import Chart, colour, interval_rows, labelled_rows
from psn.report.grid_summary import chance_of, headline_cells, pipeline_name
from psn.report.task_figures import chance_line
from psn.report.wording import interval_words
from psn.results.contents import Contents
from psn.tasks.kinds import MEASURE_NAMES

_MOST_POINTS = 60  # per level
_MOST_PIPELINES = 10


def grid(study: Contents, task: str, axis: str = "features") -> Chart:
    """After `psn.compare`: a box of the cells' scores for each level of an axis. A star marks the selected cell."""
    cells, axes = _cells(study, task)
    if axis not in axes:
        raise InputError(f"The grid does not vary along {axis!r}. {suggestion(axis, axes)}")
    levels = dict(list(cells[(cells[axis] != "") & cells["value"].notna()].groupby(axis, sort=False)))
    figure, plot = labelled_rows(f"{task} by {axis}", MEASURE_NAMES[cells["measure"].iloc[0]], list(levels), 0.3)
    random = np.random.default_rng(0)
    for at, own in enumerate(levels.values()):
        low, middle, high = own["value"].quantile([0.25, 0.5, 0.75])
        plot.barh(at, high - low, 0.7, low, color=colour(0), alpha=0.35)
        plot.plot([middle] * 2, [at - 0.35, at + 0.35], color="black", lw=1)
        shown = random.permutation(own["value"].to_numpy())[:_MOST_POINTS]
        plot.plot(shown, at + random.uniform(-0.25, 0.25, len(shown)), ".", ms=3, color=colour(0))
        if own["selected"].any():
            plot.plot(own["value"].max(), at, "*", color="black")
    plot.use_sticky_edges = False
    caption = (
        f"Each point is one pipeline's held-out score, up to {_MOST_POINTS} for a level. A box spans the middle half, "
        "its line is the median, and the star is the selected pipeline."
    )
    return figure.described(caption, cells.loc[cells[axis] != "", [*axes, "measure", "value", "selected"]])


def best_pipelines(study: Contents, task: str) -> Chart:
    """After `psn.compare`: the leading pipelines' scores with their 95 % intervals."""
    cells, axes = _cells(study, task)
    rows = cells.dropna(subset="value").sort_values("value", ascending=False, kind="stable")[:_MOST_PIPELINES]
    names, measure = [pipeline_name(row, axes) for _, row in rows.iterrows()], MEASURE_NAMES[cells["measure"].iloc[0]]
    figure = interval_rows(f"{task}: the best pipelines", measure, names, rows, list(rows["selected"]))
    caption = (
        f"The held-out {measure} of the best {len(rows)} of {len(cells)} pipelines{interval_words(rows)}. The one in "
        "colour was selected on these same patients, so its score is too high."
    )
    data = rows.drop(columns=["task", "error"])
    return figure.described(caption + chance_line(figure, chance_of(study, task)), data)


def _cells(study: Contents, task: str) -> tuple[pd.DataFrame, list[str]]:
    if task not in (tasks := study.result("grid")["task"].unique()):
        raise InputError(f"The grid has no task {task!r}. {suggestion(task, tasks)}")
    return headline_cells(study.results, task)
