"""One task's vote, fitted by the steps that `psn run` plans for it, and kept in memory."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from psn.analyses.run import Run
from psn.config.loading import load_config
from psn.engine.running import Runner, execute
from psn.engine.steps import Step
from psn.engine.workspace import Workspace
from psn.errors import Problems
from psn.pipeline.newcomers import Newcomers
from psn.pipeline.parts import CLINICAL, Part
from psn.readers.cohort import read_cohort
from psn.readers.settings import Source
from psn.store.folder import Store
from psn.store.manifest import Fit, Manifest
from psn.study.build_plan import layer_entry
from psn.study.checks import check_memory, check_reductions
from psn.study.fit_plan import FitPlan
from psn.study.outputs import Outputs
from psn.study.plan import StudyPlan

log = logging.getLogger("psn")


class _Memory(Store):
    """Steps' outputs as they are, without a folder."""

    def __init__(self) -> None:
        self.outputs: dict[str, Any] = {}

    def __contains__(self, key: str) -> bool:
        return key in self.outputs

    def save(self, key: str, value: Any) -> None:
        self.outputs[key] = value

    def load(self, key: str, **options: Any) -> Any:
        return self.outputs[key]


@dataclass(eq=False)
class FittedVote:
    """The `manifest` lists only what a prediction reads. `voters` run parallel to the vote's weights."""

    store: Store
    manifest: Manifest
    vote: Any
    voters: list[str]

    def predict(self, layers: Mapping[str, Source], clinical: Source, jobs: int) -> pd.DataFrame:
        assert self.manifest.fit
        read = {name: source for name, source in layers.items() if name in self.manifest.layers}
        patients = Newcomers(self.store, self.manifest, read, clinical).patients
        predicted = patients.through(Part.from_entries(self.manifest.fit.predictor, self.store))
        return execute([predicted], space=Workspace(jobs))[predicted]


def fit_vote(settings: Mapping[str, Any], jobs: int) -> FittedVote:
    """For a config with one task and no test set."""
    problems, store, outputs = Problems(), _Memory(), Outputs()
    config, fault = load_config(settings, None, problems)
    study = StudyPlan(config, fault, read_cohort(config, [], problems), None)
    run = Run(study, jobs, problems)
    check_reductions(study, run.tasks, problems)
    check_memory(config, len(study.graph.node_ids), jobs, problems, study.cohort)
    problems.check()
    plan, (task,) = FitPlan(study, run.rosters), run.tasks
    predictor = plan.predictor(plan.final, weighs_missing=False).entries(outputs.key)
    vote, notes = outputs.key(plan.vote(plan.final, task).fitted), outputs.value(plan.notes(task))
    nodes, nobody = (outputs.key(Step.given(own, keep=True)) for own in (study.graph.node_ids, study.cohort.test))
    read = [part.name for part in predictor if part.action == "prepare" and part.name]
    manifest = Manifest(
        config=config.model_dump(mode="json"),
        versions={},
        patients=len(study.cohort.patients),
        test_patients=0,
        nodes=nodes,
        people="",
        covariates=outputs.key(study.sources[CLINICAL]),
        outcomes="",
        layers={name: layer_entry(study, name, outputs) for name in read},
        networks={},
        tasks={},
        # Rows that are merely numbered alike are not the same patients, so nobody is flagged as trained on.
        fit=Fit("", [], {}, predictor, trained_on=nobody, flags=""),
    )
    for note in outputs.completed(notes, Runner(store, Workspace(jobs))):
        if note.level == "warning":
            log.warning("%s.", note.text)
    needed = [nodes, nobody, manifest.covariates, *(entry.step for entry in predictor)]
    needed += [entry.step for entry in manifest.layers.values()]
    store.outputs = {key: store.outputs[key] for key in needed}
    return FittedVote(store, manifest, store.load(vote), run.rosters[task].votes["vote"])
