"""One renderer for each kind of task: a module here, and a script of the same name among the assets."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Protocol, cast

from matplotlib.figure import Figure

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
