"""One renderer for each kind of task: a module here, and a script of the same name among the assets."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Protocol, cast

import pandas as pd

from psn.errors import InputError, suggestion
from psn.report.curve_figures import CurveKind
from psn.report.drawing import Chart
from psn.report.scored import Scored, known_outcomes, task_entry
from psn.results.contents import Contents

Drawing = Callable[[Scored, str], Chart]


class Renderer(Protocol):
    """What a kind's module offers. `settings` are a task's, as the manifest has them."""

    FIGURES: Sequence[Drawing]  # of a task's held-out predictions
    RANKING_FIGURES: Sequence[Drawing]  # those of them that hold for a shifted batch
    MODULE_FIGURES: Sequence[Callable[[Contents, str, str], Chart]]  # of a task's outcomes in a network's modules

    def calibration(self, study: Contents, task: str) -> Chart: ...

    def target(self, settings: dict[str, Any]) -> str:
        """What the task predicts, in words."""

    def meaning(self, headline: float, chance: float) -> str:
        """What a value of the headline measure says that the model did."""

    def chance(self, measure: str, outcomes: pd.DataFrame) -> float:
        """What the headline or the ranking measure is without any skill, among these `known_outcomes`."""

    def error_unit(self, settings: dict[str, Any]) -> str:
        """That of the measures that are errors."""

    def curves(self, study: Scored, task: str) -> CurveKind | None:
        """How outcomes are drawn over time, if they have one."""

    def endpoint(self, settings: dict[str, Any], outcomes: pd.DataFrame) -> str:
        """For the Methods: how the outcome is defined, and what was seen of it."""

    def analysis(self, study: Scored, task: str) -> str:
        """For the Methods: how the headline measure and the figures of held-out predictions were made."""

    def censored_columns(self, settings: dict[str, Any]) -> list[str]:
        """Clinical columns that must not be summarised as plain variables."""


def renderer_of(study: Scored, task: str) -> Renderer:
    return cast(Renderer, import_module(f"psn.report.kinds.{task_entry(study, task).kind}"))


def largest_modules(study: Contents, task: str, kind: str, network: str | None) -> dict[int, pd.DataFrame]:
    """For each of the six largest modules, the `known_outcomes` of its nodes."""
    sheets = study.sheets(network)
    tasks = [name for name in sheets.people["outcomes"] if study.manifest.tasks[name].kind == kind]
    if task not in tasks:
        raise InputError(f"The study has no {kind} task {task!r}. {suggestion(task, tasks)}")
    outcomes = known_outcomes(study, task)
    modules = pd.Series(sheets.network["module"] * sheets.people["is_node"], sheets.people["ids"])[outcomes.index]
    largest = sorted(modules[modules > 0].value_counts().index[:6])
    return {module: outcomes[modules == module] for module in largest}
