"""Finding patients and columns in a grid."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from psn import limits
from psn.errors import InputError, examples, suggestion
from psn.readers.cells import PATIENT_HEADINGS, fold, to_numbers
from psn.readers.grid import Grid
from psn.readers.settings import Source, is_path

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


def check_patient_labels(names: Sequence[str], where: str) -> None:
    if len(names) > limits.PATIENTS:
        raise InputError(f"{where} has {len(names)} patients, and the limit is {limits.PATIENTS}.")
    if not len(names):
        raise InputError(f"{where} has no patients. It needs a header and at least one row.")
    if "" in names:
        raise InputError(f"{where}: entry {list(names).index('') + 1} has no patient ID. Give it one, or delete it.")
    if fold(names[-1]) in SUMMARY_ROWS:
        raise InputError(f"{where}: {names[-1]!r} looks like a summary and not like a patient. Delete it.")


def patient_rows(
    names: Sequence[str], ids: Sequence[str], rows: np.ndarray, may_repeat: bool, where: str
) -> tuple[np.ndarray, pd.Index]:
    """`rows` in the order of their `ids` in the study and then of their original `names`, and those IDs."""
    order = np.array(sorted(rows.tolist(), key=lambda at: (ids[at], names[at])))
    index = pd.Index([ids[at] for at in order], name="sample_id")
    if index.has_duplicates and not may_repeat:
        raise InputError(
            f"{where}: the patient ID {examples(index[index.duplicated()].unique())} appears more than once. "
            "Keep one each, or set the table's `duplicates` to `mean` or `first`; in a table of visits, set `latest`."
        )
    return order, index


def first_spelling(names: Sequence[str], order: np.ndarray, ids: pd.Index) -> np.ndarray:
    """Which of the sorted rows spell their ID as its first one does. The file's order must not choose among these."""
    spellings = pd.Series(np.asarray(names, object)[order], dtype=object)
    return (spellings == spellings.mask(ids.duplicated()).ffill()).to_numpy()
