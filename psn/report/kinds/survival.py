"""The report's words and figures for a survival task. See `psn.report.kinds.Renderer`."""

from typing import Any

import numpy as np
import pandas as pd

from psn.measures.curves import kaplan_meier as estimate
from psn.measures.curves import survival_at
from psn.measures.greenwood import kaplan_meier_curve
from psn.measures.logrank_groups import logrank_test
from psn.report import review_figures
from psn.report.curve_figures import CurveKind, GroupTest, by_module, by_risk
from psn.report.drawing import GREY, Chart, canvas, colour, legend
from psn.report.kinds import largest_modules
from psn.report.scored import Scored, beyond_ranking, held_out, rows_of, shown_words, task_entry, why_untestable
from psn.results.contents import Contents
from psn.settings import listed

_ENDPOINTS = {
    "os": "overall survival",
    "dss": "disease-specific survival",
    "pfs": "progression-free survival",
    "dfs": "disease-free survival",
    "rfs": "relapse-free survival",
    "efs": "event-free survival",
    "dmfs": "distant metastasis-free survival",
}


def target(settings: dict[str, Any]) -> str:
    return f"the time to {settings['event']}"


def meaning(headline: float, chance: float) -> str:
    return f"put the earlier event first in {headline:.0%} of pairs, where chance gives {chance:.0%}"


def chance(measure: str, outcomes: pd.DataFrame) -> float:
    return 0.5


def error_unit(settings: dict[str, Any]) -> str:
    return "years" if settings["unit"] else f"the unit of {listed(settings['time'])[0]}"


def censored_columns(settings: dict[str, Any]) -> list[str]:
    return listed(settings["time"])


def time_words(settings: dict[str, Any]) -> str:
    columns = " or else ".join(f"“{name}”" for name in listed(settings["time"]))
    return f"the time in the variable {columns}" + (f" ({settings['unit']})" if settings["unit"] else "")


def endpoint(settings: dict[str, Any], outcomes: pd.DataFrame) -> str:
    marks = f" = {' or '.join(map(str, listed(settings['event_value'])))}" if settings.get("event_value") else ""
    events = int(outcomes["true_event"].sum())
    return (
        f"{time_words(settings)} to the event “{settings['event']}”{marks}, with {events} events and "
        f"{len(outcomes) - events} censored times"
    )


def analysis(study: Scored, task: str) -> str:
    test = "" if why_untestable(study, task) else ", and compared by a log-rank test with a permutation p-value"
    return (
        "The C-index is Harrell's (Harrell et al., 1982). Survival in thirds of the predicted risk was estimated by "
        f"the Kaplan–Meier method (Kaplan and Meier, 1958){test}."
    )


def curves(study: Scored, task: str) -> CurveKind:
    """The endpoint is called after the task, whose name is spelt out if it is a usual abbreviation."""
    name = _ENDPOINTS.get(task.lower(), task.replace("_", " "))
    return CurveKind(
        "Kaplan–Meier estimates",
        name if name.lower().endswith("survival") else f"{name}: share without the event",
        task_entry(study, task).settings["unit"],
        lambda rows: kaplan_meier_curve(*_observed(rows)),
        lambda rows: rows.loc[rows["true_event"] == 0, "true_time"],
    )


def _observed(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return table["true_time"].to_numpy(float), table["true_event"].to_numpy(bool)


def kaplan_meier(study: Scored, task: str) -> Chart:
    """Observed survival of the scored patients, by thirds of predicted risk."""
    table = held_out(study, task, "survival")
    test = GroupTest(
        "a permutation log-rank test", "log-rank", lambda groups: logrank_test(*_observed(table), groups, 0).p
    )
    return by_risk(study, task, "Survival by predicted risk", curves(study, task), table, test)


def predicted_time(study: Scored, task: str) -> Chart:
    """Predicted median against observed time, for the patients whose median is reached."""
    table = beyond_ranking(study, task, "survival")
    shown, unit = table.dropna(subset="time"), curves(study, task).unit or "unit not stated"
    figure, axes = canvas(
        f"Median reached for {len(shown)} of {len(table)}",
        f"observed time ({unit})",
        f"predicted median ({unit})",
        left=0.9,
    )
    axes.axline((0, 0), slope=1, color=GREY, lw=0.8)
    for event, marker, name in ((True, "o", "event"), (False, ">", "censored: later than shown")):
        rows = shown[shown["true_event"] == event]
        style = {"ms": 3, "alpha": 0.6, "color": colour(5 if event else 0), "rasterized": len(rows) > 500}
        axes.plot(rows["true_time"], rows["time"], marker, label=name, **style)
    axes.locator_params(nbins=5)
    legend(figure)
    caption = (
        f"Predicted against observed times for {len(shown)} of {shown_words(study, task)}. A patient whose predicted "
        "survival stays above one half has no median, and is left out."
    )
    data = shown[["true_time", "true_event", "time"]].set_axis(["observed", "event", "predicted"], axis=1)
    return figure.described(caption, data.reset_index())


def calibration(study: Scored, task: str) -> Chart:
    """A line at each horizon. A store from before the smooth curves gets fifths, at the median time if it has none."""
    table, kind = beyond_ranking(study, task, "survival"), curves(study, task)
    if not isinstance(study, Contents) or len(rows_of(study.results, "calibration", task)):
        return review_figures.calibration(study, task)
    predicted = {
        float(name.removeprefix("survival_")): rows
        for name, rows in table.filter(like="survival_").dropna(axis=1).items()
    }
    if not predicted:
        points, horizon = study.result("survival_curves"), float(f"{table['true_time'].median():.2g}")
        points = points[points["task"] == task].set_index("sample_id").loc[table.index]
        times, survival = (points[name].to_numpy().reshape(len(table), -1) for name in ("time", "survival"))
        predicted = {
            horizon: pd.Series([np.interp(horizon, *curve) for curve in zip(times, survival, strict=True)], table.index)
        }

    def observed(horizon: float) -> Any:
        return lambda group: survival_at(estimate(*_observed(group)), horizon)

    lines = {f"{kind.measure} at {at:g} {kind.unit or ''}": (shares, observed(at)) for at, shares in predicted.items()}
    return review_figures.calibration_by_fifths(table, lines)


def module_survival(study: Contents, task: str, network: str | None = None) -> Chart:
    """Kaplan–Meier curves of the nodes in each of the six largest modules."""
    modules = largest_modules(study, task, "survival", network)
    return by_module(task, curves(study, task), modules)


FIGURES = (kaplan_meier, calibration, predicted_time)
RANKING_FIGURES = (kaplan_meier,)
MODULE_FIGURES = (module_survival,)
