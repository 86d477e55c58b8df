"""A layer that is a folder or a pattern of files, one for each sample: quantifications or MAFs."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psn.errors import InputError, examples, suggestion
from psn.readers import gdc, listings, mutations
from psn.readers.cells import FEATURE_HEADINGS, MISSING, fold
from psn.readers.chunks import split
from psn.readers.delimited import OPENERS, plain_suffix, text_lines
from psn.readers.grid import Grid
from psn.readers.samples import Sample
from psn.readers.settings import TableSettings

MAF, _HTSEQ, _PAIRS = "MAF", "HTSeq", "name and value"
# Each program's column of names, and its column of raw counts.
_PROGRAMS = {
    "GDC STAR": ("gene_id", "unstranded"),
    "Salmon": ("Name", "NumReads"),
    "kallisto": ("target_id", "est_counts"),
    "RSEM": ("gene_id", "expected_count"),
    "GDC miRNA": ("miRNA_ID", "read_count"),
}
_STAR_COLUMNS = ["gene_id", "unstranded", "stranded_first", "stranded_second"]
_COUNT_COLUMNS = {*_STAR_COLUMNS[1:], *(counts for _, counts in _PROGRAMS.values())}
_SUFFIXES = (".tsv", ".txt", ".csv", ".tab", ".sf", ".maf", ".counts", ".count", ".results", ".htseq", ".out", "")
_ENDINGS = re.compile(
    r"(?i)([._-]?ReadsPerGene|[._-](gz|bz2|xz|tsv|txt|csv|tab|sf|maf|out|results|genes?|counts?|htseq|star|rna_seq|"
    r"augmented|quant|abundance|mirnas|quantification|mirbase21|featurecounts))+$|^(quant|abundance|counts?)\..*"
)
_BESIDE_THE_DATA = re.compile(r"(?i)sample_sheet|^manifest|^annotations\.txt|^[.~]")


@dataclass(frozen=True)
class Layout:
    """Where one sample's file has its names and values."""

    kind: str
    header: tuple[str, ...] = ()
    separator: str = "\t"
    above: int = 0  # lines before the first row
    values: int = 1


def layout_of(path: Path, encoding: str) -> Layout | None:
    """None unless the file looks like one sample's."""
    if plain_suffix(path) not in _SUFFIXES:
        return None
    with text_lines(path, encoding, "replace") as lines:
        above, line = next(((at, line) for at, line in enumerate(lines) if not line.startswith("#")), (0, ""))
    if not line.strip() or len(line) > 20_000:
        return None
    separator = "\t" if "\t" in line else ","
    cells = tuple(next(split([line], separator)))
    if listings.is_long(cells):
        return Layout(MAF) if mutations.is_mutations(listings.Listing(list(cells), lambda _: iter(()))) else None
    for kind, (names, counts) in _PROGRAMS.items():
        if cells[0] == names and counts in cells:
            return Layout(kind, cells, separator, above + 1, cells.index(counts))
    if len(cells) == 7 and cells[0] == "Geneid":
        return Layout("featureCounts", (*cells[:6], "count"), separator, above + 1, 6)
    if len(cells) == 4 and cells[0] == "N_unmapped":
        return Layout("STAR", tuple(_STAR_COLUMNS), separator, above)
    if len(cells) == 2 and fold(cells[0]) in FEATURE_HEADINGS:
        return Layout(_PAIRS, cells, separator, above + 1)
    if len(cells) == 2 and cells[0] and re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", cells[1]):
        return Layout(_HTSEQ, ("gene_id", "count"), separator, above)
    return None


def is_pattern(path: Path) -> bool:
    return not path.exists() and bool(re.search(r"[*?[]", str(path)))


def _root(path: Path) -> Path:
    """The folder in which a layer's files lie."""
    if is_pattern(path):
        return next(folder for folder in path.parents if folder.is_dir())
    return path if path.is_dir() else path.parent


