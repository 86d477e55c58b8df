"""Progress bars on stderr, one per stage."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from psn.engine.workspace import Progress


class _Bars(Progress):
    def __init__(self, display: progress.Progress) -> None:
        self.display, self.lock = display, threading.Lock()
        self.bars: dict[str, progress.TaskID] = {}
        self.totals: Counter[str] = Counter()

    def expect(self, stage: str, count: int) -> None:
        with self.lock:
            if stage not in self.bars:
                self.bars[stage] = self.display.add_task(stage)
            self.totals[stage] += count
            self.display.update(self.bars[stage], total=self.totals[stage])

    def advance(self, stage: str) -> None:
        if stage in self.bars:
            self.display.advance(self.bars[stage])


@contextmanager
def progress_bars(shown: bool) -> Iterator[Progress]:
    if not shown:
        yield Progress()
        return
    columns = "{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        *columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4
    ) as display:
        yield _Bars(display)
