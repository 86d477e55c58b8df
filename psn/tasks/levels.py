"""The patients at each level of a clinical column of text."""

import pandas as pd


def levels_of(column: pd.Series) -> dict[str, pd.Index]:
    """In order, and by their first spelling: letter case is ignored, and so is how a number is written."""
    known = column.dropna().astype(str)
    numbers = pd.to_numeric(known, errors="coerce")
    keys = numbers if numbers.notna().all() else known.str.casefold()
    return {cells.iloc[0]: cells.index for _, cells in known.groupby(keys)}
