"""The steps that fit a study's tasks, predict its held-out patients and score them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from psn.folds import stratified_folds
from psn.measures.bootstrap import resample_counts
from psn.study import scoring
from psn.study.engine import Step
from psn.study.fitting import rows_of
from psn.study.parts import Patients
from psn.study.plan import GraphPlan
from psn.study.roster import Roster
from psn.study.task_plan import TaskPlan, prediction_table

if TYPE_CHECKING:
    from psn.study.runner import StudyPlan


class Trial(NamedTuple):
    """One test set, and the tasks fitted without its outcomes."""

    test: pd.Index
    patients: Patients
    tasks: dict[str, TaskPlan]


class Evaluation:
    def __init__(self, study: "StudyPlan", rosters: dict[str, Roster]) -> None:
        self.study, self.rosters = study, rosters
        self.config, self.cohort = study.config, study.cohort
        # New patients are always attached, so their voters train on extended features in every mode.
        self.final = self._fit(study.graph, self.cohort.test, study.graph.nodes)
        self.predictor = prediction_table(list(self.final.values()))
        self.trials = [self._trial(test) for test in self._test_sets()]

    def manifest(self) -> dict[str, Any]:
        tasks = {
            name: {
                "kind": plan.training.kind,
                "training_patients": len(plan.training.patients),
                "scored_patients": len(self._scored(name).patients),
                "notes": Step(
                    scoring.task_notes,
                    plan.model("vote").fitted,
                    *(plan.voter(voter)[0].fitted for voter in plan.roster.votes["vote"]),
                ),
            }
            for name, plan in self.final.items()
        }
        reported = self.trials[0].tasks if len(self.trials) == 1 else self.final
        weights = (
            Step(scoring.weights_table, name, plan.roster.votes["vote"], plan.model("vote").fitted)
            for name, plan in reported.items()
        )
        results = {
            "metrics": Step(scoring.metrics_table, *self._scores(), keep=True),
            "predictions": Step(scoring.predictions_table, *self._predictions(), keep=True),
            "weights": Step(scoring.stacked, *weights, keep=True),
        }
        trained_on = (
            self.cohort.test[:0].append([plan.training.patients for plan in self.final.values()]).unique()
        )
        return {
            "tasks": tasks,
            "trained_on": Step.given(trained_on, keep=True),
            "predictor": self.predictor.to_json(),
            "results": results,
        }

    def _fit(self, graph: GraphPlan, test: pd.Index, nodes: Patients) -> dict[str, TaskPlan]:
        return {
            task: TaskPlan(graph, task, roster, self.study.training(task, test), nodes)
            for task, roster in self.rosters.items()
        }

    def _test_sets(self) -> list[pd.Index]:
        """The config's test patients, or else outer folds that all tasks share."""
        if self.config.evaluation.mode == "none":
            return []
        if self.config.split:
            return [self.cohort.test]
        strata = [
            pd.Series(outcome.strata, outcome.patients).reindex(self.cohort.patients, fill_value=-1)
            for outcome in self.cohort.outcomes.values()
        ]
        (folds,) = stratified_folds(np.array(strata), self.config.evaluation.folds, self.config.seed + 1)
        return [self.cohort.patients[folds == fold] for fold in np.unique(folds)]

    def _trial(self, test: pd.Index) -> Trial:
        graph = self.study.graph if self.config.split else self.study.graph_without(test, keep=False)
        if self.study.transductive:
            everyone = graph.patients(self.cohort.patients, are_nodes=True, in_graph=True)
            return Trial(test, everyone, self._fit(graph, test, everyone))
        return Trial(
            test,
            graph.patients(test),
            self.final if self.config.split else self._fit(graph, test, graph.nodes),
        )

    def _scored(self, task: str) -> Any:
        """The outcomes of all test patients. They go to the scoring steps and nowhere else."""
        return self.cohort.outcomes[task].among(
            self.cohort.test[:0].append([trial.test for trial in self.trials])
        )

    def _scores(self) -> Iterator[Step]:
        for task, final in self.final.items():
            if not len((scored := self._scored(task)).patients):
                continue
            outcome = Step.given(scored, is_outcome=True)
            counts = Step(
                resample_counts, len(scored.patients), self.config.evaluation.bootstrap, self.config.seed
            )
            for model in final.models:
                held_out = (
                    Step(scoring.held_out, trial.patients.through(trial.tasks[task].model(model)), trial.test)
                    for trial in self.trials
                )
                yield Step(scoring.score_model, task, model, outcome, counts, *held_out, stage="scores")

    def _predictions(self) -> Iterator[Step]:
        for test, patients, tasks in self.trials:
            yield Step(rows_of, patients.through(prediction_table(list(tasks.values()))), test, keep=True)
        if len(self.trials) > 1:  # outer folds hold everyone out once
            return
        others, nodes = self.cohort.patients.difference(self.cohort.test), self.study.graph.nodes
        trained_on = {task: plan.training.patients for task, plan in self.final.items()}
        if any(len(known) < len(others) for known in trained_on.values()):
            votes = (nodes.through(plan.model("vote")) for plan in self.final.values())
            yield Step(
                scoring.blank_known, Step(rows_of, nodes.through(self.predictor), others), trained_on, *votes
            )
