"""The report's words and figures for a label task. See `psn.report.kinds.Renderer`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from psn.report import review_figures
from psn.report.drawing import GREY, canvas, colour, literal
from psn.report.task_figures import Scored, beyond_ranking, calibration_figure, held_out


def target(settings: dict[str, Any]) -> str:
    return settings["label"]


def meaning(headline: float) -> str:
    return f"recognised {headline:.0%} of a class's patients on average"


def censored_columns(settings: dict[str, Any]) -> list[str]:
    return []


def _classes(table: pd.DataFrame) -> list[str]:
    """Of two classes the first is left out, since it mirrors the second."""
    classes = [name.removeprefix("prob_") for name in table if name.startswith("prob_")]
    return classes[1:] if len(classes) == 2 else classes


def calibration(study: Scored, task: str) -> Figure:
    """A line for each class."""
    table = beyond_ranking(study, task, "label")
    if review_figures.has_rows(study, "calibration", task):
        return review_figures.calibration(study, task)

    def share_of(name: str) -> Any:
        return lambda group: (group["true_label"] == name).mean()

    lines = {name: (table[f"prob_{name}"].fillna(0), share_of(name)) for name in _classes(table)}
    return calibration_figure(table, lines)


def _ranking(table: pd.DataFrame, name: str) -> pd.Series:
    """The class's probability or, in a shifted batch, its score."""
    return table[f"score_{name}"] if f"score_{name}" in table else table[f"prob_{name}"].fillna(0)


def roc(study: Scored, task: str) -> Figure:
    """Each class against the rest."""
    from sklearn.metrics import roc_curve

    table = held_out(study, task, "label")
    figure, axes = canvas("ROC", "1 − specificity", "sensitivity")
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8, label="chance")
    for at, name in enumerate(_classes(table)):
        if (members := table["true_label"] == name).nunique() == 2:
            axes.plot(*roc_curve(members, _ranking(table, name))[:2], color=colour(at), label=literal(name))
    axes.legend(fontsize=8, frameon=False)
    return figure


def confusion(study: Scored, task: str) -> Figure:
    table = beyond_ranking(study, task, "label")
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


FIGURES = (roc, confusion, calibration)
RANKING_FIGURES = (roc,)
MODULE_FIGURES = ()
