"""Lists, sentences and numbers as the report writes them, and the measures' names."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd


class Measure(NamedTuple):
    """An error is in the unit of the outcome. A ranking measure is not withheld from a shifted batch."""

    name: str
    citation: str = ""
    is_error: bool = False
    is_ranking: bool = False


_MEASURES = {
    "c_index": Measure("C-index", is_ranking=True),
    "uno_c_index": Measure("Uno's C-index", "Uno et al., 2011", is_ranking=True),
    "integrated_brier": Measure("integrated Brier score", "Graf et al., 1999"),
    "auc": Measure("AUC", is_ranking=True),
    "incidence_bias": Measure("bias of the incidence"),
    "low_survival_log10_p": Measure("log10 p of low predicted survival", "Grimes et al., 2018"),
    "rmse": Measure("root mean squared error", is_error=True),
    "rmse_published": Measure("root mean squared error as published", "Grimes et al., 2018", is_error=True),
    "rmse_mean_weight": Measure("mean censoring weight"),
    "mean_absolute_error": Measure("mean absolute error", is_error=True),
    "mean_error": Measure("mean error", is_error=True),
    "shortfall": Measure("shortfall of censored times", is_error=True),
    "mcc": Measure("Matthews correlation"),
    "r2": Measure("R²"),
    "spearman": Measure("Spearman correlation", is_ranking=True),
    "coverage": Measure("coverage of the 90 % interval"),
}


def measure_of(key: str, time_unit: str | None = None) -> Measure:
    """A key of `metrics.csv`, which may end in a horizon."""
    stem, _, horizon = key.rpartition("_")
    if stem in _MEASURES and horizon[:1].isdigit():
        return _MEASURES[stem]._replace(name=f"{_MEASURES[stem].name} at {horizon} {time_unit or ''}".strip())
    return _MEASURES.get(key, Measure(key.replace("_", " ")))


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def enumerated(phrases: Iterable[str]) -> str:
    """With semicolons, if the phrases hold lists or commas themselves."""
    *first, last = phrases
    if first and any(" and " in phrase or "," in phrase for phrase in [*first, last]):
        return f"{'; '.join(first)}; and {last}"
    return listed([*first, last])


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def with_bounds(row: Any, digits: int = 3, missing: str = "undefined") -> str:
    """A row's `value`, `lower` and `upper`."""
    dash = " to " if row.lower < 0 else "–"  # a dash beside a minus sign misleads
    fewer = max(digits - 1, 2)
    bounds = "" if pd.isna(row.lower) else f" ({row.lower:.{fewer}f}{dash}{row.upper:.{fewer}f})"
    return missing if pd.isna(row.value) else f"{row.value:.{digits}f}{bounds}"


def interval_words(rows: pd.DataFrame, kind: str = "") -> str:
    """For a caption. Without a bootstrap there are none."""
    return f", with {kind}95 % intervals" if rows["lower"].notna().any() else ""


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def options_text(options: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} ({options_text(value)})" if isinstance(value, dict) else f"{name} = {value}"
        for name, value in options.items()
    )
