"""One renderer for each kind of task: a module here, and a script of the same name among the assets."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Protocol, cast

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from psn.errors import InputError, suggestion
from psn.report.task_figures import Scored, task_entry
from psn.results.contents import Contents

Drawing = Callable[[Scored, str], Figure]


class Renderer(Protocol):
    """What a kind's module offers. `settings` are a task's, as the manifest has them."""

    FIGURES: Sequence[Drawing]  # of a task's held-out predictions
    RANKING_FIGURES: Sequence[Drawing]  # those of them that hold for a shifted batch
    MODULE_FIGURES: Sequence[Callable[[Contents, str, str], Figure]]  # of a task's outcomes in a network's modules

    def calibration(self, study: Contents, task: str) -> Figure: ...

    def target(self, settings: dict[str, Any]) -> str:
        """What the task predicts, in words."""

    def meaning(self, headline: float) -> str:
        """What a value of the headline measure says that the model did."""

    def censored_columns(self, settings: dict[str, Any]) -> list[str]:
        """Clinical columns that must not be summarised as plain variables."""


def renderer_of(study: Scored, task: str) -> Renderer:
    return cast(Renderer, import_module(f"psn.report.kinds.{task_entry(study, task).kind}"))


def largest_modules(study: Contents, task: str, kind: str, network: str | None) -> dict[int, dict[str, np.ndarray]]:
    """For each of the six largest modules, the `Outcome.columns` of its nodes whose outcome is known."""
    sheets = study.sheets(network)
    outcomes = {name: own for name, own in sheets.people["outcomes"].items() if study.manifest.tasks[name].kind == kind}
    if task not in outcomes:
        raise InputError(f"The study has no {kind} task {task!r}. {suggestion(task, outcomes)}")
    columns = outcomes[task]
    modules = sheets.network["module"] * (
        sheets.people["is_node"] & pd.DataFrame(columns).notna().all(axis=1).to_numpy()
    )
    largest = sorted(pd.Series(modules[modules > 0]).value_counts().index[:6])
    return {module: {name: column[modules == module] for name, column in columns.items()} for module in largest}
