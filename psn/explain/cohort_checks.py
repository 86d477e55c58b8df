"""Checks on the cohort itself: related clinical variables, and samples that look duplicated or swapped."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from psn.explain.swaps import find_swaps


def as_amounts(column: pd.Series) -> pd.Series | None:
    """The column's numbers, if it holds nothing else and they are too many to be categories."""
    numbers = pd.to_numeric(column, errors="coerce")
    return None if numbers.count() < column.count() or numbers.nunique() <= 8 else numbers


def as_categories(column: pd.Series) -> pd.Series:
    """A column of many numbers is cut into thirds."""
    numbers = as_amounts(column)
    return column if numbers is None else pd.qcut(numbers, 3, labels=False, duplicates="drop")


def associations(clinical: pd.DataFrame) -> pd.DataFrame:
    """Pearson's χ² test of each pair of columns, with Yates's correction for 2 × 2 tables as in R."""
    codes = {name: pd.factorize(as_categories(column))[0] for name, column in clinical.items()}
    rows = []
    for (first, a), (second, b) in combinations(codes.items(), 2):
        known = (a >= 0) & (b >= 0)
        counts = np.zeros((a.max() + 1, b.max() + 1))
        np.add.at(counts, (a[known], b[known]), 1)
        counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
        if min(counts.shape) > 1:
            expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
            gaps, freedom = np.abs(counts - expected), (len(counts) - 1) * (counts.shape[1] - 1)
            statistic = (np.maximum(gaps - 0.5 * (freedom == 1), 0) ** 2 / expected).sum()
            strength = np.sqrt((gaps**2 / expected).sum() / counts.sum() / (min(counts.shape) - 1))
            rows.append([first, second, strength, special.chdtrc(freedom, statistic)])
    table = pd.DataFrame(rows, columns=["first", "second", "cramers_v", "p"])
    return table.assign(p_bonferroni=np.minimum(table["p"] * len(table), 1)).sort_values("p", ignore_index=True)


def check_samples(duplicates: pd.DataFrame, checked: int, names: list[str], *layers: pd.DataFrame) -> dict[str, Any]:
    """What a store keeps of both checks, given the `duplicates` that were found among so many `checked` patients."""
    swaps = find_swaps(dict(zip(names, layers, strict=True)), pd.Index(duplicates["copy"]))
    return {"duplicates": duplicates, "checked": checked, "swaps": swaps.suspects, "power": swaps.power}
