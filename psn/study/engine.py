"""Steps, and the one engine that runs them.

A step is a pure function of other steps and constants, known by a hash of all that. The hash gives
caching, and makes equal steps of different tasks and folds one step.
"""

import hashlib
import heapq
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import scipy.linalg  # noqa: F401  # loads SciPy's BLAS, so that the thread limit reaches it
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

import psn
from psn.errors import InputError
from psn.store.encoding import fingerprint
from psn.store.folder import Store
from psn.workspace import Workspace, working_in

LIBRARIES = ("psn", "numpy", "scipy", "pandas", "numba", "scikit-learn", "igraph")


@cache
def versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}


@cache
def _code() -> str:
    """Other code may compute other values, so it never reuses a step."""
    digest = hashlib.sha256(repr(versions()).encode())
    root = Path(psn.__file__).parent
    for file in sorted([*root.glob("*.py"), *(file for folder in root.iterdir() for file in folder.glob("*.py"))]):
        digest.update(file.read_bytes())
    return digest.hexdigest()


class Step:
    """`function(*arguments)`, where an argument is a constant or another step's output.

    Parameters
    ----------
    stage
        The progress bar that counts this step.
    about
        What an error in this step is about.
    keep
        Save the output in the store.
    """

    def __init__(
        self, function: Callable[..., Any], *arguments: Any, stage: str = "", about: str = "", keep: bool = False
    ) -> None:
        self.function, self.arguments = function, arguments
        self.stage, self.about, self.keep = stage, about, keep
        self.inputs = [argument for argument in arguments if isinstance(argument, Step)]
        self.reads_outcomes: bool = any(step.reads_outcomes for step in self.inputs)
        self.key: str = fingerprint([_code(), function.__qualname__, *map(_identity, arguments)])

    @classmethod
    def given(cls, value: Any, *, is_outcome: bool = False, keep: bool = False) -> "Step":
        """A constant, hashed once. Everything downstream of an outcome `reads_outcomes`."""
        step = cls(_unchanged, value, keep=keep)
        step.reads_outcomes = is_outcome
        return step

    @classmethod
    def stored(cls, store: Store, key: str) -> "Step":
        """The output that an earlier run saved."""
        step = cls(_unchanged, key)
        step.function, step.key = store.load, key
        return step


def _unchanged(value: Any) -> Any:
    return value


def _identity(argument: Any) -> Any:
    if isinstance(argument, Step):
        return {"step": argument.key}
    return argument.model_dump(mode="json") if isinstance(argument, BaseModel) else argument


def execute(targets: Iterable[Step], store: Store | None = None, space: Workspace | None = None) -> dict[str, Any]:
    """The targets' outputs by key. Steps that the store has are loaded, and what they need is not run.

    Steps run in threads, each with one BLAS thread, so that results do not depend on their number.
    """
    targets, space = list(targets), space or Workspace()
    steps, needs = _schedule(targets, store)
    position = {key: at for at, key in enumerate(steps)}
    users: dict[str, list[str]] = defaultdict(list)
    for key, inputs in needs.items():
        for needed in inputs:
            users[needed].append(key)
    waiting = {key: len(inputs) for key, inputs in needs.items()}
    wanted = Counter(step.key for step in targets) + Counter({key: len(keys) for key, keys in users.items()})
    ready = [(position[key], key) for key, count in waiting.items() if not count]
    heapq.heapify(ready)
    values: dict[str, Any] = {}
    running: dict[Future[Any], str] = {}
    for stage, count in Counter(step.stage for step in steps.values() if step.stage).items():
        space.progress.expect(stage, count)
    with _threads(space) as pool:
        while ready or running:
            # Depth first, so that a fold's networks are freed before the next fold's are built.
            while ready and len(running) < space.jobs:
                key = heapq.heappop(ready)[1]
                running[
                    pool.submit(_run, steps[key], {needed: values[needed] for needed in needs[key]}, store, space)
                ] = key
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key = running.pop(future)
                values[key] = future.result()
                space.progress.advance(steps[key].stage)
                for needed in needs[key]:
                    wanted[needed] -= 1
                    if not wanted[needed]:
                        del values[needed]
                for user in users[key]:
                    waiting[user] -= 1
                    if not waiting[user]:
                        heapq.heappush(ready, (position[user], user))
    return values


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


def _schedule(targets: list[Step], store: Store | None) -> tuple[dict[str, Step], dict[str, set[str]]]:
    """The steps to run, each after its inputs, and the keys that each needs."""
    steps: dict[str, Step] = {}
    needs: dict[str, set[str]] = {}
    seen: set[int] = set()

    def visit(step: Step) -> None:
        if id(step) in seen:
            return
        seen.add(id(step))
        inputs = [] if store and step.key in store else step.inputs
        for needed in inputs:
            visit(needed)
        if step.key not in steps or step.keep:  # equal steps are kept if any of them is
            steps[step.key], needs[step.key] = step, {needed.key for needed in inputs}

    for target in targets:
        visit(target)
    return steps, needs


def _run(step: Step, inputs: dict[str, Any], store: Store | None, space: Workspace) -> Any:
    if store and step.key in store:
        return store.load(step.key)
    try:
        with working_in(space):
            value = step.function(*(inputs[item.key] if isinstance(item, Step) else item for item in step.arguments))
    except InputError as error:
        if step.about:
            raise InputError(f"{step.about}: {error}") from error
        raise
    if store and step.keep:
        store.save(step.key, value)
    return value
