"""The steps that one call has to run."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from psn.engine.steps import Call, Failure, Step
from psn.engine.workspace import Workspace, working_in
from psn.store.folder import Store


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
