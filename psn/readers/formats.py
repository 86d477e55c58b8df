"""Each kind of file or object becomes a grid."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from psn.errors import InputError, examples, suggestion
from psn.readers.cells import spell
from psn.readers.chunks import split
from psn.readers.delimited import plain_suffix, read_delimited, text_lines
from psn.readers.geo import read_series
from psn.readers.grid import Grid, header_row
from psn.readers.settings import Source, TableSettings, is_path

_WORKBOOKS, _OBJECTS = (".xlsx", ".xlsm", ".xls", ".ods"), (".h5ad", ".h5mu", ".parquet")
BINARY_SUFFIXES = _WORKBOOKS + _OBJECTS


def read_grid(table: TableSettings, where: str, *, as_text: bool) -> Grid:
    """With `as_text`, a format that holds both values and sample annotations gives the annotations."""
    source, suffix = table.path, plain_suffix(Path(table.path)) if is_path(table.path) else ""
    if is_path(source) and not Path(source).exists():
        raise InputError(f"{source}: there is no such file. A config's paths are relative to the config.")
    if suffix in _WORKBOOKS:
        return _workbook(Path(source), table.sheet)
    if suffix in _OBJECTS:
        source = load_binary(Path(source))
    if isinstance(source, pd.DataFrame):
        grid = Grid.of_frame(source, as_text=as_text, labels=[table.id, "sample_id"])
        if (
            isinstance(source.index, pd.RangeIndex)
            and not source.index.name
            and not suffix
            and not {table.id, "sample_id"} & set(source)
        ):
            raise InputError(
                f"{where} has no patient IDs. Put them in the index or in a column 'sample_id', or set `id`."
            )
        return grid
    if not (is_path(source) or hasattr(source, "obs")):
        raise InputError(
            f"{where} is a {type(source).__name__}. Give a DataFrame or, if it is a layer's network, set the layer's "
            "`similarity: precomputed`."
        )
    if not is_path(source):
        return _annotated(source, table.modality, table.layer, where, as_text)
    with text_lines(Path(source), table.encoding) as lines:
        first = next(lines, "")
        lines = chain([first], lines)
        if first.startswith("!Series_"):
            return read_series(lines, where, as_text)
        if first.split()[:1] in (["#1.2"], ["#1.3"]):
            return _gct(lines, where, as_text)
        grid = read_delimited(lines, where, table.decimal, as_text=as_text)
    if grid.header[:6] == ["Geneid", "Chr", "Start", "End", "Strand", "Length"]:  # featureCounts names samples by path
        names = [re.sub(r"(?i)(Aligned\..*)?\.[bs]am$", "", re.split(r"[/\\]", name)[-1]) for name in grid.header[6:]]
        grid.header[6:], grid.patients = names if len(set(names)) == len(names) else grid.header[6:], "columns"
        grid.counted = True
    return grid


def load_binary(path: Path) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # about older layouts of these formats
            if path.suffix.lower() == ".parquet":
                return pd.read_parquet(path)
            import mudata

            return mudata.read(path)
    except ImportError:
        raise InputError(f"{path}: reading it needs mudata. Install psn with its `h5` extra.") from None
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from None


def _annotated(data: Source, modality: str | None, layer: str | None, where: str, as_text: bool) -> Grid:
    """An AnnData, or a MuData or one of its modalities."""
    if hasattr(data, "mod") and (modality or not as_text):
        if modality not in data.mod:
            raise InputError(f"{where}: say which `modality` to read. {suggestion(modality, data.mod)}")
        data = data.mod[modality]
    if not as_text and (layer not in data.layers if layer else data.X is None):
        raise InputError(
            f"{where} has no {f'layer {layer!r}' if layer else '`X`'}. Name one of its `layers` with the table's "
            f"`layer`. {suggestion(layer or '', filter(None, data.layers))}"
        )
    table = (data.obs if as_text else data.to_df(layer)).rename_axis(index="sample_id")
    return Grid.of_frame(table.drop(columns="sample_id", errors="ignore"), as_text=as_text, patients="rows")


def filled_sheets(path: Path) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineError

    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # calamine's, to pandas
            sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
        return {name: table.to_numpy().tolist() for name, table in sheets.items() if table.size}
    except (CalamineError, OSError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}.") from None


def _workbook(path: Path, sheet: str | None) -> Grid:
    sheets = filled_sheets(path)
    tables = [name for name, rows in sheets.items() if len(rows) > 2 and len(rows[0]) > 1]
    if sheet is None and len(tables) != 1:
        raise InputError(f"{path} has the sheets {examples(sheets, 10)}. Say which to read with `sheet`.")
    if (sheet := sheet or tables[0]) not in sheets:
        raise InputError(f"{path} has no sheet {sheet!r}. {suggestion(sheet, sheets)}")
    rows = [cells for row in sheets[sheet] if any(cells := list(map(spell, row)))]
    at = header_row(rows[:60], str(path))
    return Grid.of_text(rows[at], rows[at + 1 :])


def _gct(lines: Iterator[str], where: str, as_text: bool) -> Grid:
    """GCT 1.2 has one column of row annotations; 1.3 states how many there are of rows and of columns."""
    try:
        rows, columns, row_notes, column_notes = [*map(int, [*islice(lines, 2)][1].split()), 1, 0][:4]
    except (ValueError, IndexError):
        raise InputError(f"{where}, line 2: a GCT file states its numbers of rows and columns here.") from None
    header = next(lines, "")
    annotations = list(split([header, *islice(lines, column_notes)], "\t"))
    if as_text:
        samples = zip(*(row[1 + row_notes :] for row in annotations), strict=False)
        cells = [["" if cell == "-666" else cell for cell in sample] for sample in samples]  # CMap's mark for a gap
        return Grid.of_text(["sample_id", *(row[0] for row in annotations[1:])], cells, patients="rows")
    bare = ("\t".join(line.split("\t", 1 + row_notes)[:: 1 + row_notes]) for line in chain([header], lines))
    grid = read_delimited(bare, where, ".", as_text=False)
    if (found := (len(grid.text), len(grid.header) - 1)) != (rows, columns):
        raise InputError(f"{where} announces {rows} × {columns} values and holds {found[0]} × {found[1]}.")
    grid.patients = "columns"
    return grid
