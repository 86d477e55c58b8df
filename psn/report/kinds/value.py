"""The report's words and figures for a continuous task. See `psn.report.kinds.Renderer`."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from psn.measures.quantiles import equal_groups
from psn.report.drawing import GREY, canvas, colour
from psn.report.kinds import largest_modules
from psn.report.task_figures import Scored, beyond_ranking, held_out, task_entry
from psn.results.contents import Contents


def target(settings: dict[str, Any]) -> str:
    return settings["value"]


def meaning(headline: float) -> str:
    return f"explained {headline:.0%} of the variance" if headline >= 0.005 else "explained none of the variance"


def censored_columns(settings: dict[str, Any]) -> list[str]:
    return []


def _boxes(title: str, x: str, y: str, groups: dict[str, np.ndarray]) -> Figure:
    figure, axes = canvas(title, x, y)
    if groups:
        axes.boxplot(list(groups.values()), medianprops={"color": colour(0)}, flierprops={"markersize": 3})
        axes.set_xticks(1 + np.arange(len(groups)), [f"{name}\nn = {len(own)}" for name, own in groups.items()])
    return figure


def _column(study: Scored, task: str) -> str:
    return target(task_entry(study, task).settings)


def predicted_value(study: Scored, task: str) -> Figure:
    """Observed against predicted values, marked by whether the 90 % interval held them."""
    table, column = beyond_ranking(study, task, "value"), _column(study, task)
    is_outside = (table["true_value"] < table["lower"]) | (table["true_value"] > table["upper"])
    has_intervals = table["lower"].notna().all()
    title = f"{1 - is_outside.mean():.0%} lie within their 90 % interval" if has_intervals else "Held-out patients"
    figure, axes = canvas(title, f"predicted {column}", f"observed {column}")
    axes.axline((table["value"].mean(),) * 2, slope=1, color=GREY, lw=0.8)
    for at, (name, rows) in enumerate({"within": table[~is_outside], "outside": table[is_outside]}.items()):
        style = {"ms": 3, "alpha": 0.6, "color": colour(at), "label": name, "rasterized": len(rows) > 500}
        axes.plot(rows["value"], rows["true_value"], "ox"[at], **style)
    if has_intervals:
        axes.legend(fontsize=8, frameon=False)
    return figure


def by_score(study: Scored, task: str) -> Figure:
    """Observed values of the held-out patients, by thirds of their score."""
    table = held_out(study, task, "value")
    thirds = table["true_value"].groupby(equal_groups(table["score"], 3))
    groups = {("low", "middle", "high")[at]: third.to_numpy() for at, third in thirds}
    return _boxes("Observed values by prediction", "predicted", _column(study, task), groups)


def calibration(study: Scored, task: str) -> Figure:
    """Mean predicted against mean observed values in five groups of patients."""
    table = beyond_ranking(study, task, "value")
    means = table[["value", "true_value"]].groupby(equal_groups(table["value"], 5)).mean()
    figure, axes = canvas("Calibration", "mean predicted", "mean observed")
    axes.axline((table["value"].mean(),) * 2, slope=1, color=GREY, lw=0.8)
    axes.plot(means["value"], means["true_value"], "o-", ms=4, color=colour(0))
    return figure


def module_values(study: Contents, task: str, network: str | None = None) -> Figure:
    """The values of the nodes in each of the six largest modules."""
    modules = largest_modules(study, task, "value", network)
    groups = {str(module): columns["value"] for module, columns in modules.items()}
    return _boxes(f"{task} by module", "module", _column(study, task), groups)


FIGURES = (predicted_value, by_score, calibration)
RANKING_FIGURES = (by_score,)
MODULE_FIGURES = (module_values,)
