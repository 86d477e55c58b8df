"""Writing files so that a failure leaves the old ones whole, and text stays text in a spreadsheet."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psn.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[=@\t\r].|[+-](?!\d*\.?\d+([eE][+-]?\d+)?$).", re.DOTALL)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once that has succeeded."""
    aside = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield aside
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


def write_table(table: "pd.DataFrame", path: Path, also: str = "") -> None:
    """CSV or TSV by extension, without the index. Text that would run as a formula gets an apostrophe."""
    formats = {suffix.lower() for suffix in path.suffixes[-2:]} & {".csv", ".tsv"}
    if not formats:
        raise InputError(f"{path}: the name must end in .csv or .tsv, with or without .gz{also and f', or in {also}'}.")
    table = table.rename(columns=_inert)
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map({cell: _inert(cell) for cell in table[name].unique()})
    with replacing(path) as aside:
        table.to_csv(aside, sep="," if ".csv" in formats else "\t", index=False, float_format="%.12g")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
