"""Single cells: what counts as missing, and how text becomes a number."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

# Not pandas's list: it holds "None", which in a clinical table is a value.
_SPELLINGS = ["NA", "N/A", "#N/A", "NaN", "null", "<NA>", "n.a.", "."]
_SPELLINGS += [
    f"[{why}]" for why in ("Not Available", "Not Applicable", "Not Evaluated", "Unknown", "Discrepancy", "Pending")
]
MISSING = frozenset(["", *(form(text) for text in _SPELLINGS for form in (str, str.lower, str.upper))])


def spell(cell: Any) -> str:
    """Trimmed text, empty for a gap. A float that is whole is written as the integer that it was."""
    if isinstance(cell, str):
        return cell.strip()
    if pd.isna(cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def to_numbers(cells: Iterable[str], decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """The numbers, NaN where there is none, and which cells are neither numbers nor missing."""
    text = pd.Series(list(cells), dtype=object)
    swapped = str.maketrans({"−": "-"} | ({",": ".", ".": "?"} if decimal == "," else {}))
    numbers = pd.to_numeric(text.map(lambda cell: cell.translate(swapped)), errors="coerce").to_numpy(float)
    return numbers, np.isnan(numbers) & ~text.isin(MISSING).to_numpy()


def fold(name: str) -> str:
    """What names that differ only in letter case and separators have in common."""
    return "".join(filter(str.isalnum, name.casefold()))
