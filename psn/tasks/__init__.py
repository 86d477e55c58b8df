"""Kinds of task. Each is a package here, and nothing outside it and its renderer asks which kind a task has.

A kind's module `task` holds its `Task`, from which all else is reached. Its module `summary` describes a group of
patients, and imports NumPy alone, since `psn neighbors` must not wait for pandas.
"""

from importlib import import_module
from typing import Any, Protocol, cast

from psn.tasks.words import Case, Row

KINDS = ("label", "survival", "value", "competing")


class Summary(Protocol):
    """What a kind's module `summary` offers. `columns` are some patients' rows of `Outcome.columns`."""

    HEADLINE: str  # its task's `headline`
    COLOUR_BY: str  # the prediction's column that colours the network

    def summarise(self, columns: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
        """JSON values about those whose outcome is known, with their number as `patients`."""

    def outcome_text(self, summary: dict[str, Any]) -> str:
        """That summary for the terminal, if it has any patients."""

    def target(self, case: Case) -> str:
        """What the task is about."""

    def is_withheld(self, values: dict[str, Any]) -> bool:
        """Whether a prediction's columns hold a ranking alone."""

    def prediction_text(self, case: Case) -> str:
        """A clause with a prediction that is not withheld, and its uncertainty."""

    def chance(self, tested: dict[str, Any]) -> float:
        """The headline score that guessing reaches among the patients of a summary."""

    def accuracy_text(self, score: float, bounds: str, chance: float) -> str:
        """What a model with this headline score did, as a verb and its object."""

    def observed_rows(self, case: Case, summary: dict[str, Any]) -> list[Row]:
        """The figures of a summary that has patients."""

    def predicted_rows(self, case: Case) -> list[Row]:
        """Those of a prediction that is not withheld. Rows of one name stand side by side."""

    def outcome_note(self, case: Case) -> str:
        """How to read those rows."""

    def figure(self, case: Case) -> dict[str, str]:
        """The words of the figure that the kind's script draws, if it draws one."""

    def score_rows(self, case: Case) -> list[Row]:
        """The prediction's other columns."""

    def explained(self, case: Case) -> str:
        """What the reasons add to."""

    def opinion(self, value: float) -> str:
        """One voter's."""

    def opinion_heading(self, case: Case) -> str: ...

    def observed(self, columns: dict[str, Any], row: int) -> tuple[Any, str]:
        """One patient's outcome and, if that is a time, how its follow-up ended."""

    def time_columns(self, settings: dict[str, Any]) -> list[str]:
        """The clinical columns that hold such times."""


def summary_of(kind: str) -> Summary:
    return cast(Summary, import_module(f"psn.tasks.{kind}.summary"))
