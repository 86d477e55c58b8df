"""The error for bad input, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that psn cannot use. The message says where, what was found and what to do."""


def examples(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted, and how many more there are."""
    quoted = [repr(str(value)) for value in values]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(word: object, known: Iterable[object]) -> str:
    """A sentence that offers the known names nearest to a mistyped one."""
    by_folded = {str(name).casefold(): str(name) for name in known}
    if close := get_close_matches(str(word).casefold(), by_folded, n=3):
        return f"Did you mean {' or '.join(repr(by_folded[name]) for name in close)}?"
    return f"Choose from {examples(by_folded.values(), 15)}." if by_folded else "There are none."
