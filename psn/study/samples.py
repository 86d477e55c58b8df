"""What a study does about duplicated and swapped samples, and what it says of them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from psn.errors import examples
from psn.notes import Note
from psn.readers.cohort import Cohort


def with_copies_grouped(cohort: Cohort, pairs: pd.DataFrame) -> Cohort:
    """Groups that a pair of near-duplicates joins become one, which folds, bags and resamples keep together."""
    if pairs.empty:
        return cohort
    groups = joined_groups(cohort.patients, cohort.groups, pairs)
    outcomes = {
        task: replace(outcome, group=groups[cohort.patients.get_indexer(outcome.patients)])
        for task, outcome in cohort.outcomes.items()
    }
    return replace(cohort, groups=groups, outcomes=outcomes)


def joined_groups(patients: pd.Index, groups: np.ndarray, pairs: pd.DataFrame) -> np.ndarray:
    names, group = np.unique(groups, return_inverse=True)
    ends = tuple(group[patients.get_indexer(pairs[column])] for column in ("patient", "copy"))
    _, person = connected_components(sparse.coo_array((np.ones(len(pairs)), ends), (len(names),) * 2), directed=False)
    return names[np.unique(person, return_index=True)[1]][person[group]]


def notes(checks: dict[str, Any], declared: pd.DataFrame, unscored: pd.Index) -> list[Note]:
    """Pairs that the config has `declared` to be one `group` are no news."""
    pairs, swaps, found = checks["duplicates"], checks["swaps"], []
    pairs = pairs[declared["group"][pairs["patient"]].to_numpy() != declared["group"][pairs["copy"]].to_numpy()]
    if len(pairs):
        found.append(
            f"{len({*pairs['patient'], *pairs['copy']})} samples are nearly identical to another, such as "
            f"{pairs['patient'].iloc[0]!r} and {pairs['copy'].iloc[0]!r}. Copies stay together in folds and resamples"
        )
    if len(unscored):
        found.append(
            f"{len(unscored)} test patient(s) have a copy among the training patients, and are predicted but not "
            f"scored: {examples(unscored)}"
        )
    if len(swaps):
        first = swaps.iloc[0]
        found.append(
            f"{len(swaps)} pair(s) of patients may be swapped between layers, such as {first['patient']!r} and "
            f"{first['other']!r} ({first['layers']}). They are used as they are: check their labels"
        )
    return [Note(text, "warning") for text in found]
