"""One row per patient, from a delimited text file or a DataFrame."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from psn.errors import InputError, examples, suggestion

Source: TypeAlias = str | Path | pd.DataFrame

# Not pandas's list: it holds "None", which in a clinical table is a value.
MISSING = ["", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"]


def describe(source: Source, role: str) -> str:
    """What messages call a table."""
    return f"the {role} table" if isinstance(source, pd.DataFrame) else str(source)


def read_table(
    source: Source,
    role: str,
    *,
    id_column: str | None = None,
    columns: Sequence[str] | None = None,
    among: pd.Index | None = None,
    text: bool = False,
) -> pd.DataFrame:
    """A table sorted by patient ID, with IDs and column names as text and gaps as NaN.

    Parameters
    ----------
    role
        What messages call a DataFrame.
    id_column
        By default `sample_id` if there is one, else a file's first column or a DataFrame's index.
    columns
        Keep only these, which must all be there.
    among
        Keep only these, of which some must be there.
    text
        Give every cell as text. Otherwise every cell must be a number.
    """
    where = describe(source, role)
    if isinstance(source, pd.DataFrame):
        table = source.rename(columns=lambda name: str(name).strip())
        id_column = id_column or ("sample_id" if "sample_id" in table else None)
        if id_column is None and isinstance(table.index, pd.RangeIndex) and table.index.name is None:
            raise InputError(f"{where} has no patient IDs. Put them in the index or in a column 'sample_id'.")
        if id_column is not None and id_column != table.index.name:
            _require_columns(table.columns, [id_column], where)
            table = table.set_index(id_column)
    else:
        table = _read_file(Path(source), id_column, text)
    ids = as_text(table.index.to_series())
    if (nameless := ids.isna().to_numpy()).any():
        if table[nameless].notna().any(axis=None):
            raise InputError(f"{where}: data row {nameless.argmax() + 1} has no patient ID. Give it one.")
        table, ids = table[~nameless], ids[~nameless]
    table = table.set_axis(pd.Index(list(ids), name="sample_id"))
    if columns is not None:
        _require_columns(table.columns, columns, where)
        table = table.loc[:, table.columns.isin(columns)]
    if among is not None:
        if not (known := table.columns.isin(among)).any():
            raise InputError(
                f"{where} has none of the study's features: it has {examples(table.columns, 3)}, the study "
                f"{examples(among, 3)}. Patients must be in rows, and features named as in training."
            )
        table = table.loc[:, known]
    _require_unique(table.index, "patient ID", where, "Keep one row per patient, or merge the replicates.")
    _require_unique(table.columns, "column name", where, "Give each column a name of its own.")
    if not len(table):
        raise InputError(f"{where} has no patients. It needs a header and one row per patient.")
    return (_text_cells(table) if text else _number_cells(table, where)).sort_index()


def as_text(column: pd.Series) -> pd.Series:
    """Trimmed text, with NaN for gaps. A float that is whole is written as the integer that it was."""

    def spell(cell: Any) -> Any:
        if pd.isna(cell):
            return np.nan
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip() or np.nan

    return pd.Series([spell(cell) for cell in column], column.index, dtype=object, name=column.name)


def _read_file(path: Path, id_column: str | None, text: bool) -> pd.DataFrame:
    options: dict[str, Any] = {
        "sep": "," if ".csv" in (suffix.lower() for suffix in path.suffixes) else "\t",
        "header": None,  # pandas would rename repeated columns
        "keep_default_na": False,
    }
    try:
        names = [name.strip() for name in pd.read_csv(path, nrows=1, dtype=str, **options).iloc[0]]
        if len(names) < 2:
            raise InputError(
                f"{path}: found one column, {names[0][:60]!r}. A .csv file must be separated by commas "
                "and any other file by tabs."
            )
        id_column = id_column or ("sample_id" if "sample_id" in names else names[0])
        _require_columns(names, [id_column], str(path))
        at = names.index(id_column)
        table = pd.read_csv(
            path,
            **{**options, "header": 0},
            names=range(len(names)),
            dtype=str if text else {at: str},
            na_values={column: MISSING for column in range(len(names)) if column != at},
            low_memory=False,
        )
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. A config's paths are relative to the config.") from None
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read as a UTF-8 table: {str(error).strip()}") from error
    if not isinstance(table.index, pd.RangeIndex):
        raise InputError(f"{path}: the rows have more cells than the header. Name every column, the IDs too.")
    return table.set_index(at).set_axis(names[:at] + names[at + 1 :], axis=1)


def _text_cells(table: pd.DataFrame) -> pd.DataFrame:
    cells = pd.DataFrame({name: as_text(column) for name, column in table.items()}, table.index)
    return cells.mask(cells.isin(MISSING))


def _number_cells(table: pd.DataFrame, where: str) -> pd.DataFrame:
    wordy = [name for name, dtype in table.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)]
    numbers = {}
    for name, cells in _text_cells(table[wordy]).items():
        numbers[name] = pd.to_numeric(cells, errors="coerce")
        if len(words := cells[numbers[name].isna()].dropna()):
            raise InputError(
                f"{where}: column {name!r} holds {words.iloc[0]!r} for patient {words.index[0]!r}, which is "
                "not a number. Leave unknown cells empty; for a table of categories set `similarity: gower`."
            )
    values = (table.assign(**numbers) if numbers else table).to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"{where}: column {table.columns[column]!r} is infinite for patient {table.index[row]!r}. "
            "If that is the logarithm of 0, add a pseudocount first."
        )
    return pd.DataFrame(values, table.index, table.columns, copy=False)


def _require_columns(present: Sequence[str], wanted: Sequence[str], where: str) -> None:
    names = set(present)
    for name in wanted:
        if name not in names:
            raise InputError(f"{where} has no column {name!r}. {suggestion(name, present)}")


def _require_unique(names: pd.Index, what: str, where: str, remedy: str) -> None:
    if len(repeated := names[names.duplicated()].unique()):
        raise InputError(f"{where}: the {what} {examples(repeated)} appears more than once. {remedy}")
