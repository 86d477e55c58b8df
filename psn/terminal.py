"""Values and tables as plain text. It imports nothing heavy."""

from collections.abc import Sequence
from typing import Any


def cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    text = (f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}") if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)  # no control character reaches the terminal


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [list(map(cell, row)) for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines) + "\n"
