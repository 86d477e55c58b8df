"""A whole study as one plan: what `psn build` and `psn run` compute, and the manifest that names it."""

import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from psn.errors import InputError, Problems, examples, suggestion
from psn.explain import sheets
from psn.folds import stratified_folds
from psn.graph import Edges
from psn.networks.inference import Network
from psn.outcomes import Outcome
from psn.prepare.reduction import REDUCTIONS
from psn.store.folder import Store
from psn.study.checks import check_memory, check_task
from psn.study.cohort import Cohort
from psn.study.config import FUSED, PATHWAYS, Fault
from psn.study.engine import Job, execute
from psn.study.parts import CLINICAL, Patients, batches_of
from psn.study.plan import GraphPlan
from psn.study.schema import Config
from psn.study.sheet_plan import network_sheets
from psn.study.steps import Step, versions
from psn.workspace import Workspace

if TYPE_CHECKING:
    from psn.study.roster import Roster

log = logging.getLogger("psn")


class StudyPlan:
    """Lays out the manifest with steps in it. Running them leaves a kept step's key there, and any other's value."""

    def __init__(self, config: Config, fault: Fault, cohort: Cohort, tasks: Sequence[str] | None) -> None:
        self.config, self.fault, self.cohort = config, fault, cohort
        self.tasks = list(dict.fromkeys(tasks or config.tasks))
        if unknown := [task for task in self.tasks if task not in config.tasks]:
            raise InputError(f"The config has no task {unknown[0]!r}. {suggestion(unknown[0], config.tasks)}")
        tables = {CLINICAL: cohort.covariates} | {name: layer.values for name, layer in cohort.layers.items()}
        tables |= {
            batches_of(name): layer.annotations for name, layer in cohort.layers.items() if config.layers[name].batch
        }
        self.sources = {name: Step.given(table, keep=True) for name, table in tables.items()}
        self.gene_sets = {name: Step.given(sets) for name, sets in cohort.pathways.items()}
        self.ids = Step.given(cohort.patients)
        self.transductive = config.evaluation.mode == "transductive"
        self.graph = self.graph_without(cohort.test, keep=True)

    def graph_without(self, test: pd.Index, *, keep: bool, config: Config | None = None) -> GraphPlan:
        nodes = self.cohort.patients if self.transductive else self.cohort.patients.difference(test)
        return GraphPlan(config or self.config, self.sources, self.gene_sets, nodes, keep=keep)

    def views(self, graph: GraphPlan, test: pd.Index) -> tuple[Patients, Patients]:
        """How voters see the training patients, and how the test patients."""
        if self.transductive:
            everyone = graph.patients(self.cohort.patients, are_nodes=True, in_graph=True)
            return everyone, everyone
        return graph.nodes, graph.patients(test)

    def training(self, task: str, test: pd.Index) -> Outcome:
        return self.cohort.outcomes[task].among(self.cohort.patients.difference(test))

    def test_sets(self) -> list[pd.Index]:
        """The config's test patients, or else outer folds that all tasks share."""
        if self.config.evaluation.mode == "none":
            return []
        if self.config.split:
            return [self.cohort.test]
        strata = [
            pd.Series(outcome.strata, outcome.patients).reindex(self.cohort.patients, fill_value=-1)
            for outcome in self.cohort.outcomes.values()
        ]
        (folds,) = stratified_folds(
            np.array(strata), self.config.evaluation.folds, self.config.seed + 1, groups=self.cohort.groups
        )
        return [self.cohort.patients[folds == fold] for fold in np.unique(folds)]

    def check_tasks(self, problems: Problems) -> None:
        for task in self.tasks:
            check_task(self.config, self.cohort, task, self.training(task, self.cohort.test), self.fault, problems)

    def check(self, problems: Problems, jobs: int, *, fit: bool) -> None:
        """Settle the tasks and their voters, and raise everything that is wrong with the study."""
        self.rosters: dict[str, Roster] = {}
        with problems:
            self.rosters = self._rosters() if fit and self.tasks else {}
        if fit:
            self.check_tasks(problems)
        with problems:
            self._check_reductions(fit)
        check_memory(self.config, len(self.graph.node_ids), jobs, problems)
        problems.check()

    def execute(self, store: Store, space: Workspace) -> dict[str, Any]:
        from_tasks = {}
        if self.rosters:
            from psn.study.evaluate import Evaluation  # imports scikit-learn, which networks alone do not need

            from_tasks = Evaluation(self, self.rosters).manifest()
        manifest = {
            "config": self.config.model_dump(mode="json"),
            "seed": self.config.seed,
            "versions": versions(),
            "patients": len(self.cohort.patients),
            "test_patients": len(self.cohort.test),
            "nodes": Step.given(self.graph.node_ids, keep=True),
            "people": self._people(),
            "time_scales": {
                name: {"unit": task.unit, "horizons": self.config.horizons_of(name)}
                for name, task in self.config.tasks.items()
            },
            "covariates": self.sources[CLINICAL],
            "outcomes": Step.given(self.cohort.outcome_columns, keep=True),
            "layers": {name: self._layer(name) for name in self.config.layers},
            "networks": dict(self._networks()),
            **from_tasks,
        }
        return _resolved(manifest, execute(_steps_in(manifest), store, space))

    def _people(self) -> Step:
        cohort = self.cohort
        facts = cohort.outcome_columns.join(
            cohort.covariates.drop(columns=cohort.outcome_columns.columns, errors="ignore")
        )
        return Step(sheets.people_sheet, facts, cohort.groups, self.graph.node_ids, cohort.outcomes, keep=True)

    def _layer(self, name: str) -> dict[str, Any]:
        table = self.cohort.layers[name].values
        patients = table.index[table.notna().any(axis=1)].nunique()
        return {"step": self.sources[name], "patients": patients, "features": table.shape[1]}

    def _networks(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Every network with its features. One that depends on an outcome is built for each task."""
        test = self.graph.patients(self.cohort.test[:0] if self.transductive else self.cohort.test)
        for name in [*self.config.layers, FUSED, *([PATHWAYS] if self.gene_sets else [])]:
            for task in self.tasks if self.graph.reads_outcomes(name) else [""]:
                outcome = (
                    Step.given(self.training(task, self.cohort.test), is_outcome=True, keep=True) if task else None
                )
                network = self.graph.network(name, outcome)
                features = {key: self.graph.features(name, key, outcome).fitted for key in self.config.features}
                layers = [name] if name in self.config.layers else self.config.layers
                own = [part.fitted for part in network.upstream() if part.name == name]
                entry = {
                    **network_sheets(self.ids, self.ids, network, features, [self.graph.nodes, test]),
                    "layers": {key: f"{key}@{task}" if self.graph.reads_outcomes(key) else key for key in layers},
                    "step": network.fitted,
                    "parts": network.to_json(),
                    "attached": Step(_without_graph, test.through(network), keep=True),
                    "features": features,
                    "summary": Step(_summary, network.fitted),
                    "notes": Step(
                        _notes,
                        self.cohort.layers[name].notes if name in self.cohort.layers else [],
                        *(Step(_notes_of, step) for step in [*own, *features.values()]),
                    ),
                }
                yield f"{name}@{task}" if task else name, entry

    def _rosters(self) -> dict[str, "Roster"]:
        """The voters of each task. A task that no voter suits is left out."""
        from psn.study.roster import roster_for

        columns = [layer.values.columns for layer in self.cohort.layers.values()]
        rosters = {task: roster_for(self.config, task, columns, self.fault) for task in self.tasks}
        self.tasks = [task for task in self.tasks if rosters[task].votes["vote"]]
        if skipped := [task for task in rosters if task not in self.tasks]:
            problem = f"No voter of the preset {self.config.preset!r} or the config suits the task {examples(skipped)}"
            if not self.tasks:
                raise InputError(f"{problem}. Choose another preset, or add `voters`.")
            log.warning("%s, so it is left out.", problem)
        return {task: rosters[task] for task in self.tasks}

    def _check_reductions(self, fit: bool) -> None:
        """Without fitting, an outcome-based reduction just builds networks for the tasks that it suits."""
        for name, layer in self.config.layers.items():
            method = layer.reduction["name"]
            kind = getattr(REDUCTIONS.get(method), "reads", None)
            unsuited = [task for task in self.tasks if self.config.tasks[task].kind != kind]
            if kind and not fit and len(unsuited) < len(self.tasks):
                self.tasks = [task for task in self.tasks if task not in unsuited]
            elif kind and (unsuited or not self.tasks):
                found = (
                    f"not {examples(unsuited)}. Pick tasks with --task" if unsuited else "and there is none. Add one"
                )
                raise self.fault(
                    ["layers", name],
                    f"the {method} reduction needs a {kind} task, {found}, or use `variance` or `pca`.",
                )


def _without_graph(edges: Edges) -> list[Any]:
    return [edges.patients, edges.weights]


def _summary(network: Network) -> dict[str, Any]:
    counts = network.graph_.neighbour_counts
    return {
        "nodes": len(counts),
        "edges": int(counts.sum()) // 2,
        "fewest_neighbours": int(counts.min()),
        "most_neighbours": int(counts.max()),
    }


def _notes_of(fitted: Any) -> list[str]:
    return list(fitted.notes_)


def _notes(from_reading: list[str], *notes: list[str]) -> list[str]:
    return from_reading + [note for own in notes for note in own]


def _steps_in(form: Any) -> Iterator[Step]:
    if isinstance(form, Step):
        yield form
    elif isinstance(form, dict | list):
        for item in form.values() if isinstance(form, dict) else form:
            yield from _steps_in(item)


def _resolved(form: Any, values: Job) -> Any:
    if isinstance(form, Step):
        return form.key if form.keep else values[form]
    if isinstance(form, dict):
        return {key: _resolved(item, values) for key, item in form.items()}
    return [_resolved(item, values) for item in form] if isinstance(form, list) else form
