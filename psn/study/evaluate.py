"""The steps that fit a study's tasks, predict its held-out patients and score them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from psn.explain import sheets
from psn.outcomes import Outcome, Survival
from psn.report.summary import HEADLINE
from psn.study import findings, scoring, tables
from psn.study.config import PATHWAYS
from psn.study.findings_plan import finding_steps, search_scores
from psn.study.fitting import rows_of
from psn.study.parts import Patients
from psn.study.pathways import ranking
from psn.study.plan import GraphPlan
from psn.study.roster import BASELINES, Roster
from psn.study.schema import Config
from psn.study.sheet_plan import out_of_fold_prediction
from psn.study.steps import Step
from psn.study.task_plan import TaskPlan, prediction_table

if TYPE_CHECKING:
    from psn.study.runner import StudyPlan


class Trial(NamedTuple):
    """One test set, and the tasks fitted without its outcomes."""

    test: pd.Index
    patients: Patients
    tasks: dict[str, TaskPlan]


def judge_step(config: Config, task: str, outcome: Outcome) -> Step:
    shared = Step.given(outcome, is_outcome=True), config.evaluation.bootstrap, config.seed
    if outcome.kind == "label":
        return Step(scoring.LabelJudge, *shared)
    year = config.tasks[task].year or 1
    return Step(scoring.SurvivalJudge, *shared, config.horizons_of(task), year, config.evaluation.rmse)


class Evaluation:
    def __init__(self, study: "StudyPlan", rosters: dict[str, Roster]) -> None:
        self.study, self.rosters = study, rosters
        self.config, self.cohort = study.config, study.cohort
        # New patients are always attached, so their voters train on extended features in every mode.
        self.final = self._fit(study.graph, self.cohort.test, study.graph.nodes)
        self.predictor = prediction_table(list(self.final.values()))
        self.trials = [self._trial(test) for test in study.test_sets()]
        self.rows: list[Step] = []  # of metrics.csv
        self.tables: list[Step] = []  # each gives further tables by name

    def manifest(self) -> dict[str, Any]:
        patterns = {name: layer.gene_pattern for name, layer in self.config.layers.items()}
        annotation = Step.given(findings.Annotation(self.cohort.gene_sets, patterns))
        for task in self.final:
            self._score(task)
            self._describe(task, annotation)
        trained_on = self.cohort.test[:0].append([plan.training.patients for plan in self.final.values()])
        metrics, predictions = (
            Step(scoring.metrics_table, *self.rows),
            Step(tables.predictions_table, *self._predictions()),
        )
        return {
            "tasks": {task: self._entry(plan) for task, plan in self.final.items()},
            "trained_on": Step.given(trained_on.unique(), keep=True),
            "flags": Step(sheets.flag_sheet, self.study.ids, predictions, keep=True),
            "predictor": self.predictor.to_json(),
            "results": Step(tables.results, metrics, predictions, *self.tables, keep=True),
        }

    def _entry(self, plan: TaskPlan) -> dict[str, Any]:
        voters = (plan.voter(name)[0].fitted for name in plan.roster.votes["vote"])
        covariates = (part.fitted for part in plan.model("vote").upstream() if part.move == "prepare" and not part.name)
        return {
            "kind": plan.training.kind,
            "training_patients": len(plan.training.patients),
            "scored_patients": len(self._scored(plan.task).patients),
            "vote": plan.model("vote").fitted,
            "voters": plan.roster.votes["vote"],
            "sheet": self._sheet(plan),
            "notes": Step(tables.task_notes, plan.model("vote").fitted, next(covariates, None), *voters),
        }

    def _sheet(self, plan: TaskPlan) -> Step:
        """For everyone a prediction by models that never saw its outcome."""
        vote, voters = plan.model("vote"), plan.roster.votes["vote"]
        bases = [("held out", trial.test) for trial in self.trials]
        found = [trial.patients.through(trial.tasks[plan.task].model("vote")) for trial in self.trials]
        if len(self.trials) < 2:
            bases.append(("out of fold", plan.training.patients))
            found.append(
                Step(out_of_fold_prediction, vote.fitted, plan.outcome, *(plan.voter(name)[1] for name in voters))
            )
            if len(plan.training.patients) < len(self.study.graph.node_ids):
                bases.append(("outcome not used", self.study.graph.node_ids))
                found.append(plan.nodes.through(vote))
        if not self.trials and len(self.cohort.test) and not self.study.transductive:
            bases.append(("held out", self.cohort.test))
            found.append(self.study.graph.patients(self.cohort.test).through(vote))
        return Step(sheets.prediction_sheet, self.study.ids, voters, bases, *found, keep=True)

    def _fit(self, graph: GraphPlan, test: pd.Index, nodes: Patients) -> dict[str, TaskPlan]:
        return {
            task: TaskPlan(graph, task, roster, self.study.training(task, test), nodes)
            for task, roster in self.rosters.items()
        }

    def _trial(self, test: pd.Index) -> Trial:
        graph = self.study.graph if self.config.split else self.study.graph_without(test, keep=False)
        nodes, patients = self.study.views(graph, test)
        return Trial(test, patients, self.final if nodes is self.study.graph.nodes else self._fit(graph, test, nodes))

    def _scored(self, task: str) -> Outcome:
        """The outcomes of all test patients. No step that fits is ever handed these."""
        return self.cohort.outcomes[task].among(self.cohort.test[:0].append([trial.test for trial in self.trials]))

    def _score(self, task: str) -> None:
        if not len((outcome := self._scored(task)).patients):
            return
        judge, scores, low_survival = judge_step(self.config, task, outcome), {}, []
        for model in self.final[task].models:
            parts = [(trial, trial.tasks[task].model(model)) for trial in self.trials]
            folds = [
                Step(scoring.held_out, trial.patients.through(part), trial.test, part.fitted) for trial, part in parts
            ]
            scores[model] = Step(scoring.score, judge, *folds, stage="scores")
            self.rows.append(Step(scoring.metric_rows, task, model, scores[model]))
            if isinstance(outcome, Survival) and model == "vote":
                curves = Step(scoring.survival_curves, *folds)
                self.tables.append(Step(tables.labelled, task, model, "survival_curves", curves))
            if isinstance(outcome, Survival):
                low_survival.append(
                    Step(tables.labelled, task, model, "low_survival", Step(scoring.low_survival, judge, *folds))
                )
                if (
                    model in self.rosters[task].voters
                    and self.rosters[task].voters[model].searches
                    and outcome.has_two_groups
                ):
                    self._score_risk_classifier(task, model, outcome)
        self.tables.append(Step(scoring.adjusted, Step(tables.merged, *low_survival)))
        for baseline in BASELINES:
            found = Step(scoring.comparison, HEADLINE[outcome.kind], baseline, scores["vote"], scores[baseline])
            self.tables.append(Step(tables.labelled, task, "vote", "comparisons", found))

    def _score_risk_classifier(self, task: str, name: str, outcome: Survival) -> None:
        """Each test set meets the classifier on the signature that was chosen without it."""
        folds = []
        for trial in self.trials:
            plan = trial.tasks[task]
            part = plan.voter(name)[0]
            views = [*map(plan.nodes.through, part.inputs), *map(trial.patients.through, part.inputs)]
            folds.append(
                Step(scoring.HeldOut, Step(findings.classify_subgroup, part.fitted, plan.outcome, trial.test, *views))
            )
        scores = Step(
            scoring.score, judge_step(self.config, task, findings.subgroup_labels(outcome)), *folds, stage="scores"
        )
        self.rows.append(Step(scoring.metric_rows, task, f"{name}.naive_bayes", scores))

    def _describe(self, task: str, annotation: Step) -> None:
        """Of the model that was scored or, after outer folds, of the one fitted to everyone."""
        single = self.trials[0] if len(self.trials) == 1 else None
        plan = single.tasks[task] if single else self.final[task]
        weights = Step(tables.weights_table, plan.roster.votes["vote"], plan.model("vote").fitted)
        self.tables.append(Step(tables.labelled, task, "vote", "weights", weights))
        if self.config.has_pathways:
            networks = (plan.graph.network(PATHWAYS, outcome).fitted for outcome in [plan.outcome, *plan.fold_outcomes])
            self.tables.append(Step(tables.labelled, task, PATHWAYS, "pathways", Step(ranking, *networks)))
        self.tables += finding_steps(plan, annotation, (single.patients, self._scored(task)) if single else None)
        for name, spec in plan.roster.voters.items():
            for measure, value in search_scores(plan, spec).items() if spec.searches else ():
                self.rows.append(Step(scoring.plain_row, task, name, measure, value))

    def _predictions(self) -> Iterator[Step]:
        for test, patients, tasks in self.trials:
            yield Step(rows_of, patients.through(prediction_table(list(tasks.values()))), test, keep=True)
        if len(self.trials) > 1:  # outer folds hold everyone out once
            return
        others, nodes = self.cohort.patients.difference(self.cohort.test), self.study.graph.nodes
        trained_on = {task: plan.training.patients for task, plan in self.final.items()}
        if any(len(known) < len(others) for known in trained_on.values()):
            votes = (nodes.through(plan.model("vote")) for plan in self.final.values())
            yield Step(tables.blank_known, Step(rows_of, nodes.through(self.predictor), others), trained_on, *votes)
