"""Checks on the cohort itself: related clinical variables, and samples that look duplicated or swapped."""

from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

_NEIGHBOURS = 10
_FEWEST_FEATURES = 20  # in a narrower layer two patients can be alike by chance


def as_categories(column: pd.Series) -> pd.Series:
    """A column of many numbers is cut into thirds."""
    numbers = pd.to_numeric(column, errors="coerce")
    if numbers.count() < column.count() or numbers.nunique() <= 8:
        return column
    return pd.qcut(numbers, 3, labels=False, duplicates="drop")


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


def suspect_samples(ids: np.ndarray, layers: dict[str, dict[str, Any]], rows: np.ndarray) -> pd.DataFrame:
    """Among the patients in `rows`, from the layers' sheets."""
    similarities, found = {}, []
    for name, sheet in layers.items():
        held = rows[sheet["at"][rows] >= 0]
        # Calls, copy-number states and clinical tables are identical for many honest pairs.
        if not sheet["is_graded"] or len(sheet["features"]) < _FEWEST_FEATURES or len(held) < 3 * _NEIGHBOURS:
            continue
        embedded = sheet["rows"][sheet["at"][held]]
        similarity = sheet["measure"].between(embedded, embedded)
        np.fill_diagonal(similarity, np.nan)
        similarities[name] = pd.DataFrame(similarity, held, held)
        usual = np.median(1 - np.nanmax(similarity, axis=1))
        for a, b in np.argwhere(np.triu(1 - similarity < 0.1 * usual)):
            found.append(
                [ids[held[a]], name, f"nearly identical to {ids[held[b]]} (similarity {similarity[a, b]:.3f})"]
            )
    disagreements: dict[int, list[str]] = {}
    for first, second in permutations(similarities, 2):
        both = similarities[first].index.intersection(similarities[second].index)
        if len(both) >= 3 * _NEIGHBOURS:
            agreement = _agreement(*(similarities[name].loc[both, both].to_numpy() for name in (first, second)))
            # Only where the layers agree for nearly everyone does disagreement mean something.
            for row in both[(agreement < 0.1) & (np.quantile(agreement, 0.1) > 0.4)]:
                disagreements.setdefault(row, []).append(" and ".join(sorted([first, second])))
    for row, pairs in disagreements.items():
        if twice := [pair for pair in dict.fromkeys(pairs) if pairs.count(pair) == 2]:
            found.append(
                [ids[row], "; ".join(twice), "its neighbours in one layer are unlike it in the other: swapped?"]
            )
    return pd.DataFrame(found, columns=["patient", "layers", "finding"])


def _agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How near a patient's neighbours from `first` are in `second`: 1 like its own neighbours there, 0 like anyone."""
    theirs, own = (np.argpartition(-values, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS] for values in (first, second))
    borrowed, best = (
        np.take_along_axis(second, near, axis=1).mean(axis=1) - np.nanmean(second, axis=1) for near in (theirs, own)
    )
    return borrowed / np.maximum(best, 1e-9)
