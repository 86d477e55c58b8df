"""A store as a locked model. It holds its training patients, so it can tell who is one of them."""

from functools import reduce

import pandas as pd
from joblib import cpu_count

from psn.analyses.locked import Applied, LockedTask, NewCohort
from psn.engine.running import execute
from psn.engine.steps import Step
from psn.engine.workspace import Workspace
from psn.explain.shifts import input_shifts
from psn.explain.training_copies import find_copies
from psn.notes import Note
from psn.pipeline.newcomers import Newcomers
from psn.pipeline.parts import CLINICAL, Part, Patients
from psn.prepare.batches import averaged
from psn.readers.cells import fold
from psn.readers.text import TextTable
from psn.results.contents import Contents
from psn.store.manifest import Fit
from psn.study.trial import held_out_step
from psn.tasks.kinds import TASKS
from psn.tasks.settings import EvaluationSettings

_NO_BASELINES = (
    "the store was written by a psn that kept no baselines, so the model is compared with chance, and not with the "
    "clinical model or the vote without its graph. Run the study again to get those"
)


class _Patients(Newcomers):
    """New patients whose clinical table has names of its own, and may lack covariates."""

    def __init__(self, study: Contents, cohort: NewCohort) -> None:
        self.cohort = cohort
        super().__init__(study.store, study.manifest, cohort.layers, cohort.clinical, adapt=cohort.adapt)

    def take_covariates(self, table: TextTable) -> TextTable:
        covariates = list(self.store.load(self.manifest.covariates))  # a baseline may read more than the vote does
        self.clinical = self.cohort.arranged(table, covariates)
        self.tables[CLINICAL] = self.clinical.columns(covariates)
        return self.clinical


class LockedStore:
    """See `psn.analyses.locked.LockedModel`."""

    def __init__(self, study: Contents, fit: Fit) -> None:
        self.study, self.fit, manifest = study, fit, study.manifest
        clinical = manifest.clinical_settings
        self.title, self.layers, self.seed = manifest.title or "", list(manifest.layers), manifest.seed
        self.categorical, self.group = clinical.get("categorical", []), clinical.get("group")
        self.evaluation = EvaluationSettings(**manifest.config["evaluation"])
        self.tasks = {}
        for name, fitted in fit.tasks.items():
            kind, settings = TASKS[manifest.tasks[name].kind], manifest.tasks[name].settings
            task = kind(**{key: value for key, value in settings.items() if key in kind.model_fields})
            covariates = clinical["covariates"] if task.covariates is None else task.covariates
            self.tasks[name] = LockedTask(task, list(dict.fromkeys(covariates)), fitted.training_patients)

    def apply(self, cohort: NewCohort) -> Applied:
        new, predictor = _Patients(self.study, cohort), Part.from_entries(self.fit.predictor, self.study.store)
        predicted, steps = new.patients.through(predictor), self._held_out(new, predictor)
        targets = [predicted, *(step for of_task in steps.values() for step in of_task.values())]
        job = execute(targets, space=Workspace(cpu_count()))
        held_out = {task: {model: job[step] for model, step in of_task.items()} for task, of_task in steps.items()}
        layers = {name: averaged(table) for name, table in new.as_read.items()}
        nodes = self.study.store.load(self.study.manifest.nodes)
        training = {name: (table := self.study.layer(name))[table.index.isin(nodes)] for name in layers}
        in_training, notes = self._seen(new, nodes, layers, training)
        if not all(task.baselines for task in self.fit.tasks.values()):
            notes.append(Note(_NO_BASELINES, "warning"))
        inputs = self._inputs(new, nodes, layers, training, predictor)
        return Applied(new.clinical, layers, new.with_subtypes(job[predicted]), held_out, inputs, in_training, notes)

    def _held_out(self, new: Newcomers, predictor: Part) -> dict[str, dict[str, Step]]:
        everyone, steps = Step.given(new.facts.index), {}
        for (name, task), vote in zip(self.fit.tasks.items(), predictor.inputs[1:], strict=False):
            assert isinstance(vote, Part)
            baselines = {model: Part.from_entries(parts, self.study.store) for model, parts in task.baselines.items()}
            models = {"vote": vote} | baselines
            steps[name] = {model: held_out_step(part, everyone, new.patients) for model, part in models.items()}
            if not baselines:
                bare = reduce(Patients.without, [CLINICAL, *self.layers], Patients(new.patients.tables))
                steps[name]["chance"] = held_out_step(vote, everyone, bare)
        return steps

    def _seen(
        self, new: _Patients, nodes: pd.Index, layers: dict[str, pd.DataFrame], training: dict[str, pd.DataFrame]
    ) -> tuple[dict[str, pd.Index], list[Note]]:
        """Every node counts, since even one without an outcome has shaped the networks."""
        patients, cells, stored = new.facts.index, new.clinical.cells, self.study.clinical
        headings = {fold(heading): heading for heading in cells}
        shared = {name: cells[headings[fold(name)]] for name in stored if fold(name) in headings}
        facts = pd.DataFrame(shared, cells.index).reindex(patients)
        copies = find_copies(training, layers, stored.loc[nodes], facts, list(new.facts))
        seen = {
            "a training patient": patients.intersection(nodes),
            "a copy of a training patient": copies.patients.difference(nodes),
        }
        if self.group and fold(self.group) in headings:
            people, groups = self.study.store.load(self.study.manifest.people), new.clinical.column(self.group)
            seen[f"the same {self.group} as a training patient"] = groups.index[
                groups.isin(people["groups"][people["is_node"]])
            ]
        notes = []
        if tested := len(patients.intersection(stored.index).difference(nodes)):
            text = f"{tested} patients have the ID of one of the study's test patients: held out, but not external"
            notes.append(Note(text, "warning"))
        if copies.unchecked:
            text = (
                f"{copies.unchecked} patients have too few graded values to be searched for near-copies of training "
                "patients, so they were compared only by ID and for identical records"
            )
            notes.append(Note(text))
        return seen, notes

    def _inputs(
        self,
        new: Newcomers,
        nodes: pd.Index,
        layers: dict[str, pd.DataFrame],
        training: dict[str, pd.DataFrame],
        predictor: Part,
    ) -> pd.DataFrame:
        found, load = [], self.study.store.load
        for name, table in layers.items():
            parts = {part.action: part for part in predictor.upstream() if part.name == name}
            ours = training[name]
            if "normalize" in parts:
                ours, table = map(load(parts["normalize"].fitted.key).transform, (ours, table))
            weights = None
            if "count_missing" in parts:
                prepared = load(parts["prepare"].fitted.key)
                shares = load(parts["count_missing"].fitted.key)["shares"].mean(axis=1)
                weights = pd.Series(shares, prepared.inputs_[prepared.kept_])
            found.append(input_shifts(name, table, ours, weights=weights))
        covariates = load(self.study.manifest.covariates).loc[nodes]
        found.append(input_shifts("clinical", new.facts, covariates, self.categorical, all_rows=True))
        return pd.concat([table for table in found if len(table)] or found, ignore_index=True)
