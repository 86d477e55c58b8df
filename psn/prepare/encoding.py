"""Columns of text become numbers, by an encoding that is frozen on the graph's patients."""

from collections.abc import Collection
from typing import Self

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.stored import Stored

_MOST_NUMERIC_LEVELS = 10  # stages 1, 2, 3, 4 and 4S are categories; fifty ages and "unknown" are not


class Encoder(Stored):
    """A column of numbers stays one, unless it is `categorical`; any other gets a 0/1 column per level.

    A gap is NaN in all of them.
    """

    def fit(self, table: pd.DataFrame, name: str, categorical: Collection[str] = ()) -> Self:
        self.levels_: dict[str, list[str] | None] = {}
        for column, cells in table.items():
            cells = cells.dropna()
            numbers = _numbers(cells)
            words = cells[numbers.isna()]
            decimal_commas = len(words) and _numbers(words.str.replace(",", ".")).notna().all()
            are_codes = column in categorical
            if not are_codes and (decimal_commas or (len(words) and numbers.nunique() > _MOST_NUMERIC_LEVELS)):
                raise InputError(
                    f"{name}: column {column!r} holds numbers, but {words.iloc[0]!r} for patient "
                    f"{words.index[0]!r}. Write numbers with a decimal point, and leave unknown cells empty."
                )
            levels = sorted(set(_canonical(cells)))
            has_levels = len(words) or (are_codes and levels)
            if has_levels and len(levels) > max(len(cells) / 2, 20):
                raise InputError(
                    f"{name}: column {column!r} has {len(levels)} different values among {len(cells)} patients, "
                    f"such as {examples(levels, 3)}. Group them into categories, or leave the column out."
                )
            self.levels_[column] = levels if has_levels else None
        return self

    @property
    def level_counts(self) -> np.ndarray:
        """For each output column, how many columns its variable has."""
        counts = [len(levels) if levels else 1 for levels in self.levels_.values()]
        return np.repeat(counts, counts)

    def transform(self, table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, pd.Index]]:
        """The numbers, and for each column the patients whose value is new. Such a value is a gap."""
        encoded, unseen = {}, {}
        for column, levels in self.levels_.items():
            cells = table[column]
            if levels is None:
                encoded[column] = _numbers(cells)
                known = encoded[column].notna()
            else:
                spelled = _canonical(cells)
                known = spelled.isin(levels)
                encoded |= {f"{column}={level}": (spelled == level).astype(float).where(known) for level in levels}
            unseen[column] = table.index[cells.notna() & ~known]
        return pd.DataFrame(encoded, table.index), unseen


def _numbers(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _canonical(cells: pd.Series) -> pd.Series:
    """One spelling for "Male" and "male", and for "1" and "1.0"."""
    pairs = zip(cells, _numbers(cells), strict=True)
    spelled = [str(cell).casefold() if np.isnan(number) else f"{number:.15g}" for cell, number in pairs]
    return pd.Series(spelled, cells.index, dtype=object).where(cells.notna())
