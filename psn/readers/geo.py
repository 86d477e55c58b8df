"""GEO's series matrix: the samples' characteristics, and below them the values."""

from collections.abc import Iterator
from itertools import chain, count, islice, takewhile

import pandas as pd

from psn.errors import InputError
from psn.readers.chunks import split
from psn.readers.delimited import read_delimited
from psn.readers.grid import Grid

_FIELDS = ("!Sample_geo_accession", "!Sample_title", "!Sample_source_name_ch1")


def read_series(lines: Iterator[str], where: str, as_text: bool) -> Grid:
    notes = takewhile(lambda line: not line.startswith("!series_matrix_table_begin"), lines)
    rows = list(split((line for line in notes if line.startswith("!Sample_")), "\t"))
    if as_text:
        return _characteristics(rows, where)
    if len(head := list(islice(table := _until_table_end(lines, where), 2))) < 2:
        raise InputError(f"{where} holds no values, as is usual for sequencing. Use the series's supplementary file.")
    grid = read_delimited(chain(head, table), where, ".", as_text=False)
    grid.patients = "columns"
    return grid


def _characteristics(rows: list[list[str]], where: str) -> Grid:
    """They are `name: value` cells, whose rows need not line up between samples.

    A name that the first channel has too ends in `_ch2` in the second. One that repeats within a channel is numbered.
    """
    columns = {row[0].removeprefix("!Sample_"): dict(enumerate(row[1:])) for row in rows if row[0] in _FIELDS}
    channels: dict[str, str] = {}
    for field, *cells in sorted(rows, key=lambda row: row[0]):
        for sample, cell in enumerate(cells if field.startswith("!Sample_characteristics") else []):
            name, colon, value = cell.partition(":")
            name, channel = name.strip() if colon else "characteristics", field.rpartition("_")[2]
            if cell:
                name = name if channels.setdefault(name, channel) == channel else f"{name}_{channel}"
                names = chain([name], map(f"{name}_".__add__, map(str, count(2))))
                free = next(name for name in names if sample not in columns.get(name, ()))
                columns.setdefault(free, {})[sample] = value.strip() if colon else cell
    if "geo_accession" not in columns:
        raise InputError(f"{where} names no samples. It may be cut short.")
    return Grid.of_frame(pd.DataFrame(columns).set_index("geo_accession"), as_text=True, patients="rows")


def _until_table_end(lines: Iterator[str], where: str) -> Iterator[str]:
    for line in lines:
        if line.startswith("!series_matrix_table_end"):
            return
        yield line
    raise InputError(f"{where} is cut short. Download it again.")
