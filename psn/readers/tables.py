"""Finding patients and columns in a grid, and tables of text such as the clinical one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from psn import limits
from psn.errors import InputError, examples, suggestion
from psn.readers import cbioportal
from psn.readers.cells import MISSING, fold, to_numbers
from psn.readers.formats import read_grid
from psn.readers.grid import Grid
from psn.readers.settings import Source, TableSettings, is_path

PATIENT_HEADINGS = [
    "sampleid",
    "sample",
    "patientid",
    "bcrpatientbarcode",
    "geoaccession",
    "patient",
    "subjectid",
    "id",
]
SUMMARY_ROWS = {"total", "sum", "mean", "average", "grandtotal"}


def describe(source: Source, role: str) -> str:
    """What messages call a table."""
    return str(source) if is_path(source) else f"the {role} table"


def find_columns(present: Sequence[str], wanted: Sequence[str], where: str) -> list[int]:
    """Positions by name or, failing that, by the name apart from letter case and separators."""
    found, problems, exact, folded = [], [], pd.Index(present), None
    for name in wanted:
        matches = exact.get_indexer_for([name])
        if matches[0] < 0:
            folded = exact.map(fold) if folded is None else folded
            matches = folded.get_indexer_for([fold(name)])
        if matches[0] < 0:
            problems.append(f"{where} has no column {name!r}. {suggestion(name, present)}")
        elif len(matches) > 1:
            problems.append(f"{where}: the column name {name!r} appears more than once. Give each a name of its own.")
        found.append(int(matches[0]))
    if problems:
        raise InputError("\n".join(problems[:20]))
    return found


def id_column(grid: Grid, name: str | None, where: str, likely: str | None = None) -> int:
    """The named one, or one with a usual heading, or the first that does not just count the rows."""
    if name := name or (likely if likely in grid.header else None):
        (at,) = find_columns(grid.header, [name], where)
        if at >= grid.text.shape[1]:
            raise InputError(
                f"{where}: the IDs in column {name!r} are numbers among the values. Make it the first column."
            )
        return at
    headings = [fold(heading) for heading in grid.header[: grid.text.shape[1]]]
    if not headings:
        raise InputError(f"{where} has no patient IDs. Put them in the first column.")
    if usual := [heading for heading in PATIENT_HEADINGS[: None if not headings[0] else -1] if heading in headings]:
        return headings.index(usual[0])
    used = [at for at in range(len(headings)) if grid.text[:, at].any()] or [0]
    # Measurements are no names, wherever they stand.
    used = [
        at
        for at in used
        if not (to_numbers(grid.text[:50, at], grid.decimal)[0] % 1 > 0).sum() > min(len(grid.text), 50) / 2
    ] or used
    counts = not headings[used[0]] and any(
        grid.text[:, used[0]].tolist() == list(map(str, range(first, first + len(grid.text)))) for first in (0, 1)
    )
    return (
        used[1]
        if counts
        and len(used) > 1
        and len(set(grid.text[:, used[1]])) == len(grid.text)
        and to_numbers(grid.text[:, used[1]])[1].all()
        else used[0]
    )


def patient_rows(
    names: Sequence[str], table: TableSettings, where: str, renamed: dict[str, str]
) -> tuple[np.ndarray, pd.Index]:
    """The order of the rows, and the study's IDs in that order. Repeated IDs stay if they are to be averaged."""
    if len(names) > limits.PATIENTS:
        raise InputError(f"{where} has {len(names)} patients, and the limit is {limits.PATIENTS}.")
    if not len(names):
        raise InputError(f"{where} has no patients. It needs a header and at least one row.")
    if "" in names:
        raise InputError(f"{where}: entry {list(names).index('') + 1} has no patient ID. Give it one, or delete it.")
    if fold(names[-1]) in SUMMARY_ROWS:
        raise InputError(f"{where}: {names[-1]!r} looks like a summary and not like a patient. Delete it.")
    mapped = [table.ids.apply(renamed.get(name, name)) for name in names]
    order = np.array(sorted(range(len(names)), key=lambda at: (mapped[at], names[at])))
    ids = pd.Index([mapped[at] for at in order], name="sample_id")
    if ids.has_duplicates and table.duplicates == "error":
        raise InputError(
            f"{where}: the patient ID {examples(ids[ids.duplicated()].unique())} appears more than once. "
            "Keep one each, or set the table's `duplicates` to `mean` or `first`."
        )
    kept = ~ids.duplicated() | (table.duplicates == "mean")
    return order[kept], ids[kept]


def read_text_table(
    table: TableSettings, role: str, columns: Sequence[str] | None = None, likely_id: str | None = None
) -> pd.DataFrame:
    """A table of text with NaN for gaps, such as the clinical one. With `columns`, only those, and named so."""
    where = describe(table.path, role)
    grid = cbioportal.clinical_grid(table.path) or read_grid(table, where, as_text=True)
    if grid.patients == "auto" and table.patients == "columns":
        grid = Grid.of_text(
            [grid.header[0], *grid.text[:, 0]], np.c_[grid.header[1:], grid.text[:, 1:].T], decimal=grid.decimal
        )
    if table.duplicates == "mean":
        raise InputError(f"{where}: text cannot be averaged. Set its `duplicates` to `first`.")
    at = id_column(grid, table.id, where, likely_id)
    order, ids = patient_rows(grid.text[:, at].tolist(), table, where, {})
    names = list(dict.fromkeys(columns or ()))
    kept = (
        [own for own, name in enumerate(grid.header) if name and own != at]
        if columns is None
        else find_columns(grid.header, names, where)
    )
    cells = pd.DataFrame(
        grid.text[np.ix_(order, np.array(kept, int))], ids, names or [grid.header[own] for own in kept], dtype=object
    )
    cells = cells.mask(cells.isin(MISSING))
    for own, (_, column) in enumerate(cells.items()):
        if (grid.decimal == "," or any("−" in cell for cell in column.dropna())) and not to_numbers(
            column.fillna(""), grid.decimal
        )[1].any():
            cells.iloc[:, own] = column.map(lambda cell: cell.replace(",", ".").replace("−", "-"), na_action="ignore")
    return cells
