"""Steps, of which every plan is made.

A step is a pure function of other steps and constants, known by a hash of all that. The hash gives
caching, and makes equal steps of different tasks and folds one step.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from psn.engine.code import code_hash
from psn.errors import InputError
from psn.store.encoding import fingerprint
from psn.store.folder import Store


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
        name = function.__module__, function.__qualname__
        self.key: str = fingerprint([code_hash(), *name, *map(_identity, arguments)])

    @property
    def is_given(self) -> bool:
        return self.function is _unchanged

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
    return {"step": argument.key} if isinstance(argument, Step) else argument


def kept_behind(targets: Iterable[Step]) -> list[str]:
    """The keys of the kept steps among the targets and all that they come from."""
    seen, waiting = set(), list(targets)
    while waiting:
        if (step := waiting.pop()) not in seen:
            seen.add(step)
            waiting += step.inputs
    return sorted({step.key for step in seen if step.keep})


@dataclass
class Failure:
    """Stands in for the output of a step that failed, and of every step after it."""

    message: str


class Call:
    """A step's work without its inputs' steps, which is what travels to a worker."""

    def __init__(self, step: Step, tolerant: bool) -> None:
        self.function, self.about, self.tolerant = step.function, step.about, tolerant
        self.arguments = [None if isinstance(item, Step) else item for item in step.arguments]
        self.places = [at for at, item in enumerate(step.arguments) if isinstance(item, Step)]

    def __call__(self, *inputs: Any) -> Any:
        if failures := [value for value in inputs if isinstance(value, Failure)]:
            return failures[0]
        arguments = dict(enumerate(self.arguments)) | dict(zip(self.places, inputs, strict=True))
        lead = f"{self.about}: " if self.about else ""
        try:
            return self.function(*arguments.values())
        except InputError as error:
            if self.tolerant:
                return Failure(f"{lead}{error}")
            raise InputError(f"{lead}{error}") from error
        except Exception as error:
            if self.tolerant:
                return Failure(f"{lead}{type(error).__name__}: {error}")
            raise
