"""The Kaplan–Meier estimate of a group of patients, and a prediction in words. See `psn.tasks.Summary`."""

from typing import Any

import numpy as np

from psn.measures.curves import kaplan_meier, survival_at
from psn.tasks.horizons import horizon_text
from psn.tasks.words import CENSORED, Case, Row, duration, names, percent, probability, risk_rows, signed, unit_remark
from psn.terminal import cell

HEADLINE = "c_index"
COLOUR_BY = "risk"
_CURVE_POINTS = 60


def summarise(columns: dict[str, np.ndarray], settings: dict[str, Any]) -> dict[str, Any]:
    known = ~np.isnan(columns["time"])
    time, event = columns["time"][known], columns["event"][known]
    summary = {"patients": len(time), "events": int(event.sum()), "unit": settings["unit"]}
    if not len(time):
        return summary | {"median": None, "at": {}, "curve": []}
    curve = kaplan_meier(time, event)
    times = curve.times[:: -(len(curve.times) // _CURVE_POINTS + 1)][::-1]
    reached = curve.times[curve.values[1:] <= 0.5]
    shares = {f"{horizon:.12g}": survival_at(curve, horizon) for horizon in settings["horizons"]}
    return summary | {
        "median": float(reached[0]) if len(reached) else None,
        "at": {horizon: None if np.isnan(share) else share for horizon, share in shares.items()},
        "curve": np.c_[times, curve.at(times)].tolist(),
    }


def outcome_text(summary: dict[str, Any]) -> str:
    unit = f" {summary['unit']}" if summary["unit"] else ""
    median = "not reached" if summary["median"] is None else cell(summary["median"]) + unit
    free = "".join(
        f", {share:.0%} event-free at {time}{unit}" for time, share in summary["at"].items() if share is not None
    )
    return f"{summary['events']} events among {summary['patients']}, median {median}{free}"


def target(case: Case) -> str:
    return f"time to the event in the column {case.settings['event']}{unit_remark(case.settings)}"


def _free(case: Case) -> str:
    """Only its name tells that a task's event is death from any cause."""
    return "alive" if case.task.lower().replace("-", "_") in ("os", "overall_survival") else "event-free"


def is_withheld(values: dict[str, Any]) -> bool:
    return values["time_lower"] is None


def prediction_text(case: Case) -> str:
    values, unit, free = case.values, case.settings["unit"], _free(case)
    chances = [
        f"{probability(share)} at {horizon_text(float(time), unit)}"
        + ("" if observed is None else f" (cohort {percent(observed)})")
        for time, observed in case.cohort["at"].items()
        if (share := values.get(f"survival_{time}")) is not None
    ]
    if chances:
        main = f"the predicted chance of being {free} is {', '.join(chances)}"
    elif values["time"] is None:
        main = f"more than half of such patients are predicted to be {free} at the end of the study's follow-up"
    else:
        main = f"half of such patients are predicted to stay {free} beyond {duration(values['time'], unit)}"
        main += (
            "" if case.cohort["median"] is None else f", against {duration(case.cohort['median'], unit)} in the cohort"
        )
    if not values["time_lower"]:
        return f"{main}; one patient's time is very uncertain, and no lower limit can be given"
    bound = duration(values["time_lower"], unit)
    return f"{main}; one patient's time is uncertain, but about 9 in 10 are expected to stay {free} beyond {bound}"


def chance(tested: dict[str, Any]) -> float:
    return 0.5


def accuracy_text(score: float, bounds: str, chance: float) -> str:
    return (
        f"told which of two patients would have the event first in {score:.0%} of pairs "
        f"(C-index {score:.2f}{bounds}; chance gives {chance:.2f})"
    )


def observed_rows(case: Case, summary: dict[str, Any]) -> list[Row]:
    median = "not reached" if summary["median"] is None else duration(summary["median"], summary["unit"])
    return [
        *((_at(case, time), percent(share)) for time, share in summary["at"].items()),
        ("Median time", median),
        ("Had the event", str(summary["events"])),
    ]


def predicted_rows(case: Case) -> list[Row]:
    values = case.values
    shares = {time: values.get(f"survival_{time}") for time in case.cohort["at"]}
    return [
        *((_at(case, time), "beyond follow-up" if p is None else probability(p)) for time, p in shares.items()),
        ("Median time", "not reached" if values["time"] is None else duration(values["time"], case.settings["unit"])),
    ]


def _at(case: Case, time: str) -> str:
    return f"{_free(case).capitalize()} at {horizon_text(float(time), case.settings['unit'])}"


def outcome_note(case: Case) -> str:
    return (
        "The median is the time by which half have had the event; “not reached” means that follow-up ended sooner. "
        f"Observed figures are Kaplan–Meier estimates. {CENSORED}"
    )


def figure(case: Case) -> dict[str, str]:
    return {
        "title": f"Kaplan–Meier curves: the share who are {_free(case)}",
        "x": f"Time ({case.settings['unit'] or 'unit of ' + names(case.settings['time'])[0]})",
        "y": _free(case).capitalize(),
    }


def score_rows(case: Case) -> list[Row]:
    values, unit = case.values, case.settings["unit"]
    rows = risk_rows(values, "log hazard ratio" if case.rule == "stacked" else "mean of standardised risks")
    if not is_withheld(values):
        rows.append(("Time that about 9 in 10 such patients outlast", duration(values["time_lower"], unit)))
        mean = f"Expected time {_free(case)} up to the end of follow-up (restricted mean)"
        rows.append((mean, duration(values["restricted_mean"], unit)))
    return rows


def explained(case: Case) -> str:
    return "the risk score: plus means an earlier event, minus a later one"


def opinion(value: float) -> str:
    return signed(value)


def opinion_heading(case: Case) -> str:
    return "Its risk score"


def observed(columns: dict[str, np.ndarray], row: int) -> tuple[Any, str]:
    return columns["time"][row], "event" if columns["event"][row] else "censored"


def time_columns(settings: dict[str, Any]) -> list[str]:
    return names(settings["time"])
