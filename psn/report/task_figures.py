"""Figures of one task's held-out predictions."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from psn.errors import InputError, suggestion
from psn.measures.curves import kaplan_meier as product_limit
from psn.report.drawing import GREY, canvas, colour, labelled_rows, literal, survival_figure
from psn.report.summary import HEADLINE, MEASURE_NAMES
from psn.store.contents import Contents

_MOST_BARS = 25


def _entry(study: Contents, task: str, kind: str | None = None) -> dict[str, Any]:
    tasks = {name: own for name, own in study.manifest.get("tasks", {}).items() if kind in (None, own["kind"])}
    if task not in tasks:
        raise InputError(f"The study has no fitted {kind or ''} task {task!r}. {suggestion(task, tasks)}")
    return tasks[task]


def held_out(study: Contents, task: str, kind: str) -> pd.DataFrame:
    """The scored patients' predictions, and their outcomes as `true_label` or `true_time` and `true_event`."""
    entry = _entry(study, task, kind)
    if not entry["scored_patients"]:
        raise InputError(f"No patient was scored for the task {task!r}, so there is nothing to plot.")
    truth = study.store.load(study.manifest["people"])["outcomes"][task]
    table = pd.DataFrame(
        study.store.load(entry["sheet"])["columns"] | {f"true_{name}": own for name, own in truth.items()}
    )
    known = table["true_label"] != "" if kind == "label" else table["true_time"].notna()
    return table[known & (table["basis"] == "held out")]


def models(study: Contents, task: str) -> Figure:
    """Each model's held-out score with its 95 % interval."""
    measure, metrics = HEADLINE[_entry(study, task)["kind"]], study.metrics
    rows = metrics[(metrics["task"] == task) & (metrics["measure"] == measure)]
    title = "Models" if len(rows) <= _MOST_BARS else f"The first {_MOST_BARS} of {len(rows)} models"
    rows = rows[:_MOST_BARS]
    figure, axes = labelled_rows(title, MEASURE_NAMES[measure], rows["model"])
    colours = [colour(0) if model == "vote" else GREY for model in rows["model"]]
    axes.hlines(range(len(rows)), rows["lower"], rows["upper"], colours)
    axes.scatter(rows["value"], range(len(rows)), 20, colours, zorder=3)
    return figure


def vote_weights(study: Contents, task: str) -> Figure:
    _entry(study, task)
    table = study.result("weights")
    rows = table[table["task"] == task]
    title = "Vote weights" if len(rows) <= _MOST_BARS else f"The largest {_MOST_BARS} of {len(rows)} weights"
    rows = rows.nlargest(_MOST_BARS, "weight")
    figure, axes = labelled_rows(title, "weight", rows["voter"])
    axes.barh(range(len(rows)), rows["weight"], color=colour(0))
    return figure


