"""Held-out predictions become scores, for `psn run` and `psn validate` alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from psn.analyses import tables
from psn.analyses.tables import COMPARISON_COLUMNS, METRIC_COLUMNS, Tables
from psn.config.schema import Config
from psn.engine.steps import Step
from psn.measures.bootstrap import interval
from psn.outcomes import Outcome
from psn.pipeline.voting import trusted
from psn.study.fit_plan import FitPlan
from psn.tasks.base import HeldOut, Resampled, Scorer, Task, repeats_of
from psn.tasks.settings import EvaluationSettings


@dataclass(eq=False)
class Evaluation:
    """One task's held-out predictions and the outcomes that they meet.

    Attributes
    ----------
    held_out
        By model, a step that gives a `HeldOut` for each test set. The task's prediction is ``vote``.
    baselines
        The models that it is compared with.
    clinical
        As text: the `covariates`, and the columns that the task names under `by` and `compare_with`.
    references
        For each test set, its patients and the outcomes from which an existing score's direction is taken.
    """

    name: str
    task: Task
    settings: EvaluationSettings
    seed: int
    tested: Outcome
    held_out: dict[str, list[Step]]
    baselines: list[str]
    clinical: pd.DataFrame
    covariates: list[str]
    categorical: list[str]
    references: list[tuple[pd.Index, Outcome]]

    @cached_property
    def scorer(self) -> Step:
        return self.scorer_among(self.tested.patients)

    def scorer_among(self, patients: pd.Index) -> Step:
        tested = Step.given(self.tested.among(patients), is_outcome=True)
        return Step(_scorer, self.task, tested, self.settings, self.seed)

    def scores(self, model: str, scorer: Step) -> Step:
        return Step(score, scorer, *self.held_out[model], stage="scores")


def evaluation_of(fit: FitPlan, task: str) -> Evaluation:
    config, roster, trials = fit.study.config, fit.rosters[task], fit.all_trials
    return Evaluation(
        name=task,
        task=config.tasks[task],
        settings=config.evaluation,
        seed=config.seed,
        tested=fit.study.tested(task),
        held_out={
            model: [trial.held_out(trial.model(task, roster, model)) for trial in trials] for model in roster.models
        },
        baselines=roster.baselines,
        clinical=fit.study.cohort.columns,
        covariates=config.covariates_of(task),
        categorical=config.categorical,
        references=[(trial.test, trial.tasks[task].training) for trial in trials],
    )


def scores(fit: FitPlan, task: str) -> Iterator[Step]:
    if len(fit.study.tested(task).patients):
        yield from scored(evaluation_of(fit, task))


def scored(evaluation: Evaluation) -> Iterator[Step]:
    """Every model's measures, the tables of the task's kind, and the vote against its baselines."""
    task, scorer, resampled, of_kind = evaluation.name, evaluation.scorer, {}, []
    for model, test_sets in evaluation.held_out.items():
        resampled[model] = evaluation.scores(model, scorer)
        yield Step(metric_rows, task, model, resampled[model])
        of_kind.append(Step(_tables_of_kind, task, model, scorer, *test_sets))
    yield Step(_across_models, scorer, *of_kind)
    for baseline in evaluation.baselines:
        yield Step(comparison, task, evaluation.task.headline, baseline, resampled["vote"], resampled[baseline])


def scorer_step(config: Config, task: Task, tested: Outcome) -> Step:
    return Step(_scorer, task, Step.given(tested, is_outcome=True), config.evaluation, config.seed)


def _scorer(task: Task, tested: Outcome, evaluation: EvaluationSettings, seed: int) -> Scorer:
    return task.scorer(tested, evaluation, seed)


def score(scorer: Scorer, *test_sets: HeldOut) -> Resampled:
    return trusted(scorer.score(test_sets), test_sets)


def metric_rows(task: str, model: str, resampled: Resampled) -> Tables:
    rows = [[task, model, measure, *interval(values)] for measure, values in resampled.items()]
    return {"metrics": pd.DataFrame(rows, columns=METRIC_COLUMNS)}


def _tables_of_kind(task: str, model: str, scorer: Scorer, *test_sets: HeldOut) -> Tables:
    if any(held_out.is_shifted for held_out in test_sets):  # these tables rest on more than a ranking
        return {}
    return tables.labelled(task, model, scorer.tables(repeats_of(test_sets)[0], is_vote=model == "vote"))


def _across_models(scorer: Scorer, *of_models: Tables) -> Tables:
    return scorer.across_models(tables.merged(*of_models))


def comparison(task: str, measure: str, baseline: str, ours: Resampled, theirs: Resampled) -> Tables:
    """The vote minus a baseline, on the same resamples."""
    row = [task, "vote", baseline, measure, *interval(ours[measure] - theirs[measure])]
    return {"comparisons": pd.DataFrame([row], columns=COMPARISON_COLUMNS)}
