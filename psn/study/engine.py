"""The one engine that runs steps: what the store lacks, in threads or on a cluster."""

import heapq
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

import scipy.linalg  # noqa: F401  # loads SciPy's BLAS, so that the thread limit reaches it
from threadpoolctl import threadpool_limits

from psn.store.folder import Store
from psn.study.steps import Call, Failure, Step
from psn.workspace import Workspace, working_in


class Job:
    """The steps behind some targets, each after its inputs. What a stored step needs is left out.

    Parameters
    ----------
    tolerant
        A step's error becomes a `Failure` in place of its output, and the other steps go on.
    """

    def __init__(self, targets: Iterable[Step], store: Store | None, space: Workspace, tolerant: bool) -> None:
        self.store, self.space, self.tolerant = store, space, tolerant
        self.steps: dict[str, Step] = {}
        self.stored: set[str] = set()
        self.targets: set[str] = set()
        self.outputs: dict[str, Any] = {}
        self._seen: set[Step] = set()
        for step in targets:
            self.targets.add(step.key)
            self._visit(step)
        for stage, count in Counter(step.stage for step in self.steps.values() if step.stage).items():
            space.progress.expect(stage, count)

    def _visit(self, step: Step) -> None:
        if step in self._seen:
            return
        self._seen.add(step)
        if self.store and step.key not in self.steps and step.key in self.store:
            self.stored.add(step.key)
        for needed in self.inputs(step):
            self._visit(needed)
        if step.key not in self.steps or step.keep:  # equal steps are kept if any of them is
            self.steps[step.key] = step

    def inputs(self, step: Step) -> list[Step]:
        return [] if step.key in self.stored else step.inputs

    def run_here(self, step: Step, inputs: list[Any]) -> Any:
        if self.store and step.key in self.stored:
            value = self.store.load(step.key)
        else:
            with working_in(self.space):
                value = Call(step, self.tolerant)(*inputs)
        self.finish(step, value)
        return value

    def finish(self, step: Step, value: Any) -> None:
        """A kept output waits in the store, not in memory. A failure is never kept, so the next run tries again."""
        if self.store and step.keep and not isinstance(value, Failure):
            if step.key not in self.stored:
                self.store.save(step.key, value)
        elif step.key in self.targets:
            self.outputs[step.key] = value
        self.space.progress.advance(step.stage)

    def __getitem__(self, target: Step) -> Any:
        return self.outputs[target.key] if target.key in self.outputs or not self.store else self.store.load(target.key)


def execute(
    targets: Iterable[Step], store: Store | None = None, space: Workspace | None = None, *, tolerant: bool = False
) -> Job:
    """The finished job, which gives each target's output."""
    job = Job(targets, store, space or Workspace(), tolerant)
    if job.space.scheduler:
        from psn.study.cluster import run_on_cluster

        run_on_cluster(job, job.space.scheduler)
    else:
        _run_in_threads(job)
    return job


def _run_in_threads(job: Job) -> None:
    """Each has one BLAS thread, so that results do not depend on their number."""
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
                running[pool.submit(job.run_here, step, [values[own.key] for own in job.inputs(step)])] = position
            settle(wait(running, return_when=FIRST_COMPLETED).done.pop())


_one_at_a_time = threading.RLock()  # the BLAS limit is the whole process's


@contextmanager
def _threads(space: Workspace) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(space.jobs, initializer=threadpool_limits, initargs=(1,))
    with _one_at_a_time, threadpool_limits(1), pool:
        try:
            yield pool
        except BaseException:
            space.stopping.set()
            raise
