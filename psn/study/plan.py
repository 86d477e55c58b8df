"""A study's data and graphs as steps, from which its fit and its analyses are planned."""

from collections.abc import Sequence

import pandas as pd

from psn.config.faults import Fault
from psn.config.schema import Config
from psn.engine.blas import one_blas_thread
from psn.engine.steps import Step
from psn.errors import InputError, suggestion
from psn.explain.duplicates import find_duplicates
from psn.outcomes import Outcome
from psn.pipeline.parts import CLINICAL, batches_of, similarities_of
from psn.readers.cohort import Cohort
from psn.study.graph_plan import GraphPlan
from psn.study.outer_folds import OuterFolds
from psn.study.samples import with_copies_grouped


class StudyPlan:
    """Nothing in it changes once it is made.

    Parameters
    ----------
    fault
        Makes errors that point into the user's config.
    tasks
        Those that the user asked for; by default all.

    Attributes
    ----------
    graph
        The one that the store keeps.
    cohort
        With the `duplicates` in one group each.
    unscored
        Test patients who have a copy among the training patients.
    """

    def __init__(self, config: Config, fault: Fault, cohort: Cohort, tasks: Sequence[str] | None) -> None:
        self.config, self.fault = config, fault
        self.tasks = list(dict.fromkeys(tasks or config.tasks))
        if unknown := [task for task in self.tasks if task not in config.tasks]:
            raise InputError(f"The config has no task {unknown[0]!r}. {suggestion(unknown[0], config.tasks)}")
        with one_blas_thread():
            self.duplicates = find_duplicates({name: layer.values for name, layer in cohort.layers.items()})
        self.cohort = with_copies_grouped(cohort, self.duplicates.pairs)
        self.declared_groups = pd.Series(cohort.groups, cohort.patients)
        groups, is_test = pd.Index(self.cohort.groups), cohort.patients.isin(cohort.test)
        self.folds = OuterFolds(config, self.cohort)
        self.unscored = cohort.patients[is_test & groups.isin(groups[~is_test])].append(self.folds.parted)
        tables = {CLINICAL: cohort.covariates} | {name: layer.values for name, layer in cohort.layers.items()}
        tables |= {
            batches_of(name): layer.annotations for name, layer in cohort.layers.items() if config.layers[name].batch
        }
        tables |= {similarities_of(name): own.similarities for name, own in cohort.layers.items() if own.similarities}
        self.sources = {name: Step.given(table, keep=True) for name, table in tables.items()}
        self.gene_sets = {name: Step.given(sets) for name, sets in cohort.pathways.items()}
        self.ids = Step.given(cohort.patients)
        self.transductive = config.evaluation.mode == "transductive"
        self.graph = self.graph_without(cohort.test, keep=True)

    @property
    def feature_names(self) -> list[pd.Index]:
        """Of each layer."""
        return [layer.values.columns for layer in self.cohort.layers.values()]

    def graph_without(self, test: pd.Index, *, keep: bool, config: Config | None = None) -> GraphPlan:
        nodes = self.cohort.patients if self.transductive else self.cohort.patients.difference(test)
        return GraphPlan(config or self.config, self.sources, self.gene_sets, nodes, keep=keep)

    def training(self, tasks: Sequence[str], test: pd.Index) -> dict[str, Outcome]:
        """By task, the outcomes of everyone else."""
        others = self.cohort.patients.difference(test)
        return {task: self.cohort.outcomes[task].among(others) for task in tasks}

    def test_sets(self) -> list[pd.Index]:
        """The config's test patients, or else the first repeat of the outer folds that all tasks share."""
        if self.config.evaluation.mode == "none":
            return []
        if self.config.split:
            return [self.cohort.test]
        return [test for folds in self.folds.repeats[:1] for test in folds.values()]

    def tested(self, task: str) -> Outcome:
        """The outcomes of all test patients who are scored. No step that fits is ever handed these."""
        return self.cohort.outcomes[task].among(self.cohort.test[:0].append(self.test_sets()).difference(self.unscored))