def _parts(values: pd.Series, count: int) -> pd.Series:
    """Groups of about equal size by value. Equal values stay together."""
    return ((values.rank() - 0.5) * count // len(values)).astype(int)


def kaplan_meier(study: Contents, task: str) -> Figure:
    """Observed survival of the held-out patients, by thirds of predicted risk."""
    table = held_out(study, task, "survival")
    thirds = table.groupby(_parts(table["risk"], 3))
    groups = {
        ("low", "middle", "high")[at]: (own["true_time"].to_numpy(), own["true_event"].to_numpy()) for at, own in thirds
    }
    return survival_figure("Survival by predicted risk", study.manifest["time_scales"][task]["unit"], groups)


def predicted_time(study: Contents, task: str) -> Figure:
    """Predicted median against observed time, for the patients whose median is reached."""
    table, unit = held_out(study, task, "survival"), study.manifest["time_scales"][task]["unit"] or "time"
    shown = table.dropna(subset="time")
    figure, axes = canvas(
        f"Median reached for {len(shown)} of {len(table)}", f"observed ({unit})", f"predicted median ({unit})"
    )
    axes.axline((0, 0), slope=1, color=GREY, lw=0.8)
    for event, marker, name in ((True, "o", "event"), (False, ">", "censored: later than shown")):
        own = shown[shown["true_event"] == event]
        axes.plot(
            own["true_time"],
            own["time"],
            marker,
            ms=3,
            alpha=0.6,
            color=colour(not event),
            label=name,
            rasterized=len(own) > 500,
        )
    axes.legend(fontsize=8, frameon=False)
    return figure


def _classes(table: pd.DataFrame) -> list[str]:
    """Of two classes the first is left out, since it mirrors the second."""
    classes = [name.removeprefix("prob_") for name in table if name.startswith("prob_")]
    return classes[1:] if len(classes) == 2 else classes


def calibration(study: Contents, task: str) -> Figure:
    """Predicted against observed shares in five groups of patients: per class, or at each horizon."""
    kind = _entry(study, task)["kind"]
    table = held_out(study, task, kind)
    figure, axes = canvas("Calibration", "predicted", "observed")
    axes.axline((0, 0), slope=1, color=GREY, lw=0.8)
    if kind == "label":
        series = {
            name: (table[f"prob_{name}"].fillna(0), lambda own, name=name: (own["true_label"] == name).mean())
            for name in _classes(table)
        }
    else:
        series = _survival_series(study, task)
    for at, (name, (predicted, observed)) in enumerate(series.items()):
        fifths = table.groupby(_parts(predicted, 5))
        points = np.array([(predicted[own.index].mean(), observed(own)) for _, own in fifths])
        axes.plot(*points.T, "o-", ms=4, color=colour(at), label=literal(name))
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.legend(fontsize=8, frameon=False)
    return figure


def _survival_series(study: Contents, task: str) -> dict[str, Any]:
    """At the task's horizons or, without any within the follow-up, near the median observed time."""
    table, unit = held_out(study, task, "survival"), study.manifest["time_scales"][task]["unit"] or ""
    predicted = {
        float(name.removeprefix("survival_")): own
        for name, own in table.filter(like="survival_").dropna(axis=1).items()
    }
    if not predicted:
        curves, horizon = study.result("survival_curves"), float(f"{table['true_time'].median():.2g}")
        curves = curves[curves["task"] == task].set_index("sample_id").loc[study.clinical.index[table.index]]
        times, survival = (curves[name].to_numpy().reshape(len(table), -1) for name in ("time", "survival"))
        predicted = {
            horizon: pd.Series([np.interp(horizon, *curve) for curve in zip(times, survival, strict=True)], table.index)
        }

    def observed(horizon: float) -> Any:
        return lambda own: product_limit(own["true_time"].to_numpy(), own["true_event"].to_numpy()).at(horizon)

    return {f"event-free at {horizon:g} {unit}": (own, observed(horizon)) for horizon, own in predicted.items()}


def roc(study: Contents, task: str) -> Figure:
    """Each class against the rest."""
    from sklearn.metrics import roc_curve

    table = held_out(study, task, "label")
    figure, axes = canvas("ROC", "1 − specificity", "sensitivity")
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8, label="chance")
    for at, name in enumerate(_classes(table)):
        if (members := table["true_label"] == name).nunique() == 2:
            axes.plot(*roc_curve(members, table[f"prob_{name}"].fillna(0))[:2], color=colour(at), label=literal(name))
    axes.legend(fontsize=8, frameon=False)
    return figure


def confusion(study: Contents, task: str) -> Figure:
    table = held_out(study, task, "label")
    classes = sorted({*table["true_label"], *table["label"]})
    counts = (
        pd.crosstab(table["true_label"], table["label"])
        .reindex(index=classes, columns=classes, fill_value=0)
        .to_numpy()
    )
    figure, axes = canvas("Confusion matrix", "predicted", "true")
    axes.pcolormesh(range(len(classes)), range(len(classes)), counts, cmap="Blues", vmin=0)
    axes.invert_yaxis()
    axes.set_xticks(range(len(classes)), list(map(literal, classes)), rotation=45 if sum(map(len, classes)) > 30 else 0)
    axes.set_yticks(range(len(classes)), list(map(literal, classes)))
    for (row, column), count in np.ndenumerate(counts):
        axes.text(column, row, count, ha="center", va="center", color="white" if count > counts.max() / 2 else "black")
    return figure
