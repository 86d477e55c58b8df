"""The error for bad input, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that psn cannot use. The message says where, what was found and what to do."""


class Problems:
    """Collects faults, so that they can be reported together. As a context, it takes in an `InputError`."""

    def __init__(self) -> None:
        self.messages: dict[str, None] = {}

    def __len__(self) -> int:
        return len(self.messages)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, InputError):
            self.add(error)
        return isinstance(error, InputError)

    def add(self, problem: InputError | str) -> None:
        self.messages |= dict.fromkeys(str(problem).splitlines())

    def check(self) -> None:
        if self.messages:
            raise InputError("\n- ".join([f"{len(self)} problems:"] * (len(self) > 1) + list(self.messages)))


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
