"""Calibration and decision curves. They are drawn from the results' tables, whatever the kind of task."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from psn.errors import InputError
from psn.measures.quantiles import equal_groups
from psn.report.drawing import FEW_LINES, GREY, Chart, canvas, colour, legend, line_style, literal
from psn.report.scored import Scored, fitted_task, rows_of, shown_words

# By name of a line: the predicted shares, and what gives the observed share in a group of those patients.
CalibrationLines = dict[str, tuple[pd.Series, Callable[[pd.DataFrame], float]]]
_MOST_EVENTS = 4
_STRATEGIES = {"vote": ("-", "prediction"), "clinical": ("--", "clinical model"), "treat_all": (":", "treat all")}


def _by_event(study: Scored, name: str, task: str) -> list[tuple[str, pd.DataFrame]]:
    fitted_task(study, task)
    return list(rows_of(study.results, name, task, "event").groupby("event", sort=False))


def calibration(study: Scored, task: str) -> Chart:
    """The smooth curve with its pointwise 95 % band, and a point for the whole cohort, for each class or horizon."""
    figure, axes = calibration_canvas()
    curves, events = dict(_by_event(study, "calibration_curves", task)), _by_event(study, "calibration", task)
    has_bands, tables = len(events) <= FEW_LINES, []
    for at, (event, rows) in enumerate(events):
        overall, style = rows.set_index("measure")["value"], line_style(at, len(events))
        point = {"predicted": [overall["expected"]], "observed": [overall["observed"]]}
        tables.append(pd.DataFrame({"event": event, "shown_as": "point", **point}))
        axes.plot(*point.values(), marker="o", ms=4, label=literal(event, 60), **style)
        if (curve := curves.get(event)) is not None:
            tables.append(curve.assign(shown_as="curve")[[*tables[0], "lower", "upper"]])
            axes.plot(curve["predicted"], curve["observed"], **style)
            if has_bands:
                axes.fill_between(curve["predicted"], curve["lower"], curve["upper"], fc=colour(at), alpha=0.15)
    legend(figure)
    caption = (
        f"Observed against predicted probabilities for {shown_words(study, task)}. A point is the mean over all of "
        "them, and the diagonal is perfect calibration."
    )
    if curves:
        caption += f" Curves are smoothed{', with pointwise 95 % bands' if has_bands else ''}."
    return figure.described(caption, pd.concat(tables) if tables else pd.DataFrame(columns=["predicted", "observed"]))


def calibration_canvas() -> tuple[Chart, Any]:
    figure, axes = canvas("Calibration", "predicted probability", "observed proportion")
    axes.axline((0, 0), slope=1, color=GREY, lw=0.8)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return figure, axes


def calibration_by_fifths(table: pd.DataFrame, lines: CalibrationLines) -> Chart:
    """For results that hold no smooth curve."""
    (figure, axes), tables = calibration_canvas(), []
    for at, (name, (predicted, observed)) in enumerate(lines.items()):
        points = [
            {"event": name, "predicted": predicted[group.index].mean(), "observed": observed(group)}
            for _, group in table.groupby(equal_groups(predicted, 5))
        ]
        tables.append(rows := pd.DataFrame(points))
        style = line_style(at, len(lines))
        axes.plot(rows["predicted"], rows["observed"], marker="o", ms=4, label=literal(name, 60), **style)
    legend(figure)
    caption = (
        f"Observed against predicted probabilities in fifths of the {len(table)} scored patients. The diagonal is "
        "perfect calibration."
    )
    return figure.described(caption, pd.concat(tables))


def decision_curves(study: Scored, task: str) -> Chart:
    """The net benefit of treating by the prediction, by the clinical model, everyone or nobody."""
    if not (events := _by_event(study, "decision_curves", task)):
        raise InputError(f"The task {task!r} has no decision curves. They need held-out probabilities.")
    title = "Decision curves" if len(events) <= _MOST_EVENTS else f"Decision curves: {_MOST_EVENTS} of {len(events)}"
    figure, axes = canvas(title, "threshold probability", "net benefit")
    events, top = events[:_MOST_EVENTS], 0.01
    for at, (event, rows) in enumerate(events):
        for model, curve in rows[rows["model"].isin(_STRATEGIES)].groupby("model", sort=False):
            label = literal(event, 60) if model == "vote" else None
            axes.plot(
                curve["threshold"], curve["net_benefit"], _STRATEGIES[model][0], color=colour(at), lw=1.2, label=label
            )
        top = max(top, rows["net_benefit"].max())
    for model, (style, name) in _STRATEGIES.items():
        if model in set(events[0][1]["model"]):
            axes.plot([], [], style, color="black", lw=1, label=name)
    axes.axhline(0, color=GREY, lw=0.8, label="treat none")
    axes.set(xlim=(0, 1), ylim=(-0.1 * top, 1.1 * top))
    legend(figure)
    caption = (
        f"The net benefit, in true positives per patient, of treating those of {shown_words(study, task)} whose "
        "predicted probability is above a threshold. The prediction is of use where its line is above the others."
    )
    data = pd.concat([rows[rows["model"].isin(_STRATEGIES)] for _, rows in events])
    return figure.described(caption, data.drop(columns="task"))