def files_under(path: Path) -> list[Path]:
    """The files that a pattern matches, or those in a folder and in its own folders, as the GDC and Salmon write."""
    root = _root(path)
    return files_in(root, str(path.relative_to(root))) if is_pattern(path) else files_in(root, "*", "*/*")


def files_in(folder: Path, *patterns: str) -> list[Path]:
    """Without hidden files and a download's manifest, annotations and sample sheet."""
    found = (file for pattern in patterns for file in folder.glob(pattern))
    return sorted(
        file
        for file in found
        if file.is_file() and not any(map(_BESIDE_THE_DATA.search, file.relative_to(folder).parts))
    )


def is_one_sample(table: TableSettings) -> bool:
    """Whether a single file is one sample's quantification. Two columns alone may as well be a small matrix."""
    path = Path(table.path)
    if not (layout := layout_of(path, table.encoding)) or layout.kind in (MAF, "featureCounts"):
        return False
    if layout.kind not in (_HTSEQ, _PAIRS) or table.value_column == layout.header[1]:
        return True
    with text_lines(path, table.encoding) as lines:
        return layout.kind == _HTSEQ and (
            next(lines).startswith("ENS") or any(line.startswith("__no_feature") for line in lines)
        )


def read(table: TableSettings, where: str) -> Grid:
    """Features × samples."""
    path = Path(table.path)
    sheets = [Path(table.sample_sheet)] if table.sample_sheet else gdc.sample_sheets(_root(path))
    sheet = {name: sample for file in sheets for name, sample in gdc.read_sample_sheet(file).items()}
    found = {file: layout_of(file, table.encoding) for file in ([path] if path.is_file() else files_under(path))}
    layouts = {file: layout for file, layout in found.items() if layout}
    kinds, others = Counter(layout.kind for layout in layouts.values()), [file for file in found if not found[file]]
    if len(kinds) != 1:
        raise InputError(
            f"{where} holds files of several kinds ({examples(kinds)}). Pick one with a pattern such as '*/*.tsv'."
            if kinds
            else f"{where} has no file of one sample's counts or mutations, among {len(found)} files. A config's paths "
            "are relative to the config."
        )
    endings = {plain_suffix(file) for file in layouts}
    if broken := [
        file for file in others if is_pattern(path) or (plain_suffix(file) in endings and not file.stat().st_size)
    ]:
        raise InputError(
            f"{broken[0]} is empty, or not laid out like the other files of {where}. Replace or remove it."
        )
    named = {file: sheet.get(file.name.removesuffix(".gz")) or sheet.get(file.parent.name) for file in layouts}
    if (unnamed := [file for file in named if not named[file]]) and (table.sample_sheet or len(unnamed) < len(named)):
        raise InputError(f"{unnamed[0]} is not in the sample sheet {sheets[0]}. Download the sheet of the same cart.")
    listed = {file: sample for file, sample in named.items() if sample}
    grid = _mafs(list(layouts), listed, table, where) if MAF in kinds else _quantifications(layouts, listed, table)
    through = f", named through {sheets[0].name}" if listed else ""
    grid.notes.insert(0, f"joined {len(layouts)} {next(iter(kinds))} files{through}")
    if others:
        grid.notes.append(f"passed over {len(others)} other files, such as {others[0].name!r}")
    return grid


def _name_of(path: Path) -> str:
    """A file's name without the programs' endings or, if nothing else is left, its folder's."""
    return path.name.removesuffix(ending_of(path)) or path.resolve().parent.name


def ending_of(path: Path) -> str:
    return found[0] if (found := _ENDINGS.search(path.name)) else ""


