"""What held-out patients lose when the shared model stands in for the vote."""

from collections.abc import Iterator

import pandas as pd

from psn.analyses.evaluation import score, scorer_step
from psn.analyses.tables import Tables
from psn.engine.steps import Step
from psn.measures.bootstrap import interval
from psn.pipeline.voting import held_out
from psn.sharing.model import scores_of
from psn.sharing.stand_in import StandIn
from psn.study.fit_plan import FitPlan
from psn.study.sharing import sources_step, stand_in_step, tables_step
from psn.tasks.base import Resampled


def shared_model_loss(fit: FitPlan, task: str) -> Iterator[Step]:
    """Each trial fits its own shared model, which then reads the test patients as a model file would."""
    config, tested = fit.study.config, fit.study.tested(task)
    if not len(tested.patients):
        return
    whole, shared = [], []
    for trial in fit.all_trials:
        vote, stand_in = fit.vote(trial, task), stand_in_step(trial, task, fit.rosters[task])
        scores = Step(scores_of, stand_in, tables_step(trial, task), sources_step(trial.patients))
        last = Step(StandIn.vote, stand_in, config.tasks[task])
        whole.append(trial.held_out(vote))
        shared.append(Step(held_out, last, trial.test, trial.patients.shifted(vote), scores))
    scorer = scorer_step(config, config.tasks[task], tested)
    resampled = (Step(score, scorer, *test_sets, stage="scores") for test_sets in (whole, shared))
    yield Step(_loss, task, config.tasks[task].headline, len(tested.patients), *resampled)


def _loss(task: str, measure: str, patients: int, whole: Resampled, shared: Resampled) -> Tables:
    loss, lower, upper = interval(whole[measure] - shared[measure])
    row = {"task": task, "measure": measure, "patients": patients, "vote": whole[measure][0]}
    row |= {"shared": shared[measure][0], "loss": loss, "lower": lower, "upper": upper}
    return {"shared_model": pd.DataFrame([row])}
