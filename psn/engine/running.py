"""The one engine that runs steps: what the store lacks, in threads or on a cluster."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from psn.engine.blas import one_blas_thread, one_openmp_thread
from psn.engine.job import Job
from psn.engine.steps import Step
from psn.engine.workspace import Workspace
from psn.store.folder import Store


def execute(
    targets: Iterable[Step], store: Store | None = None, space: Workspace | None = None, *, tolerant: bool = False
) -> Job:
    """The finished job, which gives each target's output."""
    job = Job(targets, store, space or Workspace(), tolerant)
    if job.space.scheduler:
        from psn.engine.cluster import run_on_cluster

        run_on_cluster(job, job.space.scheduler)
    else:
        _run_in_threads(job)
    return job


@dataclass
class Runner:
    """Runs one command's jobs into its store."""

    store: Store
    space: Workspace

    def run(self, targets: Iterable[Step], *, tolerant: bool = False) -> Job:
        return execute(targets, self.store, self.space, tolerant=tolerant)


def value_of(step: Step) -> Any:
    """A step's output, computed here and now."""
    return execute([step])[step]


def _run_in_threads(job: Job) -> None:
    order = list(job.steps.values())
    needs = [{needed.key for needed in job.inputs(step)} for step in order]
    users: dict[str, list[int]] = defaultdict(list)
    for position, keys in enumerate(needs):
        for key in keys:
            users[key].append(position)
    waiting, wanted = list(map(len, needs)), {key: len(positions) for key, positions in users.items()}
    ready = [position for position, count in enumerate(waiting) if not count]
    values: dict[str, Any] = {}
    running: dict[Future[Any], int] = {}

    def settle(future: Future[Any]) -> None:
        position = running.pop(future)
        key, value = order[position].key, future.result()
        if key in wanted:
            values[key] = value
        for needed in needs[position]:
            wanted[needed] -= 1
            if not wanted[needed]:
                del values[needed]
        for user in users[key]:
            waiting[user] -= 1
            if not waiting[user]:
                heapq.heappush(ready, user)

    with _threads(job.space) as pool:
        while ready or running:
            # Depth first, so that a fold's networks are freed before the next fold's are built.
            while ready and len(running) < job.space.jobs:
                step = order[position := heapq.heappop(ready)]
                running[pool.submit(job.run_here, step, [values[used.key] for used in job.inputs(step)])] = position
            settle(wait(running, return_when=FIRST_COMPLETED).done.pop())


@contextmanager
def _threads(space: Workspace) -> Iterator[ThreadPoolExecutor]:
    with one_blas_thread(), ThreadPoolExecutor(space.jobs, initializer=one_openmp_thread) as pool:
        try:
            yield pool
        except BaseException:
            space.stopping.set()
            raise
