"""The steps that score a grid. Cells share folds and resamples, and equal steps of different cells are one."""

import logging
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from psn.errors import InputError, Problems, examples
from psn.measures.bootstrap import interval
from psn.outcomes import Outcome
from psn.report.summary import HEADLINE
from psn.store.folder import Store
from psn.study import scoring
from psn.study.checks import check_memory
from psn.study.engine import execute
from psn.study.evaluate import judge_step
from psn.study.grid import Cell, Grid, Variant
from psn.study.grid_tables import grid_tables
from psn.study.parts import Patients
from psn.study.roster import Roster, VoterSpec
from psn.study.runner import StudyPlan
from psn.study.steps import Failure, Step
from psn.study.task_plan import TaskPlan, vote_options
from psn.study.voter import fit_vote
from psn.workspace import Workspace

log = logging.getLogger("psn")


class Comparison:
    def __init__(self, study: StudyPlan, problems: Problems, jobs: int) -> None:
        self.study, self.config, self.tests = study, study.config, study.test_sets()
        if not (study.tasks and self.tests):
            raise study.fault(
                ["evaluation" if study.tasks else "tasks"], "a comparison needs a task, and test patients or folds."
            )
        study.check_tasks(problems)
        columns = [layer.values.columns for layer in study.cohort.layers.values()]
        self.grid = Grid(self.config, study.tasks, columns, study.fault)
        self.pipelines = dict(self.grid.crossed())
        if not self.pipelines:
            raise study.fault(["compare"], f"no model, with its reduction, suits the task {examples(study.tasks)}.")
        if left_out := set(study.tasks) - {cell.task for cell in self.pipelines}:
            log.warning("No model of the grid suits the task %s, so it is left out.", examples(sorted(left_out)))
        for network in self.grid.networks:
            variant = Variant(next(iter(self.grid.reductions)), network, tuple(self.config.layers), "")
            check_memory(self.grid.config_of(variant), len(study.graph.node_ids), jobs, problems)
        self.plan, self.judge, self.outcome = cache(self._plan), cache(self._judge), cache(self._outcome)
        self.voters: dict[tuple[Variant, str, str], list[Step]] = {}

    def execute(self, store: Store, space: Workspace) -> str:
        """The key under which the tables are stored."""
        steps = {cell: self._cell(cell) for cell in dict.fromkeys(self.pipelines.values())}
        job = execute(steps.values(), store, space, tolerant=True)
        scores = {cell: job[step] for cell, step in steps.items()}
        if failures := [found.message for found in scores.values() if isinstance(found, Failure)]:
            if len(failures) == len(scores):
                raise InputError(f"Every cell of the grid failed. The first: {failures[0]}")
            log.warning(
                "%d of %d cells failed; grid.csv says why. The first: %s", len(failures), len(scores), failures[0]
            )
        measures = {task: HEADLINE[settings.kind] for task, settings in self.config.tasks.items()}
        tables = Step.given(grid_tables(self.pipelines, scores, measures), keep=True)
        execute([tables], store)
        return tables.key

    def _plan(self, variant: Variant, task: str, trial: int) -> tuple[TaskPlan, Patients]:
        graph = self.study.graph_without(self.tests[trial], keep=False, config=self.grid.config_of(variant))
        nodes, tested = self.study.views(graph, self.tests[trial])
        return TaskPlan(graph, task, Roster({}, {}), self.study.training(task, self.tests[trial]), nodes), tested

    def _outcome(self, task: str) -> list[Step]:
        """For each test set its patients, and the outcomes of the others."""
        return [Step.given((test, self.study.training(task, test)), is_outcome=True) for test in self.tests]

    def _judge(self, task: str) -> Step:
        outcome = self.study.cohort.outcomes[task].among(self.tests[0].append(self.tests[1:]))
        if not len(outcome.patients):
            raise self.study.fault(["tasks", task], "no test patient has its outcome, so nothing can be compared.")
        return judge_step(self.config, task, outcome)

    def _voter(self, variant: Variant, task: str, spec: VoterSpec) -> list[Step]:
        """For each test set, the training patients' out-of-fold scores and then the test patients' scores."""
        if (key := (variant, task, spec.name)) not in self.voters:
            self.voters[key] = []
            for trial in range(len(self.tests)):
                plan, tested = self.plan(variant, task, trial)
                plan.roster.voters[spec.name] = spec
                part, out_of_fold = plan.voter(spec.name)
                self.voters[key] += [out_of_fold, tested.through(part)]
        return self.voters[key]

    def _cell(self, cell: Cell) -> Step:
        voters = list(self.grid.voters(cell))
        steps = [self._voter(variant, cell.task, spec) for variant, spec in voters]
        options = vote_options(self.config, cell.task, voters[0][1] if len(voters) == 1 else None)
        trials = []
        for at, outcome in enumerate(self.outcome(cell.task)):
            members = (step for own in steps for step in own[2 * at : 2 * at + 2])
            trials.append(Step(_voted, self.config.vote.rule, options, outcome, *members))
        return Step(
            _scored,
            self.judge(cell.task),
            HEADLINE[self.config.tasks[cell.task].kind],
            *trials,
            stage="cells",
            keep=True,
        )


def _voted(rule: str, options: dict[str, Any], split: tuple[pd.Index, Outcome], *members: Any) -> scoring.HeldOut:
    test, training = split
    if not any(len(scores.patients) for scores in members[1::2]):
        raise InputError("no voter could score a test patient: too few patients have its inputs and an outcome.")
    vote = fit_vote(rule, options, training, *members[::2])
    return scoring.HeldOut(
        vote.predict([scores.of(test) for scores in members[1::2]], len(test))[0].set_axis(test), vote
    )


def _scored(judge: Any, headline: str, *folds: scoring.HeldOut) -> tuple[dict[str, Any], np.ndarray]:
    """Every measure with its interval, and the headline measure in each resample."""
    scores = judge.score(folds)
    return {measure: interval(values) for measure, values in scores.items()}, scores[headline]
