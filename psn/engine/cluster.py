"""Running a job on Dask. Workers see no file: inputs travel in the task graph, and outputs are saved here.

The cluster may be shared, so none of its settings is changed.
"""

import logging
import uuid
import warnings
from collections import defaultdict
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from psn.engine.blas import one_blas_thread, one_openmp_thread
from psn.engine.code import code_hash, versions
from psn.engine.job import Job
from psn.engine.steps import Call, Failure, Step
from psn.errors import InputError

_CONNECT_SECONDS = 10
log = logging.getLogger("psn")


def run_on_cluster(job: Job, address: str) -> None:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with `pip install 'psn[dask]'`.") from None

    graph = _TaskGraph(job)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one, or check the address."
        ) from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        if not client.nthreads():
            log.warning("The scheduler at %s has no workers yet. Waiting for them.", address)
        futures = client.get(graph.tasks, [*graph.watched, *graph.holders], sync=False)
        for future in as_completed(futures[: len(graph.watched)], loop=client.loop):
            try:
                job.finish(graph.watched[future.key], future.result())
            except KilledWorker as error:
                problem = f"{error.task} ended every worker that tried it. Give the workers more memory."
                if not job.tolerant:
                    raise InputError(problem) from None
                job.finish(graph.watched[future.key], Failure(problem))
            except (CancelledError, OSError) as error:
                raise InputError(f"The scheduler at {address} was lost ({error}). Run again to resume.") from None
            future.release()


class _TaskGraph:
    """A job as Dask's tasks. Each table is one task, which the scheduler holds and hands out again if a worker dies.

    Attributes
    ----------
    watched
        The tasks whose end the client waits for, each with its step.
    holders
        Tasks that do nothing but keep tables on the workers.
    """

    def __init__(self, job: Job) -> None:
        self._run = uuid.uuid4().hex[:8]
        self.tasks: dict[str, tuple[Any, ...]] = {}
        self.watched: dict[str, Step] = {}
        self.holders: list[str] = []
        readers: dict[str, list[Step]] = defaultdict(list)
        for step in job.steps.values():
            for used in job.inputs(step):
                readers[used.key].append(step)
        for step in job.steps.values():
            name = self._name(step)
            if step.key in job.stored or step.is_given:
                value = job.run_here(step, [])
                if readers[step.key]:
                    self.tasks[name] = (partial(_same, value),)
                if step.is_given and step.keep and len(readers[step.key]) > 1:
                    self._hold(step, readers[step.key])
                continue
            self.tasks[name] = (partial(_work, code_hash(), Call(step, job.tolerant)), *map(self._name, step.inputs))
            if step.keep or step.key in job.targets:
                self.watched[name] = step
            elif step.stage:
                self.watched[self._end_of(step)] = step

    def _name(self, step: Step) -> str:
        return f"{step.function.__name__.strip('_')}-{step.key}{self._run}"

    def _end_of(self, step: Step) -> str:
        """A task that ends when the step does, and holds no output."""
        name = f"done-{self._name(step)}"
        self.tasks[name] = (_nothing, self._name(step))
        return name

    def _hold(self, table: Step, readers: list[Step]) -> None:
        """Keep every worker's copy of a table until its last reader is done, so that none is sent twice.

        Dask's memory manager leaves as many copies as there are tasks that wait for the table.
        """
        all_read = f"read-{self._name(table)}"
        self.tasks[all_read] = (_nothing, *map(self._end_of, readers))
        for number in range(len(readers)):
            self.holders.append(f"hold-{number}-{self._name(table)}")
            self.tasks[self.holders[-1]] = (_nothing, self._name(table), all_read)


def _same(value: Any) -> Any:
    return value


def _nothing(*values: Any) -> None:
    return None


def _work(expected_code: str, call: Call, *inputs: Any) -> Any:
    if code_hash() != expected_code:
        raise InputError(
            f"A worker has other code than this psn ({versions()} there). Install the same versions on all."
        )
    with one_blas_thread(), one_openmp_thread():
        return call(*inputs)
