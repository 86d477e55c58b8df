"""The Aalen–Johansen estimate of a group of patients, and a prediction in words. See `psn.tasks.Summary`."""

from typing import Any

import numpy as np

from psn.measures.incidence import aalen_johansen, incidence_at
from psn.tasks.horizons import horizon_text
from psn.tasks.survival import summary as survival
from psn.tasks.words import (
    CENSORED,
    Case,
    Row,
    duration,
    joined,
    names,
    percent,
    probability,
    risk_rows,
    signed,
    unit_remark,
)

HEADLINE = "c_index"
COLOUR_BY = "risk"
_CURVE_POINTS = 60

chance, time_columns = survival.chance, survival.time_columns
opinion, opinion_heading = survival.opinion, survival.opinion_heading


def summarise(columns: dict[str, np.ndarray], settings: dict[str, Any]) -> dict[str, Any]:
    known = ~np.isnan(columns["time"])
    time, cause = columns["time"][known], columns["cause"][known]
    counts = {"patients": len(time), "events": int((cause == 1).sum()), "competing": int((cause == 2).sum())}
    summary = counts | {"unit": settings["unit"]}
    if not len(time):
        return summary | {"at": {}, "curve": []}
    curve = aalen_johansen(time, cause)
    times = curve.times[:: -(len(curve.times) // _CURVE_POINTS + 1)][::-1]
    shares = {f"{horizon:.12g}": incidence_at(time, cause, horizon) for horizon in settings["horizons"]}
    return summary | {
        "at": {horizon: None if np.isnan(share) else share for horizon, share in shares.items()},
        "curve": np.c_[times, curve.at(times)].tolist(),
    }


def outcome_text(summary: dict[str, Any]) -> str:
    unit = f" {summary['unit']}" if summary["unit"] else ""
    shares = "".join(
        f", incidence {share:.0%} at {time}{unit}" for time, share in summary["at"].items() if share is not None
    )
    return f"{summary['events']} events and {summary['competing']} competing ones among {summary['patients']}{shares}"


def target(case: Case) -> str:
    event, competing = (joined(names(case.settings[key]), "or") for key in ("event_value", "competing"))
    column = case.settings["event"]
    return f"the event {column} = {event}, with {column} = {competing} competing{unit_remark(case.settings)}"


def is_withheld(values: dict[str, Any]) -> bool:
    return values["time_lost"] is None


def prediction_text(case: Case) -> str:
    values, unit = case.values, case.settings["unit"]
    times = [time for time in case.cohort["at"] if values.get(f"incidence_{time}") is not None]
    if not times:
        side = "above" if values["risk"] > 0 else "below"
        return (
            f"the predicted risk of the event is {side} the average patient's, and such patients lose a mean of "
            f"{duration(values['time_lost'], unit)} of the study's follow-up to it; no interval is known for this"
        )
    chances = [
        f"{probability(values[f'incidence_{time}'])} by {horizon_text(float(time), unit)}"
        + ("" if case.cohort["at"][time] is None else f" (cohort {percent(case.cohort['at'][time])})")
        for time in times
    ]
    competing, neither = (probability(values[f"{name}_{times[-1]}"]) for name in ("competing", "event_free"))
    return (
        f"the predicted chance of the event is {joined(chances)}; by then the chance is {competing} that a "
        f"competing event comes first, and {neither} that neither happens"
    )


def accuracy_text(score: float, bounds: str, chance: float) -> str:
    return (
        f"gave the higher risk to the patient who had the event first, or alone, in {score:.0%} of pairs "
        f"(C-index {score:.2f}{bounds}; chance gives {chance:.2f})"
    )


def observed_rows(case: Case, summary: dict[str, Any]) -> list[Row]:
    return [
        *((_by(case, "Event", time), percent(share)) for time, share in summary["at"].items()),
        ("Had the event", str(summary["events"])),
        ("Had a competing event", str(summary["competing"])),
    ]


def predicted_rows(case: Case) -> list[Row]:
    return _chances(case, "incidence", "Event")


def _chances(case: Case, column: str, name: str) -> list[Row]:
    shares = {time: case.values.get(f"{column}_{time}") for time in case.cohort["at"]}
    return [(_by(case, name, time), "beyond follow-up" if p is None else probability(p)) for time, p in shares.items()]


def _by(case: Case, name: str, time: str) -> str:
    return f"{name} by {horizon_text(float(time), case.settings['unit'])}"


def outcome_note(case: Case) -> str:
    return (
        "Observed shares are cumulative incidences (Aalen–Johansen estimates), in which a patient with a competing "
        f"event never has the event. {CENSORED}"
    )


def figure(case: Case) -> dict[str, str]:
    title = "Aalen–Johansen curves: the share who have had the event"
    return survival.figure(case) | {"title": title, "y": "Had the event"}


def score_rows(case: Case) -> list[Row]:
    values = case.values
    rows = risk_rows(values, "it ranks the chance of the event")
    for column, cause in (("log_hazard", "the event"), ("log_hazard_competing", "a competing event")):
        rows.append((f"Rate of {cause} against the average patient's (log hazard ratio)", signed(values[column])))
    if not is_withheld(values):
        rows += _chances(case, "competing", "Chance of a competing event")
        rows += _chances(case, "event_free", "Chance of neither event")
        lost = duration(values["time_lost"], case.settings["unit"])
        rows.append(("Mean time lost to the event, up to the end of follow-up", lost))
    return rows


def explained(case: Case) -> str:
    return "the risk score: plus makes the event more likely, minus less"


def observed(columns: dict[str, np.ndarray], row: int) -> tuple[Any, str]:
    return columns["time"][row], {1: "event", 2: "competing event"}.get(columns["cause"][row], "censored")
