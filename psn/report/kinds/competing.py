"""The report's words and figures for a task with competing risks. See `psn.report.kinds.Renderer`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from psn.measures.greenwood import incidence_curve
from psn.measures.quantiles import equal_groups
from psn.report import review_figures
from psn.report.drawing import curve_figure
from psn.report.kinds import largest_modules
from psn.report.task_figures import Scored, beyond_ranking, held_out, task_entry
from psn.results.contents import Contents
from psn.settings import listed


def target(settings: dict[str, Any]) -> str:
    event, competing = (" or ".join(listed(settings[key])) for key in ("event_value", "competing"))
    return f"the cumulative incidence of {settings['event']} = {event}, with {competing} as a competing risk"


def meaning(headline: float) -> str:
    return (
        f"gave the higher risk to the patient who had that event first, or alone, in {headline:.0%} of pairs, "
        "where chance gives 50%"
    )


def censored_columns(settings: dict[str, Any]) -> list[str]:
    return listed(settings["time"])


def incidence_figure(title: str, unit: str | None, groups: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """Aalen–Johansen curves with 95 % bands, from each group's times and causes."""
    curves = {name: incidence_curve(*group) for name, group in groups.items() if len(group[0])}
    return curve_figure(title, unit, "cumulative incidence", curves, range(len(curves)))


def _unit(study: Scored, task: str) -> str | None:
    return task_entry(study, task).settings["unit"]


def _observed(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return table["true_time"].to_numpy(), table["true_cause"].to_numpy()


def cumulative_incidence(study: Scored, task: str) -> Figure:
    """Observed incidence among the held-out patients, by thirds of predicted risk."""
    table = held_out(study, task, "competing")
    thirds = table.groupby(equal_groups(table["risk"], 3))
    groups = {("low", "middle", "high")[at]: _observed(third) for at, third in thirds}
    return incidence_figure("Incidence by predicted risk", _unit(study, task), groups)


def calibration(study: Scored, task: str) -> Figure:
    beyond_ranking(study, task, "competing")
    return review_figures.calibration(study, task)


def module_incidence(study: Contents, task: str, network: str | None = None) -> Figure:
    """Aalen–Johansen curves of the nodes in each of the six largest modules."""
    modules = largest_modules(study, task, "competing", network)
    groups = {f"module {module}": (columns["time"], columns["cause"]) for module, columns in modules.items()}
    return incidence_figure(f"{task} by module", _unit(study, task), groups)


FIGURES = (cumulative_incidence, calibration)
RANKING_FIGURES = (cumulative_incidence,)
MODULE_FIGURES = (module_incidence,)
