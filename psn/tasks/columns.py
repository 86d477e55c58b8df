"""Finding a value in a clinical column of text."""

from functools import reduce

import pandas as pd


def matches(column: pd.Series, value: str) -> pd.Series:
    """Which cells spell `value`, in any letter case or as the same number."""
    same_number = pd.to_numeric(column, errors="coerce") == pd.to_numeric(value, errors="coerce")
    return same_number | (column.fillna("").astype(str).str.casefold() == value.casefold())


def matches_any(column: pd.Series, values: list[str]) -> pd.Series:
    return reduce(lambda found, value: found | matches(column, value), values, pd.Series(False, column.index))
