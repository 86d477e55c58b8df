"""What `psn run` fits: the model for new patients, and one more for each test set."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from psn.config.schema import FUSED, Config
from psn.engine.steps import Step
from psn.errors import Problems, examples
from psn.explain import sheets
from psn.notes import Note
from psn.pipeline import predictions
from psn.pipeline.batch_check import batch_notes
from psn.pipeline.fitting import fit_learnt_fusion, rows_of
from psn.pipeline.missing import fit_weights
from psn.pipeline.parts import CLINICAL, Part
from psn.pipeline.reasons import Reasons, reasons_step
from psn.pipeline.reference_voter import ReferenceSpec
from psn.pipeline.voting import out_of_fold_prediction
from psn.store.manifest import Fit, FittedTask, NetworkEntry
from psn.study.build_plan import network_entry
from psn.study.outputs import Outputs
from psn.study.plan import StudyPlan
from psn.study.roster import Roster
from psn.study.sharing import kept_step
from psn.study.trial import Trial

log = logging.getLogger("psn")


def check_folds(study: StudyPlan, tasks: Sequence[str], problems: Problems) -> None:
    for problem in study.folds.problems(tasks, study.declared_groups):
        problems.add(study.fault(["evaluation", "folds"], problem))
    known = study.cohort.patients[:0].append([study.cohort.outcomes[task].patients for task in tasks])
    if len(blank := study.folds.unassigned.intersection(known)):
        column = study.config.evaluation.fold_column
        log.warning("%s is blank for %s, who take no part in the cross-validation.", column, examples(blank))


def fold_trial(study: StudyPlan, tasks: Sequence[str], test: pd.Index, config: Config | None = None) -> Trial:
    """On a graph of its own, which the store does not keep."""
    unused = test.append(study.folds.unassigned)
    graph = study.graph_without(unused, keep=False, config=config)
    return Trial(graph, test, study.training(tasks, unused), transductive=study.transductive)


class FitPlan:
    """The tasks that have voters, each with its roster.

    Attributes
    ----------
    final
        What the store keeps. New patients are always attached, so its voters train on extended features in every mode.
    trials
        One for each test set of the first repeat, which holds each patient out once.
    repeats, all_trials
        Those of every repeat of the outer folds.
    """

    def __init__(self, study: StudyPlan, rosters: dict[str, Roster]) -> None:
        self.study, self.rosters, self.tasks = study, rosters, list(rosters)
        test = study.cohort.test
        self.final = Trial(study.graph, test, study.training(self.tasks, test), transductive=False)
        self.trials = [self._trial(test) for test in study.test_sets()]
        self.repeats = [self.trials, *(list(map(self._trial, folds.values())) for folds in study.folds.repeats[1:])]
        self.all_trials = [trial for trials in self.repeats for trial in trials]
        self._are_all_held_out = len(self.trials) > 1 and not len(study.folds.unassigned)

    def _trial(self, test: pd.Index) -> Trial:
        study = self.study
        if not study.config.split:
            return fold_trial(study, self.tasks, test)
        if study.transductive:
            return Trial(study.graph, test, study.training(self.tasks, test), transductive=True)
        return self.final

    @property
    def described(self) -> Trial:
        """The trial whose models the results describe: the one that was scored or, after outer folds, the final one."""
        return self.trials[0] if len(self.trials) == 1 else self.final

    def vote(self, trial: Trial, task: str) -> Part:
        return trial.model(task, self.rosters[task])

    def predictor(self, trial: Trial, *, weighs_missing: bool = True) -> Part:
        """The part that gives every task's vote for a patient, with the layers used and the flags.

        To weigh the features that a patient lacks takes the reasons of all nodes, and changes no prediction.
        """
        votes = [self.vote(trial, task) for task in self.tasks]
        flagging = ("prepare", "correct", "attach")
        behind = {part.key: part for vote in votes for part in vote.upstream() if part.action in flagging}
        parts = [*votes, *behind.values(), *(self._counting_missing(trial) if weighs_missing else ())]
        return Part("tabulate", Step.given([part.name for part in parts], keep=trial.graph.keep), [CLINICAL, *parts])

    def _counting_missing(self, trial: Trial) -> Iterator[Part]:
        """For each layer, by the importance that its features have in this trial's own models."""
        importances = [
            Step(Reasons.importance, reasons_step(trial.explainer(task, roster), trial.tasks[task].nodes))
            for task, roster in self.rosters.items()
        ]
        for name, settings in self.study.config.layers.items():
            if settings.similarity not in ("gower", "precomputed") and any(
                name in roster.inputs for roster in self.rosters.values()
            ):
                layer = trial.graph.prepared(name)
                fitted = Step(fit_weights, name, trial.graph.nodes.through(layer), *importances, keep=trial.graph.keep)
                yield Part("count_missing", fitted, [layer], name)

    def reasons_of_nodes(self, task: str) -> Step:
        """By the stored model, which was trained on most of them."""
        return reasons_step(self.final.explainer(task, self.rosters[task]), self.study.graph.nodes)

    def reasons_of_test_set(self, trial: Trial, task: str) -> Step:
        return reasons_step(trial.explainer(task, self.rosters[task]), trial.patients, trial.test)

    @cached_property
    def predictions(self) -> Step:
        """Held-out predictions, and those for patients without a known outcome."""
        return Step(predictions.joined, *self._prediction_tables())

    def held_out_predictions(self, repeat: int = 0) -> Step:
        """Under outer folds, with each patient's `fold`."""
        tables = [
            Step(rows_of, trial.patients.through(self.predictor(trial)), trial.test, keep=True)
            for trial in self.repeats[repeat]
        ]
        if repeats := self.study.folds.repeats:
            tables = [Step(_with_fold, *pair) for pair in zip(tables, repeats[repeat], strict=True)]
        return Step(predictions.joined, *tables)

    def _prediction_tables(self) -> Iterator[Step]:
        if self.trials:
            yield self.held_out_predictions()
        cohort, nodes = self.study.cohort, self.study.graph.nodes
        others = cohort.patients.difference(cohort.test.append([trial.test for trial in self.trials]))
        trained_on = {task: plan.training.patients for task, plan in self.final.tasks.items()}
        if any(len(others.difference(known)) for known in trained_on.values()):
            table = Step(rows_of, nodes.through(self.predictor(self.final)), others)
            votes = (nodes.through(self.vote(self.final, task)) for task in self.tasks)
            yield Step(predictions.blank_known, table, trained_on, *votes)

    def entry(self, outputs: Outputs, results: Step) -> Fit:
        """For the manifest."""
        trained_on = self.study.cohort.test[:0].append([plan.training.patients for plan in self.final.tasks.values()])
        return Fit(
            results=outputs.key(results),
            steps=[],
            tasks={task: self._task_entry(task, outputs) for task in self.tasks},
            predictor=self.predictor(self.final).entries(outputs.key),
            networks=self._learnt_networks(outputs),
            trained_on=outputs.key(Step.given(trained_on.unique(), keep=True)),
            flags=outputs.key(Step(sheets.flag_sheet, self.study.ids, self.predictions, keep=True)),
        )

    def _learnt_networks(self, outputs: Outputs) -> dict[str, NetworkEntry]:
        """For each task the layers' networks, fused by the weights that its vote has learnt for the layers.

        Where reductions read outcomes, the fused network is a task's own already, and keeps that name.
        """
        study, entries = self.study, {}
        fusion = study.graph.builders[FUSED]
        if study.config.vote.rule == "stacked" and not fusion.reads_outcomes:
            networks = [study.graph.network(layer, None) for layer in fusion.layers]
            for task in self.tasks:
                name, vote = f"{FUSED}@{task}", self.vote(self.final, task).fitted
                fitted = Step(fit_learnt_fusion, fusion.layers, vote, *(part.fitted for part in networks), keep=True)
                entries[name] = network_entry(study, fusion, Part("attach", fitted, [*networks], name), {}, "", outputs)
        return entries

    def notes(self, task: str) -> Step:
        """What the stored model's parts have to say."""
        plan, vote = self.final.tasks[task], self.vote(self.final, task)
        voters = (plan.voter(spec).part.fitted for spec in self.rosters[task].members("vote"))
        covariates = (part.fitted for part in vote.upstream() if part.action == "prepare" and not part.name)
        inputs = [*self.rosters[task].inputs, *self.study.config.covariates_of(task)]
        of_batch = Step(batch_notes, inputs, self.described.patients.flags or {})
        return Step(_task_notes, of_batch, vote.fitted, next(covariates, None), *voters)

    def _task_entry(self, task: str, outputs: Outputs) -> FittedTask:
        plan, vote = self.final.tasks[task], self.vote(self.final, task)
        known = [spec.known for spec in self.rosters[task].members("vote") if isinstance(spec, ReferenceSpec)]
        return FittedTask(
            training_patients=len(plan.training.patients),
            scored_patients=len(self.study.tested(task).patients),
            vote=outputs.key(vote.fitted),
            voters=self.rosters[task].votes["vote"],
            sheet=outputs.key(self._sheet(task)),
            baseline_covariates=self.study.config.covariates_of(task),
            baselines={
                name: self.final.model(task, self.rosters[task], name).entries(outputs.key)
                for name in self.rosters[task].baselines
            },
            explainer=self.final.explainer(task, self.rosters[task]).entries(outputs.key),
            shared=outputs.key(kept_step(self.final, task, self.rosters[task])),
            borrowed_from=outputs.key(Step.given(np.concatenate(known), keep=True)) if known else None,
            reasons=outputs.key(self._reasons_sheet(task)),
            notes=outputs.value(self.notes(task)),
        )

    def _reasons_sheet(self, task: str) -> Step:
        """Those of the held-out prediction for whoever has one, and otherwise those of the stored model."""
        trials = self.trials or ([self.final] if len(self.final.test) and not self.study.transductive else [])
        found = [self.reasons_of_test_set(trial, task) for trial in trials]
        found += [self.reasons_of_nodes(task)] if not self._are_all_held_out else []
        return Step(sheets.reasons_sheet, self.study.ids, *found, keep=True)

    def _sheet(self, task: str) -> Step:
        """For everyone a prediction by models that never saw its outcome."""
        study, plan, vote = self.study, self.final.tasks[task], self.vote(self.final, task)
        bases = [("held out", trial.test) for trial in self.trials]
        found = [trial.patients.through(self.vote(trial, task)) for trial in self.trials]
        if not self._are_all_held_out:
            scores = (plan.voter(spec).out_of_fold for spec in self.rosters[task].members("vote"))
            bases.append(("out of fold", plan.training.patients))
            found.append(Step(out_of_fold_prediction, vote.fitted, plan.outcome, *scores))
            if len(plan.training.patients) < len(study.graph.node_ids):
                bases.append(("outcome not used", study.graph.node_ids))
                found.append(plan.nodes.through(vote))
        if not self.trials and len(study.cohort.test) and not study.transductive:
            bases.append(("held out", study.cohort.test))
            found.append(self.final.patients.through(vote))
        return Step(sheets.prediction_sheet, study.ids, self.rosters[task].votes["vote"], bases, *found, keep=True)


def _with_fold(table: pd.DataFrame, fold: int | str) -> pd.DataFrame:
    return table.assign(fold=fold)


def _task_notes(of_batch: list[Note], vote: Any, covariates: Any, *voters: Any) -> list[Note]:
    notes = [replace(note, text=f"covariates: {note.text}") for note in covariates.notes_] if covariates else []
    notes += [replace(note, text=f"{note.text} (voter {voter.spec.name})") for voter in voters for note in voter.notes_]
    if not vote.weights_.any():
        notes.append(Note("no voter beat chance out of fold, so everyone is given the cohort's average", "warning"))
    return [*of_batch, *notes]
