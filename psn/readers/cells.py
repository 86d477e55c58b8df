"""Single cells: what counts as missing, and how text becomes a number."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

# Not pandas's list: it holds "None", which in a clinical table is a value.
_SPELLINGS = ["NA", "N/A", "#N/A", "NaN", "null", "<NA>", "n.a.", "."]
_SPELLINGS += [
    f"[{why}]" for why in ("Not Available", "Not Applicable", "Not Evaluated", "Unknown", "Discrepancy", "Pending")
]
GAPS = frozenset(["", *(form(text) for text in _SPELLINGS for form in (str, str.lower, str.upper))])
MISSING = GAPS | {"--", "'--"}  # the GDC's, which elsewhere might be a grade between "-" and "+"

# Folded, and each list in the order of preference.
PATIENT_HEADINGS = "sampleid sample patientid bcrpatientbarcode geoaccession patient subjectid id".split()  # noqa: SIM905
FEATURE_HEADINGS = [
    *("hugosymbol", "gene", "genes", "genesymbol", "symbol", "geneid", "genename", "idref", "probe", "probeid"),
    *("feature", "featureid", "ensemblid", "entrezgeneid", "compositeelementref", "entitystableid", "otuid"),
]

# Thousands separators that can be nothing else, since they repeat or the decimal mark follows.
_GROUPED = {
    decimal: re.compile(rf"[-−+]?[1-9]\d{{0,2}}(?:(?:{mark}\d{{3}})+[{decimal}]\d+|(?:{mark}\d{{3}}){{2,}})")
    for decimal, mark in ((".", "[,'\xa0\u202f]"), (",", "[.'\xa0\u202f]"))
}
_GDC_TABLES = ("cases.", "demographic.", "diagnoses.")


def spell(cell: Any) -> str:
    """Trimmed text, empty for a gap. A float that is whole is written as the integer that it was."""
    if isinstance(cell, str):
        return cell.strip()
    if pd.isna(cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def ungrouped(cell: str, decimal: str) -> str:
    """`1,076.93` without its thousands separators. Any other cell stays as it is."""
    return re.sub(rf"[^-−+\d{decimal}]", "", cell) if _GROUPED[decimal].fullmatch(cell) else cell


def to_numbers(cells: Iterable[str], decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """The numbers, NaN where there is none, and which cells are neither numbers nor missing."""
    text = pd.Series(list(cells), dtype=object)
    swapped = str.maketrans({"−": "-"} | ({",": ".", ".": "?"} if decimal == "," else {}))
    numbers = pd.to_numeric(text.map(lambda cell: ungrouped(cell, decimal).translate(swapped)), errors="coerce")
    numbers = numbers.to_numpy(float)
    return numbers, np.isnan(numbers) & ~text.isin(MISSING).to_numpy()


def fold(name: str) -> str:
    """What names that differ only in letter case, separators and the GDC's prefix have in common."""
    name = name.partition(".")[2] if name.startswith(_GDC_TABLES) else name
    return "".join(filter(str.isalnum, name.casefold()))
