"""`psn compare`: score a grid. Cells share folds and resamples, and equal steps of different cells are one."""

import logging
from functools import cache
from typing import Any

import numpy as np

from psn.analyses.evaluation import scorer_step
from psn.analyses.grid import Cell, Grid, Variant
from psn.analyses.grid_tables import grid_tables
from psn.engine.running import Runner
from psn.engine.steps import Failure, Step, kept_behind
from psn.errors import InputError, Problems, examples
from psn.measures.bootstrap import interval
from psn.pipeline.batch_check import batch_notes
from psn.pipeline.voting import trusted
from psn.store.manifest import Manifest, Results
from psn.study.checks import check_memory, check_tasks
from psn.study.command import Build
from psn.study.fit_plan import check_folds, fold_trial
from psn.study.plan import StudyPlan
from psn.study.trial import Trial
from psn.tasks.base import HeldOut, Scorer

log = logging.getLogger("psn")


class Compare(Build):
    def __init__(self, study: StudyPlan, jobs: int, problems: Problems) -> None:
        super().__init__(study, jobs, problems)
        self.config = study.config
        self.test_sets = study.test_sets() if study.tasks else []
        if not self.test_sets:
            raise study.fault(
                ["evaluation" if study.tasks else "tasks"], "a comparison needs a task, and test patients or folds."
            )
        check_tasks(study, study.tasks, problems)
        check_folds(study, study.tasks, problems)
        self.test_sets += [test for folds in study.folds.repeats[1:] for test in folds.values()]
        self.grid = Grid(self.config, study.tasks, study.feature_names, study.fault)
        self.pipelines = dict(self.grid.crossed())
        if not self.pipelines:
            raise study.fault(["compare"], f"no model, with its reduction, suits the task {examples(study.tasks)}.")
        if left_out := set(study.tasks) - {cell.task for cell in self.pipelines}:
            log.warning("No model of the grid suits the task %s, so it is left out.", examples(sorted(left_out)))
        for network in self.grid.networks:
            variant = Variant(next(iter(self.grid.reductions)), network, tuple(self.config.layers), "")
            check_memory(self.grid.config_of(variant), len(study.graph.node_ids), jobs, problems)
        self.trials, self.scorer = cache(self._trials), cache(self._scorer)

    def execute(self, runner: Runner) -> Manifest:
        outputs, manifest = self.planned()
        self.keep_fit(runner.store, manifest)
        manifest = outputs.completed(manifest, runner)
        self._warn_of_batch(runner)
        cells = {cell: self._cell(cell) for cell in dict.fromkeys(self.pipelines.values())}
        job = runner.run(cells.values(), tolerant=True)
        scores = {cell: job[step] for cell, step in cells.items()}
        if failures := [found.message for found in scores.values() if isinstance(found, Failure)]:
            if len(failures) == len(scores):
                raise InputError(f"Every cell of the grid failed. The first: {failures[0]}")
            log.warning(
                "%d of %d cells failed; grid.csv says why. The first: %s", len(failures), len(scores), failures[0]
            )
        measures = {name: task.headline for name, task in self.config.tasks.items()}
        tables = Step.given(grid_tables(self.pipelines, scores, measures), keep=True)
        runner.run([tables])
        manifest.comparison = Results(tables.key, kept_behind([tables, *cells.values()]))
        return manifest

    def _warn_of_batch(self, runner: Runner) -> None:
        if self.config.split and (flags := self.study.graph.batch(self.test_sets[0], self.study.transductive).flags):
            notes = Step(batch_notes, [*self.config.layers, *self.config.all_covariates], flags)
            for note in runner.run([notes])[notes]:
                log.warning("%s.", note.text)

    def _trials(self, variant: Variant) -> list[Trial]:
        study, config = self.study, self.grid.config_of(variant)
        return [fold_trial(study, study.tasks, test, config) for test in self.test_sets]

    def _scorer(self, task: str) -> Step:
        if not len((tested := self.study.tested(task)).patients):
            raise self.study.fault(["tasks", task], "no test patient has its outcome, so nothing can be compared.")
        return scorer_step(self.config, self.config.tasks[task], tested)

    def _cell(self, cell: Cell) -> Step:
        variants, specs = zip(*self.grid.voters(cell), strict=True)
        test_sets = []
        for trials in zip(*map(self.trials, variants), strict=True):  # of one test set, on each voter's graph
            members = [trial.tasks[cell.task].voter(spec) for trial, spec in zip(trials, specs, strict=True)]
            vote = trials[0].tasks[cell.task].vote(members, alone=len(members) == 1)
            test_sets.append(trials[0].held_out(vote, [trial.patients for trial in trials]))
        headline = self.config.tasks[cell.task].headline
        return Step(_scored, self.scorer(cell.task), headline, *test_sets, stage="cells", keep=True)


def _scored(scorer: Scorer, headline: str, *test_sets: HeldOut) -> tuple[dict[str, Any], np.ndarray]:
    """Every measure with its interval, and the headline measure in each resample."""
    if not all(held_out.is_supported for held_out in test_sets):
        raise InputError("no voter could score a test patient: too few patients have its inputs and an outcome.")
    resampled = trusted(scorer.score(test_sets), test_sets)
    return {measure: interval(values) for measure, values in resampled.items()}, resampled[headline]
