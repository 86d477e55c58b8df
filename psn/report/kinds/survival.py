"""The report's words and figures for a survival task. See `psn.report.kinds.Renderer`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from psn.measures import curves
from psn.report import review_figures
from psn.report.drawing import GREY, canvas, colour, survival_figure
from psn.report.kinds import largest_modules
from psn.report.task_figures import Scored, beyond_ranking, calibration_figure, equal_groups, held_out, task_entry
from psn.results.contents import Contents


def target(settings: dict[str, Any]) -> str:
    return f"the time to {settings['event']}"


def meaning(headline: float) -> str:
    return f"put the earlier event first in {headline:.0%} of pairs, where chance gives 50%"


def censored_columns(settings: dict[str, Any]) -> list[str]:
    return [settings["time"]] if isinstance(settings["time"], str) else settings["time"]


def _unit(study: Scored, task: str) -> str | None:
    return task_entry(study, task).settings["unit"]


def _observed(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return table["true_time"].to_numpy(), table["true_event"].to_numpy()


def kaplan_meier(study: Scored, task: str) -> Figure:
    """Observed survival of the held-out patients, by thirds of predicted risk."""
    table = held_out(study, task, "survival")
    thirds = table.groupby(equal_groups(table["risk"], 3))
    groups = {("low", "middle", "high")[at]: _observed(third) for at, third in thirds}
    return survival_figure("Survival by predicted risk", _unit(study, task), groups)


def predicted_time(study: Scored, task: str) -> Figure:
    """Predicted median against observed time, for the patients whose median is reached."""
    table, unit = beyond_ranking(study, task, "survival"), _unit(study, task) or "time"
    shown = table.dropna(subset="time")
    figure, axes = canvas(
        f"Median reached for {len(shown)} of {len(table)}", f"observed ({unit})", f"predicted median ({unit})"
    )
    axes.axline((0, 0), slope=1, color=GREY, lw=0.8)
    for event, marker, name in ((True, "o", "event"), (False, ">", "censored: later than shown")):
        rows = shown[shown["true_event"] == event]
        axes.plot(
            rows["true_time"],
            rows["time"],
            marker,
            ms=3,
            alpha=0.6,
            color=colour(not event),
            label=name,
            rasterized=len(rows) > 500,
        )
    axes.legend(fontsize=8, frameon=False)
    return figure


def calibration(study: Scored, task: str) -> Figure:
    """A line at each horizon. A store from before the smooth curves gets fifths, at the median time if it has none."""
    table, unit = beyond_ranking(study, task, "survival"), _unit(study, task) or ""
    if not isinstance(study, Contents) or review_figures.has_rows(study, "calibration", task):
        return review_figures.calibration(study, task)
    predicted = {
        float(name.removeprefix("survival_")): rows
        for name, rows in table.filter(like="survival_").dropna(axis=1).items()
    }
    if not predicted:
        points, horizon = study.result("survival_curves"), float(f"{table['true_time'].median():.2g}")
        points = points[points["task"] == task].set_index("sample_id").loc[study.clinical.index[table.index]]
        times, survival = (points[name].to_numpy().reshape(len(table), -1) for name in ("time", "survival"))
        predicted = {
            horizon: pd.Series([np.interp(horizon, *curve) for curve in zip(times, survival, strict=True)], table.index)
        }

    def observed(horizon: float) -> Any:
        return lambda group: curves.survival_at(curves.kaplan_meier(*_observed(group)), horizon)

    lines = {f"event-free at {horizon:g} {unit}": (shares, observed(horizon)) for horizon, shares in predicted.items()}
    return calibration_figure(table, lines)


def module_survival(study: Contents, task: str, network: str | None = None) -> Figure:
    """Kaplan–Meier curves of the nodes in each of the six largest modules."""
    modules = largest_modules(study, task, "survival", network)
    groups = {f"module {module}": (columns["time"], columns["event"]) for module, columns in modules.items()}
    return survival_figure(f"{task} by module", _unit(study, task), groups)


FIGURES = (kaplan_meier, predicted_time, calibration)
RANKING_FIGURES = (kaplan_meier,)
MODULE_FIGURES = (module_survival,)
