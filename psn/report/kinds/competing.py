"""The report's words and figures for a task with competing risks. See `psn.report.kinds.Renderer`."""

from typing import Any

import numpy as np
import pandas as pd

from psn.measures.gray import gray_test
from psn.measures.greenwood import incidence_curve
from psn.report import review_figures
from psn.report.curve_figures import CurveKind, GroupTest, by_module, by_risk
from psn.report.drawing import Chart
from psn.report.kinds import largest_modules, survival
from psn.report.scored import Scored, beyond_ranking, held_out, task_entry, why_untestable
from psn.results.contents import Contents
from psn.settings import listed

chance, error_unit, censored_columns = survival.chance, survival.error_unit, survival.censored_columns


def target(settings: dict[str, Any]) -> str:
    event, competing = (" or ".join(listed(settings[key])) for key in ("event_value", "competing"))
    return f"the cumulative incidence of {settings['event']} = {event}, with {competing} as a competing risk"


def meaning(headline: float, chance: float) -> str:
    return (
        f"gave the higher risk to the patient who had that event first, or alone, in {headline:.0%} of pairs, "
        f"where chance gives {chance:.0%}"
    )


def endpoint(settings: dict[str, Any], outcomes: pd.DataFrame) -> str:
    censored, events, competing = np.bincount(_observed(outcomes)[1], minlength=3)
    return (
        f"{target(settings)}, over {survival.time_words(settings)}, with {events} events, {competing} competing "
        f"events and {censored} censored times"
    )


def analysis(study: Scored, task: str) -> str:
    test = "" if why_untestable(study, task) else ", and compared by Gray's test (Gray, 1988)"
    return (
        "The C-index allows for competing risks (Wolbers et al., 2014). The incidence in thirds of the predicted risk "
        f"was estimated by the Aalen–Johansen method (Aalen and Johansen, 1978){test}."
    )


def curves(study: Scored, task: str) -> CurveKind:
    return CurveKind(
        "Aalen–Johansen estimates",
        f"cumulative incidence of {task.replace('_', ' ')}",
        task_entry(study, task).settings["unit"],
        lambda rows: incidence_curve(*_observed(rows)),
        lambda rows: rows.loc[rows["true_cause"] == 0, "true_time"],
    )


def _observed(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return table["true_time"].to_numpy(float), table["true_cause"].to_numpy(int)


def cumulative_incidence(study: Scored, task: str) -> Chart:
    """Observed incidence among the scored patients, by thirds of predicted risk."""
    table = held_out(study, task, "competing")

    def p(groups: np.ndarray) -> float:
        test = gray_test(*_observed(table), groups)
        return test.p if test.freedom else np.nan

    test = GroupTest("Gray's test", "Gray's", p)
    return by_risk(study, task, "Incidence by predicted risk", curves(study, task), table, test)


def calibration(study: Scored, task: str) -> Chart:
    beyond_ranking(study, task, "competing")
    return review_figures.calibration(study, task)


def module_incidence(study: Contents, task: str, network: str | None = None) -> Chart:
    """Aalen–Johansen curves of the nodes in each of the six largest modules."""
    modules = largest_modules(study, task, "competing", network)
    return by_module(task, curves(study, task), modules)


FIGURES = (cumulative_incidence, calibration)
RANKING_FIGURES = (cumulative_incidence,)
MODULE_FIGURES = (module_incidence,)
