"""Values and tables as plain text. It imports nothing heavy."""

from collections.abc import Sequence
from typing import Any


def number(value: float) -> str:
    """Rounded to three significant digits, or to a whole number if that has more."""
    return f"{value + 0.0:.3g}" if abs(value) < 999.5 else f"{value:.0f}"


def cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    text = number(value) if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)  # no control character reaches the terminal


def line(text: str) -> str:
    """A sentence that quotes users' text, with its control characters spelt out."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [list(map(cell, row)) for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in lines) + "\n"
