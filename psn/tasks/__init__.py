"""Kinds of task. Each is a package here, and nothing outside it and its renderer asks which kind a task has.

A kind's module `task` holds its `Task`, from which all else is reached. Its module `summary` describes a group of
patients, and imports NumPy alone, since `psn neighbors` must not wait for pandas.
"""

from importlib import import_module
from typing import Any, Protocol, cast

KINDS = ("label", "survival", "value", "competing")


class Summary(Protocol):
    """What a kind's module `summary` offers. `columns` are some patients' rows of `Outcome.columns`."""

    def summarise(self, columns: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
        """JSON values about those whose outcome is known, with their number as `patients`."""

    def outcome_text(self, summary: dict[str, Any]) -> str:
        """That summary for the terminal, if it has any patients."""

    def prediction_remark(self, prediction: dict[str, Any]) -> str:
        """What to say after a prediction's values in the terminal."""


def summary_of(kind: str) -> Summary:
    return cast(Summary, import_module(f"psn.tasks.{kind}.summary"))
