"""Progress bars on stderr, one per stage."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from psn.study.engine import Progress


class _Bars(Progress):
    def __init__(self, display: progress.Progress) -> None:
        self.display = display

    def begin(self, totals: Mapping[str, int]) -> None:
        self.bars = {stage: self.display.add_task(stage, total=total) for stage, total in totals.items()}

    def advance(self, stage: str) -> None:
        if stage:
            self.display.advance(self.bars[stage])


@contextmanager
def progress_bars(shown: bool) -> Iterator[Progress]:
    if not shown:
        yield Progress()
        return
    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4
    ) as display:
        yield _Bars(display)
