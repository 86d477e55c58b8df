"""What each layer is worth: how much of the headline score the held-out patients lose when they come without it."""

from collections.abc import Iterator

import pandas as pd

from psn.analyses.evaluation import score, scorer_step
from psn.analyses.tables import Tables
from psn.engine.steps import Step
from psn.measures.bootstrap import interval
from psn.pipeline.reasons import input_label
from psn.study.fit_plan import FitPlan
from psn.tasks.base import Resampled


def layer_worth(fit: FitPlan, task: str) -> Iterator[Step]:
    """Transductive test patients are nodes, whose layers have shaped the graph and cannot be taken from them."""
    config, roster, tested = fit.study.config, fit.rosters[task], fit.study.tested(task)
    if fit.study.transductive or not len(tested.patients):
        return
    trials = fit.all_trials
    scorer, votes = scorer_step(config, config.tasks[task], tested), [fit.vote(trial, task) for trial in trials]
    whole = Step(score, scorer, *(trial.held_out(vote) for trial, vote in zip(trials, votes, strict=True)))
    for name in roster.inputs:
        if [layer for layer in roster.inputs if layer] == [name]:
            # Voters that join the only layer with covariates would fall silent, and it would get their credit.
            test_sets = [trial.held_out(trial.model(task, roster, "clinical")) for trial in trials]
        else:
            test_sets = [trial.held_out(vote, without=name) for trial, vote in zip(trials, votes, strict=True)]
        lacking = Step(score, scorer, *test_sets, stage="scores")
        yield Step(_worth, task, input_label(name, list(config.layers)), config.tasks[task].headline, whole, lacking)


def _worth(task: str, name: str, measure: str, whole: Resampled, lacking: Resampled) -> Tables:
    row = {"task": task, "input": name} | interval(whole[measure] - lacking[measure])._asdict()
    return {"layers": pd.DataFrame([row])}
