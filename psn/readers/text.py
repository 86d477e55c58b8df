"""A table of text, such as the clinical one, with one row for each patient."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.readers import cbioportal, gdc
from psn.readers.cells import GAPS, MISSING, to_numbers, ungrouped
from psn.readers.formats import read_grid
from psn.readers.grid import Grid
from psn.readers.samples import Sample, SampleChoice, of_barcode, select
from psn.readers.settings import TableSettings
from psn.readers.tables import check_patient_labels, describe, find_columns, first_spelling, id_column, patient_rows

_ODD_SPACES = str.maketrans({"\xa0": " ", "\u202f": " ", "\u2007": " ", "\u2009": " ", "\u200b": ""})
_THOUSANDS = re.compile(r"[-−+]?[1-9]\d{0,2},\d{3}")


@dataclass
class TextTable:
    """`cells` has NaN for gaps, and also where a patient's rows disagree.

    Attributes
    ----------
    conflicts
        By column, an example of rows that disagree.
    changing
        The same for all of a patient's visits, of which `cells` holds the latest.
    visits
        All rows, if `cells` holds only the latest.
    """

    cells: pd.DataFrame
    where: str = ""
    notes: list[str] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)
    changing: dict[str, str] = field(default_factory=dict)
    visits: pd.DataFrame | None = None

    def column(self, name: str, *, is_outcome: bool = False) -> pd.Series:
        """A column that has one value for each patient. Only an outcome may come from the latest visit."""
        (at,) = find_columns(self.cells.columns, [name], self.where)
        heading = self.cells.columns[at]
        if heading in self.conflicts:
            raise InputError(
                f"{self.where}: the rows of one patient disagree: {self.conflicts[heading]}. Keep one row for each "
                "patient or, if they are visits, name their column of times with the table's `latest`."
            )
        if heading in self.changing and not is_outcome:
            raise InputError(
                f"{self.where}: {self.changing[heading]}. Its value at the latest visit could give the outcome away. "
                "Use a column that holds the value at the start."
            )
        if self.visits is not None and not is_outcome:  # what never changes may be written at one visit only
            return self.visits.iloc[:, at].dropna().groupby(level=0).first().reindex(self.cells.index)
        return self.cells.iloc[:, at]

    def columns(self, names: Iterable[str]) -> pd.DataFrame:
        return pd.DataFrame({name: self.column(name) for name in names}, self.cells.index, dtype=object)


class TextFile:
    """A table of text that is read, but whose rows are not yet chosen."""

    def __init__(self, table: TableSettings, role: str, likely_id: str | None = None) -> None:
        self.table, self.where = table, describe(table.path, role)
        if table.duplicates == "mean":
            raise InputError(f"{self.where}: text cannot be averaged. Set its `duplicates` to `first`.")
        grid, samples = self._read()
        case = gdc.case_column(grid)
        self.grid = gdc.primary_diagnoses(grid) if case and not table.verbatim else grid
        self.may_repeat = bool(case or table.latest or table.duplicates == "first")
        self.label = id_column(self.grid, table.id, self.where, likely_id if likely_id in grid.header else case)
        self.labels = self.grid.text[:, self.label].tolist()
        check_patient_labels(self.labels, self.where)
        self.ids = list(map(table.ids.apply, self.labels))
        self.samples = [
            sample and sample._replace(study_id=patient)
            for sample, patient in zip(samples or map(of_barcode, self.labels), self.ids, strict=True)
        ]

    def _read(self) -> tuple[Grid, list[Sample | None]]:
        study = cbioportal.study_of(self.table.path, self.table.encoding)
        if study and Path(self.table.path) in (study.folder, *map(study.clinical_file, ("patient", "sample"))):
            return study.clinical()
        grid = read_grid(self.table, self.where, as_text=True)
        if grid.patients == "auto" and self.table.patients == "columns":
            turned = np.c_[grid.header[1:], grid.text[:, 1:].T]
            grid = Grid.of_text([grid.header[0], *grid.text[:, 0]], turned, decimal=grid.decimal)
        return grid, []

    def rows(self, choice: SampleChoice | None = None) -> TextTable:
        """The chosen rows, of which a patient may still have several."""
        grid, table = self.grid, self.table
        choice = (choice or SampleChoice([], per_donor=not table.normals)).for_clinical(self.samples)
        rows, notes = select(self.labels, self.samples, choice, table.normals, self.where)
        order, ids = patient_rows(self.labels, self.ids, rows, self.may_repeat, self.where)
        if ids.has_duplicates:
            notes.append(f"made {len(ids)} rows into {ids.nunique()}, one for each patient")
            if not table.latest:
                first = first_spelling(self.labels, order, ids)
                order, ids = order[first], ids[first]
        kept = np.array([at for at, name in enumerate(grid.header) if name and at != self.label], int)
        cells = pd.DataFrame(grid.text[np.ix_(order, kept)], ids, [grid.header[at] for at in kept], dtype=object)
        cells = cells.mask(cells.isin(GAPS if table.verbatim else MISSING))
        for at, (_, column) in enumerate(cells.items()):
            if respelled := self._respelled(column.dropna().unique()):
                cells.iloc[:, at] = column.map(lambda cell, to=respelled: to.get(cell, cell))
        return TextTable(cells, self.where, grid.notes + notes)

    def read(self, choice: SampleChoice | None = None) -> TextTable:
        found = self.rows(choice)
        if found.cells.index.has_duplicates and self.table.latest:
            found.visits, found.changing = found.cells, disagreements(found.cells)
            found.cells = self._latest(found.visits, self.table.latest)
        if found.cells.index.has_duplicates:
            found.conflicts, by_patient = disagreements(found.cells), found.cells.groupby(level=0)
            merged = by_patient.first().astype(object)
            found.cells = merged.where(by_patient.nunique().to_numpy() == 1, np.nan)
        return found

    def _respelled(self, cells: Sequence[str]) -> dict[str, str]:
        """Those of a column's cells that change: numbers get one spelling, and words plain spaces."""
        decimal, joined = self.grid.decimal, "".join(cells)
        if decimal == "." and joined.isascii() and "," not in joined and "'" not in joined:
            return {}
        plain = [cell if self.table.verbatim else ungrouped(cell, decimal) for cell in cells]
        if decimal == "." and plain != list(cells):  # beside 1,076.93, the comma of 1,200 is no decimal mark
            plain = [cell.replace(",", "") if _THOUSANDS.fullmatch(cell) else cell for cell in plain]
        if not to_numbers(plain, decimal)[1].any():
            plain = [cell.replace(decimal, ".").replace("−", "-") for cell in plain]
        else:
            plain = [cell if self.table.verbatim else cell.translate(_ODD_SPACES) for cell in cells]
        return {cell: new for cell, new in zip(cells, plain, strict=True) if new != cell}

    def _latest(self, cells: pd.DataFrame, name: str) -> pd.DataFrame:
        """Each patient's rows with the greatest time, and those without a time, which might be later still."""
        column = cells.iloc[:, find_columns(cells.columns, [name], self.where)[0]]
        numbers, is_word = to_numbers(column.fillna(""))
        if is_word.any():
            raise InputError(
                f"{self.where}: `latest` needs numbers, but {name!r} holds {examples(column[is_word], 3)}."
            )
        times = pd.Series(numbers, cells.index)
        return cells[~(times.to_numpy() < times.groupby(level=0).transform("max").to_numpy())]


def disagreements(cells: pd.DataFrame) -> dict[str, str]:
    """For each column in which some patient's rows differ, an example in words."""
    found = {}
    for at, (name, counts) in enumerate(cells.groupby(level=0).nunique().items()):
        if len(patients := counts.index[counts > 1]):
            values = sorted(cells.iloc[:, at][patients[0]].dropna().unique())
            found[name] = f"{name!r} is {examples(values)} for {patients[0]!r}, and varies in {len(patients)} patients"
    return found


def read_text_table(
    table: TableSettings, role: str, columns: Sequence[str] | None = None, likely_id: str | None = None
) -> pd.DataFrame:
    """The cells, with NaN for gaps. With `columns`, only those, and named so."""
    found = TextFile(table, role, likely_id).read()
    return found.cells if columns is None else found.columns(columns)
