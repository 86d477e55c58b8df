"""What each feature of a signature does on its own."""

import numpy as np
import pandas as pd

from psn.measures.greenwood import kaplan_meier_table
from psn.measures.logrank import logrank
from psn.prepare.rank_test import rank_test
from psn.scaling import unit_rows, z_scores
from psn.tasks.survival.outcome import Survival

_COEXPRESSED = 20


def median_split(values: np.ndarray, outcome: Survival) -> tuple[dict[str, float], pd.DataFrame]:
    """Survival above against at or below the median, the subgroup against the rest, and both curves."""
    median = np.median(values)
    high, grouped = values > median, outcome.subgroup >= 0
    test = logrank(outcome.time, outcome.event, high)
    row = {
        "median": median,
        "events_high": test.observed[0],
        "expected_high": test.expected[0],
        "logrank_p": 10 ** test.log10_p[0],
    }
    if outcome.has_two_groups:
        row["median_subgroup"], row["median_rest"] = (np.median(values[outcome.subgroup == code]) for code in (1, 0))
        row["subgroup_p"] = rank_test(values[grouped, None], outcome.subgroup[grouped])[0]
    halves = {"high": high, "low": ~high}
    curves = {
        name: kaplan_meier_table(outcome.time[rows], outcome.event[rows]) for name, rows in halves.items() if rows.any()
    }
    return row, pd.concat(curves, names=["group"]).reset_index("group")


def coexpressed(table: pd.DataFrame, features: list[str]) -> dict[str, pd.Series]:
    """For each feature, the other columns with the largest absolute Pearson correlation."""
    rows, found = unit_rows(z_scores(table.to_numpy()).T), {}
    for feature in features:
        correlation = pd.Series(rows @ rows[table.columns.get_loc(feature)], table.columns).drop(feature)
        found[feature] = correlation.iloc[np.argsort(-correlation.abs().to_numpy(), kind="stable")[:_COEXPRESSED]]
    return found
