"""Held-out predictions become scores. Only here and in a signature's tables do test outcomes come in."""

from collections.abc import Iterator

import pandas as pd

from psn.analyses import tables
from psn.analyses.tables import METRIC_COLUMNS, Tables
from psn.config.schema import Config
from psn.engine.steps import Step
from psn.measures.bootstrap import interval
from psn.outcomes import Outcome
from psn.pipeline.voting import trusted
from psn.study.fit_plan import FitPlan
from psn.tasks.base import HeldOut, Resampled, Scorer, Task
from psn.tasks.settings import EvaluationSettings


def scores(fit: FitPlan, task: str) -> Iterator[Step]:
    """Every model's measures, the tables of the task's kind, and the vote against its baselines."""
    config, roster, tested = fit.study.config, fit.rosters[task], fit.study.tested(task)
    if not len(tested.patients):
        return
    scorer, resampled, of_kind = scorer_step(config, config.tasks[task], tested), {}, []
    for model in roster.models:
        test_sets = [trial.held_out(trial.model(task, roster, model)) for trial in fit.trials]
        resampled[model] = Step(score, scorer, *test_sets, stage="scores")
        yield Step(metric_rows, task, model, resampled[model])
        of_kind.append(Step(_tables_of_kind, task, model, scorer, *test_sets))
    yield Step(_across_models, scorer, *of_kind)
    for baseline in roster.baselines:
        yield Step(_comparison, task, config.tasks[task].headline, baseline, resampled["vote"], resampled[baseline])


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
    return tables.labelled(task, model, scorer.tables(test_sets, is_vote=model == "vote"))


def _across_models(scorer: Scorer, *of_models: Tables) -> Tables:
    return scorer.across_models(tables.merged(*of_models))


def _comparison(task: str, measure: str, baseline: str, ours: Resampled, theirs: Resampled) -> Tables:
    """The vote minus a baseline, on the same resamples."""
    difference, lower, upper = interval(ours[measure] - theirs[measure])
    row = {"baseline": baseline, "measure": measure, "difference": difference, "lower": lower, "upper": upper}
    return tables.labelled(task, "vote", {"comparisons": pd.DataFrame([row])})
