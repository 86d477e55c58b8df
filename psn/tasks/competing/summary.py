"""The Aalen–Johansen estimate of a group of patients. See `psn.tasks.Summary`."""

from typing import Any

import numpy as np

from psn.measures.incidence import aalen_johansen, incidence_at

_CURVE_POINTS = 60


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


def prediction_remark(prediction: dict[str, Any]) -> str:
    return ", incidences withheld" if prediction["time_lost"] is None else ""
