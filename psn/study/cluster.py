"""Running a job on Dask. Workers see no file: inputs travel in the task graph, and outputs are saved here."""

import logging
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from psn.errors import InputError
from psn.study.steps import Call, Failure, Step, code_hash, versions

if TYPE_CHECKING:
    from psn.study.engine import Job

_CONNECT_SECONDS = 10
log = logging.getLogger("psn")


def run_on_cluster(job: "Job", address: str) -> None:
    """Each table is one task, which the scheduler holds and can hand out again if a worker dies."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with `pip install 'psn[dask]'`.") from None

    run = uuid.uuid4().hex[:8]
    graph: dict[str, tuple[Any, ...]] = {}

    def name(step: Step) -> str:
        return f"{step.function.__name__.strip('_')}-{step.key}{run}"

    needed, watched = {own.key for step in job.steps.values() for own in job.inputs(step)}, []
    for step in job.steps.values():
        if step.key in job.stored or step.is_given:
            value = job.run_here(step, [])
            graph |= {name(step): (partial(_same, value),)} if step.key in needed else {}
        else:
            graph[name(step)] = (partial(_work, code_hash(), Call(step, job.tolerant)), *map(name, step.inputs))
            if step.keep or step.key in job.targets:
                watched.append((step, name(step)))
            elif step.stage:  # only its end is of interest here
                graph[f"done-{name(step)}"] = (_nothing, name(step))
                watched.append((step, f"done-{name(step)}"))
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one, or check the address."
        ) from None
    with client, _keeping_copies(client), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        if not client.nthreads():
            log.warning("The scheduler at %s has no workers yet. Waiting for them.", address)
        steps = {key: step for step, key in watched}
        for future in as_completed(client.get(graph, list(steps), sync=False), loop=client.loop):
            try:
                job.finish(steps[future.key], future.result())
            except KilledWorker as error:
                problem = f"{error.task} ended every worker that tried it. Give the workers more memory."
                if not job.tolerant:
                    raise InputError(problem) from None
                job.finish(steps[future.key], Failure(problem))
            except (CancelledError, OSError) as error:
                raise InputError(f"The scheduler at {address} was lost ({error}). Run again to resume.") from None
            future.release()


@contextmanager
def _keeping_copies(client: Any) -> Iterator[None]:
    """Dask's active memory manager drops a worker's copy of a table between two uses, and it is then sent again."""
    was_running = client.amm.running()
    client.amm.stop()
    try:
        yield
    finally:
        if was_running and client.status == "running":
            with suppress(OSError):  # a lost scheduler has its own error
                client.amm.start()


def _same(value: Any) -> Any:
    return value


def _nothing(value: Any) -> None:
    return None


def _work(expected: str, call: Call, *inputs: Any) -> Any:
    _prepare_worker(expected)
    return call(*inputs)


@cache
def _prepare_worker(expected: str) -> None:
    import scipy.linalg  # noqa: F401  # loads SciPy's BLAS, so that the thread limit reaches it

    if code_hash() != expected:
        raise InputError(
            f"A worker has other code than this psn ({versions()} there). Install the same versions on all."
        )
    threadpool_limits(1)
