"""The Kaplan–Meier estimate of a group of patients. See `psn.tasks.Summary`."""

from typing import Any

import numpy as np

from psn.measures.curves import kaplan_meier, survival_at
from psn.terminal import cell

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


def prediction_remark(prediction: dict[str, Any]) -> str:
    if prediction["time_lower"] is None:
        return ", times and probabilities withheld"
    return ", median not reached" if prediction["time"] is None else ""
