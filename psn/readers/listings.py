"""Long tables, with a row for each pair of a sample and a feature. Only the columns in use are kept in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from sys import intern

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.readers.cells import FEATURE_HEADINGS, PATIENT_HEADINGS, fold, spell, to_numbers
from psn.readers.chunks import split
from psn.readers.delimited import decimal_mark, text_lines, whole_rows
from psn.readers.grid import Grid
from psn.readers.settings import TableSettings

# A column `ID` beside one of genes names probes.
_SAMPLES = ["tumorsamplebarcode", *(name for name in PATIENT_HEADINGS if name != "id")]
_VALUES = ["value", "values", "count", "counts", "expression", "abundance", "intensity", "tpm", "fpkm"]
_ENDS = [("source", "target"), ("from", "to")]
_MOST_TITLE_LINES, _LONGEST_HEADER = 10, 20_000


@dataclass
class Listing:
    """A long table whose header has been found. `rows` gives the cells of some columns, row by row."""

    header: list[str]
    rows: Callable[[Sequence[int]], Iterator[Sequence[str]]]
    comments: list[str] = field(default_factory=list)

    def column(self, headings: Sequence[str]) -> int | None:
        """The position of the first of these folded headings that the table has."""
        return _first(self.header, headings)

    def read(self, **more: int) -> pd.DataFrame:
        """The columns `sample` and `feature`, and more by position."""
        at = {"sample": self.column(_SAMPLES), "feature": self.column(FEATURE_HEADINGS)} | more
        columns: list[list[str]] = [[] for _ in at]
        for row in self.rows([position or 0 for position in at.values()]):
            for column, cell in zip(columns, row, strict=True):
                column.append(intern(cell))
        return pd.DataFrame(dict(zip(at, columns, strict=True)), dtype=object)


def _first(header: Sequence[str], headings: Sequence[str]) -> int | None:
    folded = list(map(fold, header))
    return next((folded.index(heading) for heading in headings if heading in folded), None)


def is_long(header: Sequence[str]) -> bool:
    """Whether a header names both a column of samples and one of features."""
    return len(header) < 1000 and None not in (_first(header, _SAMPLES), _first(header, FEATURE_HEADINGS))


def edge_ends(header: Sequence[str]) -> list[int]:
    """The positions of an edge list's two columns of patients. Any other header has none."""
    folded = list(map(fold, header)) if len(header) < 1000 else []
    return next((list(map(folded.index, ends)) for ends in _ENDS if set(ends) <= set(folded)), [])


def of_file(path: Path, encoding: str, is_header: Callable[[Sequence[str]], object] = is_long) -> Listing | None:
    comments, titles = list[str](), 0
    with text_lines(path, encoding) as lines:
        for number, line in enumerate(lines, 1):
            for separator in "\t;,| " if len(line) < _LONGEST_HEADER else "":
                if separator in line and is_header(header := next(split([line], separator))):
                    return Listing(header, _row_reader(path, encoding, number, separator, len(header)), comments)
            if line.startswith("#"):
                comments.append(line)
            elif (titles := titles + 1) > _MOST_TITLE_LINES or len(line) >= _LONGEST_HEADER:
                break
    return None


def _row_reader(
    path: Path, encoding: str, above: int, separator: str, width: int
) -> Callable[[Sequence[int]], Iterator[Sequence[str]]]:
    def rows(columns: Sequence[int]) -> Iterator[Sequence[str]]:
        last = max(columns)
        with text_lines(path, encoding) as lines:
            body = (line for line in islice(lines, above, None) if not line.startswith(("#", "```")))
            for line in body:
                if '"' in line or separator != "\t":  # a quoted cell may go on in the next lines
                    row = next(whole_rows(chain([line], body), separator, width, str(path)), [])
                else:
                    row = line.split("\t", last + 1)
                if len(row) > last:
                    if any(cells := [row[at].strip() for at in columns]):
                        yield cells
                elif any(cell.strip() for cell in row):
                    raise InputError(
                        f"{path}: the row of {row[0][:40].strip()!r} has {len(row)} cells, and the header {width}. "
                        "The file may be cut short."
                    )

    return rows


def of_grid(grid: Grid, is_header: Callable[[Sequence[str]], object] = is_long) -> Listing | None:
    def rows(columns: Sequence[int]) -> Iterator[Sequence[str]]:
        leading = grid.text.shape[1]
        cells = (grid.text[:, at] if at < leading else map(spell, grid.numbers[:, at - leading]) for at in columns)
        return zip(*cells, strict=True)

    return Listing(grid.header, rows) if is_header(grid.header) else None


def pivot(cells: pd.DataFrame, samples: Sequence[str], absent: float, where: str) -> Grid:
    """Features × samples from the columns `sample`, `feature` and `value`, in which no pair repeats."""
    if len(nameless := cells[cells["sample"] == ""]):
        raise InputError(
            f"{where}: a row of {nameless['feature'].iloc[0]!r} names no sample. Give it one, or delete it."
        )
    rows, features = pd.factorize(cells["feature"], sort=True)
    columns = pd.Index(sorted({*samples, *cells["sample"].unique()}))
    numbers = np.full((len(features), len(columns)), absent)
    numbers[rows, columns.get_indexer(cells["sample"])] = cells["value"]
    text = np.array(features, object)[:, None]
    return Grid(["feature", *columns], text, numbers, patients="columns", assembled=True, sparse=absent == 0)


def read_values(listing: Listing, table: TableSettings, where: str, samples: Sequence[str]) -> Grid | None:
    """The table pivoted, or None if it has no column of values. `samples` were measured even if they have no row."""
    at = listing.column([fold(table.value_column)] if table.value_column else _VALUES)
    if at is None:
        return None
    entrez = listing.column(["entrezgeneid"])
    cells = listing.read(value=at, **({} if entrez is None else {"entrez": entrez}))
    if entrez is not None:
        cells["feature"] = cells["feature"].mask(cells["feature"] == "", cells.pop("entrez"))
    decimal = decimal_mark([cells["value"].tolist()], "", where) if table.decimal == "auto" else table.decimal
    numbers, is_word = to_numbers(cells["value"], decimal)
    if is_word.any():
        sample, feature, word = cells[is_word].iloc[0]
        raise InputError(f"{where}: {feature!r} of {sample!r} is {word!r}, which is not a number. Leave it empty.")
    cells = cells.assign(value=numbers).drop_duplicates()
    if len(twice := cells[cells.duplicated(["sample", "feature"])]):
        sample, feature, _ = twice.iloc[0]
        raise InputError(f"{where}: {feature!r} of {sample!r} is listed with different values. Keep one.")
    absent = table.absent
    if absent == "auto":  # whole numbers without a single 0 are a list of findings
        absent = "zero" if (numbers % 1 == 0).all() and numbers.all() else "unknown"
    grid = pivot(cells, samples if absent == "zero" else [], 0.0 if absent == "zero" else np.nan, where)
    grid.learnt["absent"] = absent
    grid.notes.append(f"pivoted {len(cells)} rows of a long table; a pair without a row is {absent}")
    return grid
