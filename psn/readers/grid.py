"""A file's cells before it is known what is a patient and what a feature."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.readers.cells import spell, to_numbers
from psn.readers.samples import Sample


@dataclass
class Grid:
    """The leading columns as text, and the rest as numbers."""

    header: list[str]
    text: np.ndarray
    numbers: np.ndarray
    decimal: str = "."
    words: list[tuple[int, int, str]] = field(default_factory=list)  # cells among `numbers` that are none
    patients: Literal["auto", "rows", "columns"] = "auto"  # where the format settles it
    assembled: bool = False  # from a long table or many files, so that options about the layout do not apply
    sparse: bool = False  # a feature without a row is 0
    counted: bool = False  # a program that counts reads wrote it, though it may have been scaled since
    samples: dict[str, Sample] = field(default_factory=dict)  # by label, where a sample table or sheet lists them
    notes: list[str] = field(default_factory=list)
    learnt: dict[str, Any] = field(default_factory=dict)  # settings by which new patients' files are to be read

    @classmethod
    def of_text(cls, header: Sequence[str], rows: Sequence[Sequence[str]], **rest: Any) -> "Grid":
        return cls(
            list(header), np.array(rows, object).reshape(len(rows), len(header)), np.empty((len(rows), 0)), **rest
        )

    @classmethod
    def of_frame(cls, table: pd.DataFrame, *, as_text: bool, **rest: Any) -> "Grid":
        """Any index but the default one counts as a first column."""
        is_number = np.array([not as_text and pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes], bool)
        is_number &= ~table.columns.isin(rest.pop("labels", []))
        labelled = not isinstance(table.index, pd.RangeIndex) or table.index.name is not None
        columns = [table.index] * labelled + [column for _, column in table.loc[:, ~is_number].items()]
        names = [spell(table.index.name)] * labelled + [
            spell(name) for part in (~is_number, is_number) for name in table.columns[part]
        ]
        text = np.array([list(map(spell, column)) for column in columns], object).reshape(len(columns), len(table)).T
        return cls(
            names,
            text,
            (table if is_number.all() else table.loc[:, is_number]).to_numpy(float, na_value=np.nan),
            **rest,
        )


def header_row(rows: Sequence[Sequence[str]], where: str) -> int:
    """The first row that names nearly all the columns in use. Titles, notes and comments above it do not."""
    used = {at for row in rows[len(rows) // 2 :] for at, cell in enumerate(row) if cell}
    for number, row in enumerate(rows):
        filled = [cell for cell in row if cell]
        if not filled or filled[0].startswith("#") or len(filled) < max(0.8 * (len(used) - 1), 1):
            continue
        if len(filled) == 1 and len(row) > 1 and row[0] and len(used) > 1:
            continue
        numbers = to_numbers(filled[1:50])[0]
        if np.count_nonzero(numbers % 1 > 0) > len(numbers) / 2 and np.any(
            np.diff(numbers) < 0
        ):  # masses and wavelengths ascend
            raise InputError(
                f"{where}: its first row holds numbers such as {filled[1]!r}. It needs a header that names the columns."
            )
        return number
    raise InputError(f"{where} holds no table. It needs a header and at least one row.")
