"""Lays out a manifest before the steps that it names have run."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from psn.engine.job import Job
from psn.engine.running import Runner
from psn.engine.steps import Step, kept_behind
from psn.store.manifest import Key

Entry = TypeVar("Entry")


class Outputs:
    """Collects the steps that a manifest's entries need, and then completes the entries."""

    def __init__(self) -> None:
        self._steps: list[Step] = []

    def key(self, step: Step) -> Key:
        """Where the store will keep a step's output."""
        assert step.keep
        self._steps.append(step)
        return step.key

    def value(self, step: Step) -> Any:
        """A stand-in for a small output that goes into the manifest itself."""
        self._steps.append(step)
        return step

    def kept(self) -> list[Key]:
        """All that the store keeps for the steps so far."""
        return kept_behind(self._steps)

    def completed(self, entry: Entry, runner: Runner) -> Entry:
        """Run the steps, and give the entry with values in place of the stand-ins."""
        return cast(Entry, _with_values(entry, runner.run(self._steps)))


def _with_values(entry: Any, job: Job) -> Any:
    if isinstance(entry, Step):
        return job[entry]
    if isinstance(entry, dict):
        return {name: _with_values(item, job) for name, item in entry.items()}
    if is_dataclass(entry) and not isinstance(entry, type):
        return replace(entry, **{field.name: _with_values(getattr(entry, field.name), job) for field in fields(entry)})
    return entry
