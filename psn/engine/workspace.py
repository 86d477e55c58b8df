"""What a long step may borrow from whoever runs it: threads, a progress bar and a folder for checkpoints."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Progress:
    """Told of the work that each stage gains and finishes. This one shows nothing."""

    def expect(self, stage: str, count: int) -> None:
        pass

    def advance(self, stage: str) -> None:
        pass


@dataclass
class Workspace:
    jobs: int = 1
    progress: Progress = field(default_factory=Progress)
    checkpoints: Path | None = None
    scheduler: str | None = None  # Dask's, if the steps are to run there
    stopping: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.slots = threading.Semaphore(self.jobs)  # shared by all steps, so that their threads do not multiply

    def stop_if_interrupted(self) -> None:
        """Threads cannot be killed, so long work calls this now and then."""
        if self.stopping.is_set():
            raise InterruptedError


_current: ContextVar[Workspace] = ContextVar("workspace")


def workspace() -> Workspace:
    return _current.get(None) or Workspace()


@contextmanager
def working_in(space: Workspace) -> Iterator[None]:
    token = _current.set(space)
    try:
        yield
    finally:
        _current.reset(token)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], stage: str) -> list[Result]:
    """Independent pieces of one step, in order. They must not call this in turn."""
    space, items = workspace(), list(items)
    space.progress.expect(stage, len(items))

    def run(item: Item) -> Result:
        with space.slots, working_in(space):
            space.stop_if_interrupted()
            result = work(item)
        space.progress.advance(stage)
        return result

    if space.jobs == 1:
        return [run(item) for item in items]
    with ThreadPoolExecutor(space.jobs) as pool:
        try:
            return list(pool.map(run, items))
        except KeyboardInterrupt:
            space.stopping.set()
            raise
