"""The GDC portal's clinical table and its sample sheet."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.readers.cells import fold, to_numbers
from psn.readers.delimited import read_delimited, text_lines
from psn.readers.grid import Grid
from psn.readers.samples import Sample, described

_CASE_HEADINGS = ("cases.submitter_id", "case_submitter_id")  # the portal's present layout, and its earlier one
_GAPS = ["not reported", "Not Reported", "unknown", "Unknown", "not allowed to collect", "Not Allowed To Collect"]
_PRIMARY = {"diagnosisisprimarydisease": "true", "classificationoftumor": "primary"}


def case_column(grid: Grid) -> str | None:
    """The column of patient IDs, if the table is the GDC's."""
    return next((heading for heading in _CASE_HEADINGS if heading in grid.header), None)


def primary_diagnoses(grid: Grid) -> Grid:
    """The table has a row for each treatment of each diagnosis. Keep those of the primary one, and blank the gaps."""
    table = pd.DataFrame(grid.text, dtype=object)
    table, headings = table.mask(table.isin(_GAPS), ""), list(map(fold, grid.header))
    cases, notes = table[grid.header.index(case_column(grid) or "")], list(grid.notes)
    for at in (at for at, heading in enumerate(headings) if heading in ("daystodeath", "daystolastfollowup")):
        if (negative := to_numbers(table[at])[0] < 0).any():
            table.loc[negative, at] = ""
            notes.append(f"{grid.header[at]} is negative for {cases[negative].nunique()} patients, and so unknown")
    kept = pd.Series(True, table.index)
    for heading, mark in _PRIMARY.items():
        if heading in headings:
            is_primary = kept & (table[headings.index(heading)].str.casefold() == mark)
            kept &= is_primary | ~is_primary.groupby(cases).transform("any")
    if "diagnosisisprimarydisease" in headings:  # a later diagnosis never stands in for a primary one that is absent
        later = table[headings.index("diagnosisisprimarydisease")].str.casefold() == "false"
        of_diagnosis = [name.startswith("diagnoses.") and "last_follow_up" not in name for name in grid.header]
        table.loc[later, of_diagnosis] = ""
    if not kept.all():
        notes.append(f"left out {(~kept).sum()} rows of diagnoses other than the primary one")
    return replace(grid, text=table[kept].to_numpy(object), numbers=np.empty((kept.sum(), 0)), notes=notes)


def sample_sheets(folder: Path) -> list[Path]:
    """Those in a download's folder or, failing that, beside it."""
    places = (folder, folder.resolve().parent)
    return next(filter(None, (sorted(place.glob("*sample_sheet*.tsv")) for place in places)), [])


def read_sample_sheet(path: Path) -> dict[str, tuple[str, Sample]]:
    """By a file's name and by its ID, which names its folder: the ID of its sample, and the sample."""
    with text_lines(path) as lines:
        grid = read_delimited(lines, str(path), ".", as_text=True)
    headings = list(map(fold, grid.header))
    if not {"filename", "sampleid"} <= set(headings):
        raise InputError(f"{path}: a sample sheet needs the columns 'File Name' and 'Sample ID'.")
    found: dict[str, tuple[str, Sample]] = {}
    for cells in grid.text:
        row = dict(zip(headings, cells, strict=True))
        names = [name.strip() for name in row["sampleid"].split(",")]  # a MAF lists the tumour and its normal
        cases, *kinds = (
            dict(enumerate(row.get(heading, "").split(",")))
            for heading in ("caseid", "sampletype", "tissuetype", "tumordescriptor")
        )
        samples = [
            (name, described(cases[0].strip() or name, name, " ".join(kind.get(at, "") for kind in kinds)))
            for at, name in enumerate(names)
        ]
        sample = min(samples, key=lambda named: (named[1].is_normal, named[0]))
        found |= dict.fromkeys(filter(None, [row["filename"].removesuffix(".gz"), row.get("fileid")]), sample)
    return found
