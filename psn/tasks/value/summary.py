"""The quartiles of a group of patients' values, and a prediction in words. See `psn.tasks.Summary`."""

from typing import Any

import numpy as np

from psn.tasks.words import Case, Row, signed
from psn.terminal import cell, number

HEADLINE = "r2"
COLOUR_BY = "score"
_QUANTILES = {"least": 0, "lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75, "greatest": 1}


def summarise(columns: dict[str, np.ndarray], settings: dict[str, Any]) -> dict[str, Any]:
    values = columns["value"][~np.isnan(columns["value"])]
    found = np.quantile(values, list(_QUANTILES.values())).tolist() if len(values) else [None] * len(_QUANTILES)
    return {"patients": len(values), **dict(zip(_QUANTILES, found, strict=True))}


def outcome_text(summary: dict[str, Any]) -> str:
    middle = f"{cell(summary['lower_quartile'])} to {cell(summary['upper_quartile'])}"
    return f"median {cell(summary['median'])} among {summary['patients']}, middle half {middle}"


def target(case: Case) -> str:
    return f"the value in the column {case.settings['value']}"


def _amount(case: Case, value: float) -> str:
    """As finely as the cohort's spread needs: three digits would make 7.401 and 7.404 one value."""
    cohort = case.cohort
    if not cohort["patients"] or not (spread := cohort["upper_quartile"] - cohort["lower_quartile"]):
        return number(value)
    return f"{value:z.{max(0, 2 - int(np.floor(np.log10(spread))))}f}"


def _range(case: Case, lower: float, upper: float) -> str:
    return f"{_amount(case, lower)} to {_amount(case, upper)}"


def is_withheld(values: dict[str, Any]) -> bool:
    return values["value"] is None


def prediction_text(case: Case) -> str:
    values = case.values
    main = f"the predicted {case.settings['value']} is {_amount(case, values['value'])}"
    main += f" (cohort median {_amount(case, case.cohort['median'])})"
    if values["lower"] is None:
        return f"{main}; there were too few training patients to say how far off it may be"
    interval = _range(case, values["lower"], values["upper"])
    return f"{main}, with a 90% interval from {interval}; such intervals are made to hold 9 in 10 true values"


def chance(tested: dict[str, Any]) -> float:
    return 0.0


def accuracy_text(score: float, bounds: str, chance: float) -> str:
    share = f"{score:.0%}" if score > 0.005 else "none"
    return f"explained {share} of the variance between patients (R² {score:.2f}{bounds}; guessing the mean gives 0)"


def observed_rows(case: Case, summary: dict[str, Any]) -> list[Row]:
    middle = _range(case, summary["lower_quartile"], summary["upper_quartile"])
    return [("Value (median of a group)", _amount(case, summary["median"])), ("Range of the middle half", middle)]


def predicted_rows(case: Case) -> list[Row]:
    values = case.values
    interval = "unknown" if values["lower"] is None else _range(case, values["lower"], values["upper"])
    return [("Value (median of a group)", _amount(case, values["value"])), ("90% interval", interval)]


def outcome_note(case: Case) -> str:
    return (
        f"Values are in the unit of the column {case.settings['value']}. "
        "A box spans the middle half of a group, and its line runs from the least value to the greatest."
        + (" The patient's line is the 90% interval." if case.values.get("lower") is not None else "")
    )


def figure(case: Case) -> dict[str, str]:
    return {"title": f"Range, quartiles and median of {case.settings['value']}", "x": case.settings["value"]}


def score_rows(case: Case) -> list[Row]:
    name = "Score (it only ranks the batch's patients)" if is_withheld(case.values) else "Against the average patient"
    return [(name, signed(case.values["score"]))]


def explained(case: Case) -> str:
    return f"the predicted {case.settings['value']}, in its own unit and against the average patient"


def opinion(value: float) -> str:
    return signed(value)


def opinion_heading(case: Case) -> str:
    return "Its value, against the average"


def observed(columns: dict[str, np.ndarray], row: int) -> tuple[Any, str]:
    return columns["value"][row], ""


def time_columns(settings: dict[str, Any]) -> list[str]:
    return []
