"""What the kinds' summaries share to put a patient's prediction into words. It imports nothing heavy."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from psn.tasks.horizons import YEAR
from psn.terminal import number

Row = tuple[str, str]  # what a figure is, and the figure
CENSORED = "A patient whose follow-up ended without an event (censored) counts for as long as it lasted."


@dataclass
class Case:
    """One patient in one task.

    Attributes
    ----------
    cohort
        The kind's summary of the graph's patients.
    values
        The prediction's columns. Empty if there is none.
    thresholds
        Those of the vote that made the prediction. A store of format 1 has none.
    rule
        The config's `vote.rule`.
    is_trained_on
        Whether the prediction is out of fold, so that the reasons are those of another fit.
    """

    task: str
    settings: dict[str, Any]
    cohort: dict[str, Any]
    values: dict[str, Any]
    thresholds: dict[str, float]
    rule: str
    is_trained_on: bool = False


def joined(items: Iterable[str], word: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {word} {last}" if first else last


def names(given: Any) -> list[str]:
    """A setting that is one name or several."""
    return list(map(str, given if isinstance(given, list) else [given]))


def percent(share: float | None, decimals: int = 0) -> str:
    """An observed share. Only none and all read as 0% and 100%."""
    if share is None:
        return "not followed so long"
    return f"{share:.0%}" if share in (0, 1) else probability(share, decimals)


def probability(share: float, decimals: int = 0) -> str:
    """A predicted one, which never reads as certain."""
    step = 10.0 ** -(decimals + 2)
    if share <= step / 2:
        return f"under {step:.{decimals}%}"
    return f"over {1 - step:.{decimals}%}" if share >= 1 - step / 2 else f"{share:.{decimals}%}"


def signed(value: float) -> str:
    return ("+" if value > 0 else "") + number(value)


def duration(time: float, unit: str | None) -> str:
    """With the years beside a long time in a shorter unit."""
    if not unit:
        return f"{number(time)} time units"
    years = time / YEAR[unit]
    text = f"{number(time)} {unit.removesuffix('s') if number(time) == '1' else unit}"
    return f"{text} ({years:.1f} years)" if unit != "years" and years >= 1 else text


def unit_remark(settings: dict[str, Any]) -> str:
    """For a task that does not state its unit of time."""
    return "" if settings["unit"] else f" (time as in the column {joined(names(settings['time']), 'or')})"


def risk_rows(values: dict[str, Any], scale: str) -> list[Row]:
    """A risk score and its uncertainty, as far as the vote gives them."""
    rows = [(f"Risk score ({scale}; 0 is the average patient, higher is worse)", signed(values["risk"]))]
    if values.get("risk_sd") is not None:
        rows.append(("Its uncertainty (one standard deviation)", number(values["risk_sd"])))
    if values.get("risk_sd_lacking"):
        rows.append(("Uncertainty from lacking data alone (one standard deviation)", number(values["risk_sd_lacking"])))
    return rows
