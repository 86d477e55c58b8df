"""Training patients who come again under another ID: with nearly the same profile, or with the very same record."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from psn.explain.duplicates import find_duplicates
from psn.prepare import adaptation
from psn.prepare.scales import is_graded

Layers = dict[str, pd.DataFrame]
_OLD, _NEW = "old ", "new "
_CHANCE = 0.01  # of any two strangers with the same record
_MOST_COLUMNS = 30


@dataclass
class Copies:
    patients: pd.Index
    unchecked: int  # new patients with layers, but too few graded values to be told from others by those


def find_copies(
    training: Layers, layers: Layers, training_facts: pd.DataFrame, facts: pd.DataFrame, covariates: list[str]
) -> Copies:
    """Among the patients of `facts`, which holds their `covariates` and outcomes as text."""
    layers = {name: table.dropna(how="all").dropna(axis=1, how="all") for name, table in layers.items()}
    layers = {name: table for name, table in layers.items() if table.size}
    training = {name: training[name].reindex(columns=table.columns) for name, table in layers.items()}
    found, checked = _near_copies(training, layers)
    # A copy may have been normalised anew. Mapping the batch onto the training distribution undoes that.
    mapped = {
        name: adaptation.adapted(table, training[name])
        for name, table in layers.items()
        if len(table) >= adaptation.FEWEST and _is_numeric(table) and is_graded(training[name].to_numpy()).any()
    }
    if mapped:
        found |= _near_copies(training, layers | mapped)[0]
    facts = facts.dropna(axis=1, how="all")
    old, new = _records(training, layers, training_facts[facts.columns], facts)
    outcomes = [name for name in facts if name not in covariates]
    for ignored in (outcomes, []):  # a patient's follow-up may have been updated since
        found |= _identical(old.drop(columns=ignored), new.drop(columns=ignored))
    with_layers = {patient for table in layers.values() for patient in table.index}
    return Copies(facts.index[facts.index.isin(found)], len(with_layers - checked))


def _is_numeric(table: pd.DataFrame) -> bool:
    return all(map(pd.api.types.is_numeric_dtype, set(table.dtypes)))


def _near_copies(training: Layers, layers: Layers) -> tuple[set[str], set[str]]:
    """The new patients who have a copy in training, and those who could be checked."""
    both = {
        name: pd.concat([training[name].add_prefix(_OLD, axis=0), table.add_prefix(_NEW, axis=0)])
        for name, table in layers.items()
    }
    found = find_duplicates(both)
    pairs = (sorted(pair) for pair in zip(found.pairs["patient"], found.pairs["copy"], strict=True))
    copies = {new for new, old in pairs if new.startswith(_NEW) and old.startswith(_OLD)}
    checked = {patient for patient in found.checked if patient.startswith(_NEW)}
    return {name.removeprefix(_NEW) for name in copies}, {name.removeprefix(_NEW) for name in checked}


def _records(
    training: Layers, layers: Layers, training_facts: pd.DataFrame, facts: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of the old and the new patients, a code for each value. A layer's calls go together, so they are one value."""
    columns: dict[object, pd.Series] = dict(pd.concat([training_facts, facts], ignore_index=True).items())
    for name, table in layers.items():
        both = pd.concat([training[name].reindex(training_facts.index), table.reindex(facts.index)], ignore_index=True)
        graded = is_graded(both.to_numpy()) if _is_numeric(both) else np.ones(both.shape[1], bool)
        columns |= {(name, at): both.iloc[:, at] for at in np.flatnonzero(graded)[:_MOST_COLUMNS]}
        if not graded.all():
            columns[name, "calls"] = pd.util.hash_pandas_object(both.loc[:, ~graded], index=False).astype(str) + "#"
    codes = pd.DataFrame({key: _codes(column) for key, column in columns.items()})
    return codes[: len(training_facts)], codes[len(training_facts) :].set_axis(facts.index)


def _codes(column: pd.Series) -> np.ndarray:
    """Equal for numbers that agree in single precision, and for words in any letter case."""
    numbers = pd.to_numeric(column, errors="coerce").astype(np.float32)
    words = column.fillna("").astype(str).str.casefold() if column.dtype == object else ""
    return pd.factorize(numbers.astype(object).where(numbers.notna(), words))[0]


def _identical(old: pd.DataFrame, new: pd.DataFrame) -> set[str]:
    """Those whose record is a training patient's, if it is too rare for chance and records tell patients apart."""
    if not old.shape[1] or old.duplicated().mean() > _CHANCE:
        return set()
    same = new[pd.MultiIndex.from_frame(new).isin(pd.MultiIndex.from_frame(old.drop_duplicates()))]
    chance = len(old) * len(new) * same.apply(lambda codes: codes.map(old[codes.name].value_counts(True))).prod(axis=1)
    return set(same.index[chance < _CHANCE])
