"""The report's words and figures for a continuous task. See `psn.report.kinds.Renderer`."""

from typing import Any

import numpy as np
import pandas as pd

from psn.measures.quantiles import equal_groups
from psn.report.drawing import GREY, Chart, canvas, colour, legend
from psn.report.kinds import largest_modules
from psn.report.scored import Scored, beyond_ranking, held_out, shown_words, task_entry
from psn.results.contents import Contents

_HEADINGS = {"true_value": "observed", "value": "predicted"}


def target(settings: dict[str, Any]) -> str:
    return settings["value"]


def meaning(headline: float, chance: float) -> str:
    return f"explained {headline:.0%} of the variance" if headline >= 0.005 else "explained none of the variance"


def chance(measure: str, outcomes: pd.DataFrame) -> float:
    return 0.0


def error_unit(settings: dict[str, Any]) -> str:
    return f"the unit of {settings['value']}"


def curves(study: Scored, task: str) -> None:
    return None


def endpoint(settings: dict[str, Any], outcomes: pd.DataFrame) -> str:
    low, median, high = outcomes["true_value"].quantile([0.25, 0.5, 0.75])
    return (
        f"the continuous variable “{settings['value']}”, with a median of {median:.4g} and an interquartile range "
        f"from {low:.4g} to {high:.4g}"
    )


def analysis(study: Scored, task: str) -> str:
    return "R² is one minus the mean squared error over the variance of the observed values."


def censored_columns(settings: dict[str, Any]) -> list[str]:
    return []


def _boxes(title: str, x: str, y: str, groups: dict[str, np.ndarray], about: str) -> Chart:
    figure, axes = canvas(title, x, y, left=0.9)
    axes.xaxis.set_label_coords(0.5, -0.43 / figure.plot_size[1])  # the ticks take two lines
    figure.widen(bottom=0.16)
    if groups:
        axes.boxplot(list(groups.values()), medianprops={"color": colour(0)}, flierprops={"markersize": 3})
        axes.set_xticks(1 + np.arange(len(groups)), [f"{name}\nn = {len(own)}" for name, own in groups.items()])
    caption = (
        f"{about} A box spans the middle half, its line is the median, and whiskers reach the last value within 1.5 "
        "times its length."
    )
    rows = [(name, value) for name, values in groups.items() for value in values]
    return figure.described(caption, pd.DataFrame(rows, columns=["group", "observed"]))


def _column(study: Scored, task: str) -> str:
    return target(task_entry(study, task).settings)


def predicted_value(study: Scored, task: str) -> Chart:
    """Observed against predicted values, marked by whether the 90 % interval held them."""
    table, column = beyond_ranking(study, task, "value"), _column(study, task)
    is_outside = (table["true_value"] < table["lower"]) | (table["true_value"] > table["upper"])
    has_intervals = table["lower"].notna().all()
    title = f"{1 - is_outside.mean():.0%} lie within their 90 % interval" if has_intervals else "Held-out patients"
    figure, axes = canvas(title, f"predicted {column}", f"observed {column}", left=0.9)
    axes.axline((table["value"].mean(),) * 2, slope=1, color=GREY, lw=0.8)
    for at, (name, rows) in enumerate({"within": table[~is_outside], "outside": table[is_outside]}.items()):
        style = {"ms": 3, "alpha": 0.6, "color": colour(at), "label": name, "rasterized": len(rows) > 500}
        axes.plot(rows["value"], rows["true_value"], "ox"[at], **style)
    if has_intervals:
        legend(figure)
    caption = f"Observed against predicted values of {shown_words(study, task)}. On the diagonal they agree."
    data = table[["true_value", "value", "lower", "upper"]].rename(columns=_HEADINGS)
    return figure.described(caption, data.reset_index())


def by_score(study: Scored, task: str) -> Chart:
    """Observed values of the held-out patients, by thirds of their score."""
    table = held_out(study, task, "value")
    thirds = table["true_value"].groupby(equal_groups(table["score"], 3))
    groups = {("low", "middle", "high")[at]: third.to_numpy() for at, third in thirds}
    about = f"Observed values of {shown_words(study, task)}, in thirds of their prediction."
    return _boxes("Observed values by prediction", "third of the prediction", _column(study, task), groups, about)


def calibration(study: Scored, task: str) -> Chart:
    """Mean predicted against mean observed values in five groups of patients."""
    table, column = beyond_ranking(study, task, "value"), _column(study, task)
    means = table[["value", "true_value"]].groupby(equal_groups(table["value"], 5)).mean()
    figure, axes = canvas("Calibration", f"mean predicted {column}", f"mean observed {column}", left=0.9)
    axes.axline((table["value"].mean(),) * 2, slope=1, color=GREY, lw=0.8)
    axes.plot(means["value"], means["true_value"], "o-", ms=4, color=colour(0))
    caption = f"Mean values in fifths of {shown_words(study, task)}. The diagonal is perfect calibration."
    return figure.described(caption, means.rename(columns=_HEADINGS))


def module_values(study: Contents, task: str, network: str | None = None) -> Chart:
    """The values of the nodes in each of the six largest modules."""
    modules = largest_modules(study, task, "value", network)
    groups = {str(module): rows["true_value"].to_numpy() for module, rows in modules.items()}
    return _boxes(f"{task} by module", "module", _column(study, task), groups, "The nodes of the largest modules.")


FIGURES = (predicted_value, by_score, calibration)
RANKING_FIGURES = (by_score,)
MODULE_FIGURES = (module_values,)
