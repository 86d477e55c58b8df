"""A grid's scores, drawn like figures 2 and 3 of Tranchevent et al. (2018)."""

import numpy as np
from matplotlib.figure import Figure

from psn.errors import InputError, suggestion
from psn.report.drawing import colour, labelled_rows
from psn.report.summary import headline_cells
from psn.results.contents import Contents
from psn.tasks.kinds import MEASURE_NAMES

_MOST_POINTS = 60  # per level


def grid(study: Contents, task: str, axis: str = "features") -> Figure:
    """After `psn.compare`: a box of the cells' scores for each level of an axis. A star marks the selected cell."""
    if task not in (tasks := study.result("grid")["task"].unique()):
        raise InputError(f"The grid has no task {task!r}. {suggestion(task, tasks)}")
    cells, axes = headline_cells(study.results, task)
    if axis not in axes:
        raise InputError(f"The grid does not vary along {axis!r}. {suggestion(axis, axes)}")
    levels = dict(list(cells[(cells[axis] != "") & cells["value"].notna()].groupby(axis, sort=False)))
    figure, plot = labelled_rows(f"{task} by {axis}", MEASURE_NAMES[cells["measure"].iloc[0]], list(levels), 0.3)
    random = np.random.default_rng(0)
    for at, own in enumerate(levels.values()):
        low, middle, high = own["value"].quantile([0.25, 0.5, 0.75])
        plot.barh(at, high - low, 0.7, low, color=colour(at), alpha=0.35)
        plot.plot([middle] * 2, [at - 0.35, at + 0.35], color="black", lw=1)
        shown = random.permutation(own["value"].to_numpy())[:_MOST_POINTS]
        plot.plot(shown, at + random.uniform(-0.25, 0.25, len(shown)), ".", ms=3, color=colour(at))
        if own["selected"].any():
            plot.plot(own["value"].max(), at, "*", color="black")
    plot.use_sticky_edges = False
    return figure
