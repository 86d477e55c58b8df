"""What the commands `build`, `run` and `compare` share. `psn.analyses` has the last two."""

import logging
from typing import Any

from psn.engine.running import Runner
from psn.errors import InputError, Problems
from psn.store.folder import Store
from psn.store.manifest import Manifest
from psn.study.build_plan import planned_manifest
from psn.study.checks import suited_to_reductions
from psn.study.outputs import Outputs
from psn.study.plan import StudyPlan
from psn.study.subtype_plan import subtype_entry

log = logging.getLogger("psn")


class Build:
    """Builds the networks, their features and the subtypes. Making a command checks the study, and computes nothing.

    The results of other commands outlast it, while config and data stay the same.

    Attributes
    ----------
    tasks
        Those for which a network that reads outcomes is built.
    """

    def __init__(self, study: StudyPlan, jobs: int, problems: Problems) -> None:
        self.study, self.tasks = study, suited_to_reductions(study.config, study.tasks)

    def execute(self, runner: Runner) -> Manifest:
        outputs, manifest = self.planned()
        self.keep_fit(runner.store, manifest)
        self.keep_comparison(runner.store, manifest)
        return outputs.completed(manifest, runner)

    def planned(self) -> tuple[Outputs, Manifest]:
        outputs = Outputs()
        manifest = planned_manifest(self.study, self.tasks, outputs)
        manifest.steps = outputs.kept()
        if self.study.config.subtypes.clusters:
            manifest.subtypes = subtype_entry(self.study, outputs)
            manifest.subtypes.steps = outputs.kept()
        return outputs, manifest

    def keep_fit(self, store: Store, manifest: Manifest) -> None:
        if store.has_manifest and (earlier := store.manifest()).fit:
            if _basis(earlier, without="compare") != _basis(manifest, without="compare"):
                raise _mismatch(store, "results")
            manifest.fit = earlier.fit

    def keep_comparison(self, store: Store, manifest: Manifest, *, may_drop: bool = False) -> None:
        if store.has_manifest and (earlier := store.manifest()).comparison:
            if _basis(earlier) == _basis(manifest):
                manifest.comparison = earlier.comparison
            elif may_drop:
                log.warning("The comparison in %s was of another config or other data, and is dropped.", store.path)
            else:
                raise _mismatch(store, "comparison")


def _basis(manifest: Manifest, without: str = "") -> list[Any]:
    """The config and the data that a manifest's fit or comparison comes from."""
    config = {key: value for key, value in manifest.config.items() if key not in (without, "subtypes")}
    return [config, manifest.covariates, manifest.outcomes, manifest.layers]


def _mismatch(store: Store, what: str) -> InputError:
    return InputError(
        f"{store.path} holds the {what} of another config or other data, which these networks would "
        "not match. Use `psn run` with tasks to replace them, or use another store."
    )