def _mafs(files: list[Path], listed: dict[Path, tuple[str, Sample]], table: TableSettings, where: str) -> Grid:
    parts, sequenced, samples, empty, named_alike = [], [], dict[str, Sample](), [], True
    for file in files:
        listing = listings.of_file(file, table.encoding)
        assert listing
        parts.append(rows := mutations.read_rows(listing))
        names = [*rows["sample"].unique(), *mutations.sequenced_samples(listing)]
        if file in listed:
            names = names or [listed[file][0]]
            samples |= dict.fromkeys(names if len(set(names)) == 1 else [], listed[file][1])
        sequenced += names
        empty += [] if names else [_name_of(file)]
        named_alike &= set(names) <= {_name_of(file)}
    grid = mutations.calls(
        pd.concat(parts, ignore_index=True), sequenced + (empty if named_alike else []), table, where
    )
    if empty and not named_alike:
        grid.notes.append(f"left out {len(empty)} files without a mutation, whose sample only a sample sheet can name")
    grid.samples = samples
    return grid


def _quantifications(layouts: dict[Path, Layout], listed: dict[Path, tuple[str, Sample]], table: TableSettings) -> Grid:
    names = [listed[file][0] if listed else _name_of(file) for file in layouts]
    if not listed and len(twins := pd.Index(layouts)[pd.Index(names).duplicated(False)]):
        raise InputError(f"{examples(twins, 2)} are files of one sample. Pick one kind with a pattern.")
    first, layout = next(iter(layouts.items()))
    features, _ = _columns(first, layout, table)
    values = np.empty((len(layouts), len(features)))

    def fill(row: int, file: Path) -> None:
        found, numbers = _columns(file, layouts[file], table)
        values[row] = numbers if found.equals(features) else numbers[_order(found, features, file, first)]

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(fill, range(len(layouts)), layouts))
    text = np.array([name.strip() for name in features.to_pylist()], object)[:, None]
    grid = Grid(["feature", *names], text, values.T, patients="columns", assembled=True, samples=dict(listed.values()))
    # New patients' files are read by the same column, unless it is named after each sample.
    if len(headings := {table.value_column or own.header[own.values] for own in layouts.values()}) == 1:
        grid.learnt["value_column"] = heading = headings.pop()
        grid.notes.append(f"read the column {heading!r}")
        if heading in _COUNT_COLUMNS:
            grid.learnt["counts"] = True
    return grid


def _order(found: Any, features: Any, file: Path, first: Path) -> np.ndarray:
    ours, theirs = pd.Index(found.to_pylist()), pd.Index(features.to_pylist())
    if len(differing := ours.symmetric_difference(theirs)) or ours.has_duplicates or len(ours) != len(theirs):
        raise InputError(
            f"{file} lists {len(ours)} features and {first} {len(theirs)}, differing in {examples(differing, 3)}. "
            "One may be cut short, or counted with another annotation. Quantify all samples alike."
        )
    return ours.get_indexer(theirs)


def _columns(path: Path, layout: Layout, table: TableSettings) -> tuple[Any, np.ndarray]:
    """The names, as an Arrow array, and the values."""
    import pyarrow
    from pyarrow import csv as arrow

    at = layout.values
    if table.value_column and len(layout.header) > 2:
        if table.value_column not in layout.header:
            raise InputError(
                f"{path} has no column {table.value_column!r}. {suggestion(table.value_column, layout.header)}"
            )
        at = layout.header.index(table.value_column)
    types = {"0": pyarrow.string(), str(at): pyarrow.float64()}
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            text = file.read()
        found = arrow.read_csv(
            pyarrow.BufferReader(text),
            arrow.ReadOptions(
                use_threads=False, skip_rows=layout.above, column_names=list(map(str, range(len(layout.header))))
            ),
            arrow.ParseOptions(delimiter=layout.separator),
            arrow.ConvertOptions(column_types=types, include_columns=list(types), null_values=list(MISSING)),
        )
    except (pyarrow.ArrowInvalid, OSError, EOFError) as error:
        raise InputError(
            f"{path} cannot be read as a {layout.kind} file: {error}. Download or write it again."
        ) from None
    return found[0], found[1].to_numpy()
