"""The report's words and figures for a label task. See `psn.report.kinds.Renderer`."""

from typing import Any

import numpy as np
import pandas as pd

from psn.measures.concordance import concordance
from psn.report import review_figures
from psn.report.drawing import GREY, Chart, canvas, inches, labelled_rows, legend, line_style, literal
from psn.report.scored import Scored, beyond_ranking, held_out, is_cross_validated, rows_of, shown_words
from psn.report.wording import listed, with_bounds


def target(settings: dict[str, Any]) -> str:
    return settings["label"]


def meaning(headline: float, chance: float) -> str:
    return f"recognised {headline:.0%} of a class's patients on average, where chance gives {chance:.0%}"


def chance(measure: str, outcomes: pd.DataFrame) -> float:
    """Balanced accuracy is a mean over the classes that occur among the scored patients."""
    return 0.5 if measure == "auc" else 1 / outcomes["true_label"].nunique()


def error_unit(settings: dict[str, Any]) -> str:
    return ""


def censored_columns(settings: dict[str, Any]) -> list[str]:
    return []


def curves(study: Scored, task: str) -> None:
    return None


def endpoint(settings: dict[str, Any], outcomes: pd.DataFrame) -> str:
    sizes = outcomes["true_label"].value_counts().sort_index()
    return f"the class in the variable “{settings['label']}”: {listed(f'{c} (n = {n})' for c, n in sizes.items())}"


def analysis(study: Scored, task: str) -> str:
    return (
        "Balanced accuracy is the mean recall of the classes, and the AUC is the mean area under the ROC curve of each "
        "class against the rest."
    )


def _classes(table: pd.DataFrame) -> list[str]:
    """Of two classes the first is left out, since it mirrors the second."""
    classes = [name.removeprefix("prob_") for name in table if name.startswith("prob_")]
    return classes[1:] if len(classes) == 2 else classes


def calibration(study: Scored, task: str) -> Chart:
    """A line for each class."""
    table = beyond_ranking(study, task, "label")
    if len(rows_of(study.results, "calibration", task)):
        return review_figures.calibration(study, task)

    def share_of(name: str) -> Any:
        return lambda group: (group["true_label"] == name).mean()

    lines = {name: (table[f"prob_{name}"].fillna(0), share_of(name)) for name in _classes(table)}
    return review_figures.calibration_by_fifths(table, lines)


def _ranking(table: pd.DataFrame, name: str) -> pd.Series:
    """The class's probability or, in a shifted batch, its score."""
    return table[f"score_{name}"] if f"score_{name}" in table else table[f"prob_{name}"].fillna(0)


def roc(study: Scored, task: str) -> Chart:
    """Each class against the rest, with its AUC."""
    from sklearn.metrics import roc_curve

    table = held_out(study, task, "label")
    figure, axes = canvas("ROC", "1 − specificity", "sensitivity")
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8, label="chance")
    classes, tables = _classes(table), [pd.DataFrame({"class": pd.Series(dtype=str)})]
    folds = pd.factorize(table["fold"])[0] if "fold" in table else np.zeros(len(table), int)
    for at, name in enumerate(classes):
        if (members := table["true_label"] == name).nunique() == 2:
            scores, everyone = _ranking(table, name).to_numpy(float), np.ones((1, len(table)))
            area = concordance(np.zeros(len(table)), members.to_numpy(), scores, everyone, folds=folds)[0]
            x, y, _ = roc_curve(members, scores)
            label = name if np.isnan(area) else f"{name} (AUC {area:.2f})"
            axes.plot(x, y, label=literal(label, 60), **line_style(at, len(classes)))
            tables.append(pd.DataFrame({"class": name, "false_positive_rate": x, "sensitivity": y, "auc": area}))
    legend(figure)
    caption = f"Each class against the rest, among {shown_words(study, task)}."
    for row in rows_of(study.results, "metrics", task).query("model == 'vote' and measure == 'auc'").itertuples():
        caption += f" The task's AUC, a mean over the classes, is {with_bounds(row, 2)}."
    if is_cross_validated(study) and "fold" in table:
        caption += " An AUC counts pairs within a fold, so it may differ from the area under the pooled curve."
    return figure.described(caption, pd.concat(tables))


def confusion(study: Scored, task: str) -> Chart:
    """How many patients of each class got each label."""
    table = beyond_ranking(study, task, "label")
    classes = sorted({*table["true_label"], *table["label"]})
    counts = pd.crosstab(table["true_label"], table["label"]).reindex(index=classes, columns=classes, fill_value=0)
    names, places = [name or "(none)" for name in classes], range(len(classes))
    width, is_few = max(2.8, 0.3 * len(classes)), len(classes) <= 6
    are_short = inches(names, 9) * len(names) < width  # or else columns are numbered like the rows
    rows = names if are_short else [f"{at}: {name}" for at, name in enumerate(names, 1)]
    figure, axes = labelled_rows(
        "Confusion matrix", "predicted class", rows, max(2.5 / len(names), 0.25), y="true class", width=width
    )
    shares = counts.to_numpy() / np.maximum(counts.to_numpy().sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(places, [literal(name) if are_short else str(at) for at, name in enumerate(names, 1)])
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        style = {"color": "white" if shares[row, column] > 0.6 else "black", "fontsize": 10 if is_few else 8}
        axes.text(column, row, count, ha="center", va="center", **style)
    caption = f"True and predicted classes of {shown_words(study, task)}. The shade is the share of the row."
    data = counts.rename_axis(index="true", columns="predicted").stack().reset_index(name="patients")
    return figure.described(caption, data)


FIGURES = (roc, confusion, calibration)
RANKING_FIGURES = (roc,)
MODULE_FIGURES = ()
