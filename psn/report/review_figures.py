"""Calibration and decision curves. They are drawn from the results' tables, whatever the kind of task."""

import pandas as pd
from matplotlib.figure import Figure

from psn.errors import InputError
from psn.report.drawing import GREY, canvas, colour, literal
from psn.report.task_figures import Scored, fitted_task

_MOST_EVENTS = 4
_STRATEGIES = {"vote": ("-", "prediction"), "clinical": ("--", "clinical model"), "treat_all": (":", "treat all")}


def has_rows(study: Scored, name: str, task: str) -> bool:
    return name in study.results and task in set(study.results[name]["task"])


def _by_event(study: Scored, name: str, task: str) -> list[tuple[str, pd.DataFrame]]:
    fitted_task(study, task)
    if not has_rows(study, name, task):
        return []
    return list(study.results[name].query("task == @task").groupby("event", sort=False))


def calibration(study: Scored, task: str) -> Figure:
    """The smooth curve with its pointwise 95 % band, and a point for the whole cohort, for each class or horizon."""
    figure, axes = canvas("Calibration", "predicted", "observed")
    axes.axline((0, 0), slope=1, color=GREY, lw=0.8)
    curves = dict(_by_event(study, "calibration_curves", task))
    for at, (event, rows) in enumerate(_by_event(study, "calibration", task)):
        overall = rows.set_index("measure")["value"]
        axes.plot(overall["expected"], overall["observed"], "o", ms=4, color=colour(at), label=literal(event))
        if (curve := curves.get(event)) is not None:
            axes.plot(curve["predicted"], curve["observed"], color=colour(at))
            axes.fill_between(curve["predicted"], curve["lower"], curve["upper"], color=colour(at), alpha=0.15, lw=0)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=8, frameon=False, loc="upper left")
    return figure


def decision_curves(study: Scored, task: str) -> Figure:
    """The net benefit of treating by the prediction, by the clinical model, everyone or nobody."""
    if not (events := _by_event(study, "decision_curves", task)):
        raise InputError(f"The task {task!r} has no decision curves. They need held-out probabilities.")
    title = "Decision curves" if len(events) <= _MOST_EVENTS else f"Decision curves: {_MOST_EVENTS} of {len(events)}"
    figure, axes = canvas(title, "threshold probability", "net benefit")
    events, top = events[:_MOST_EVENTS], 0.01
    for at, (event, rows) in enumerate(events):
        for model, curve in rows[rows["model"].isin(_STRATEGIES)].groupby("model", sort=False):
            label = literal(event) if model == "vote" else None
            axes.plot(
                curve["threshold"], curve["net_benefit"], _STRATEGIES[model][0], color=colour(at), lw=1.2, label=label
            )
        top = max(top, rows["net_benefit"].max())
    for model, (style, name) in _STRATEGIES.items():
        if model in set(events[0][1]["model"]):
            axes.plot([], [], style, color="black", lw=1, label=name)
    axes.axhline(0, color=GREY, lw=0.8, label="treat none")
    axes.set(xlim=(0, 1), ylim=(-0.1 * top, 1.35 * top))
    axes.legend(fontsize=8, frameon=False, loc="upper right", ncols=2, columnspacing=1)
    return figure
