"""What a step says about its own work. Results, the terminal and the report quote it."""

from dataclasses import dataclass
from typing import Literal

from psn.stored import Stored


@dataclass(frozen=True)
class Note(Stored):
    """A `warning` is also logged, and `psn info` lists whatever is `approximate`."""

    text: str
    level: Literal["remark", "warning", "approximate"] = "remark"

    def __str__(self) -> str:
        return self.text if self.level == "remark" else f"{self.level}: {self.text}"


def as_sentences(notes: list[Note]) -> str:
    """The remarks alone, since the others are listed wherever notes are."""
    return " ".join(f"{note.text[0].upper()}{note.text[1:]}." for note in notes if note.level == "remark")
