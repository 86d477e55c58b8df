"""A simulated study with a continuous task and competing risks, and ways to score a study without its report."""

from functools import cache

import numpy as np
from helpers import quick_study

import psn
from psn.analyses import tables
from psn.analyses.evaluation import scores
from psn.config.loading import load_config
from psn.engine.running import value_of
from psn.engine.steps import Step
from psn.errors import Problems
from psn.readers.cohort import read_cohort
from psn.study.fit_plan import FitPlan
from psn.study.plan import StudyPlan
from psn.study.roster import rosters_of

FEW_FEATURES = {"node2vec": False, "modularity": False, "centrality": False, "diffusion": {"columns": 20}}


TASKS = {
    "ic50": {"value": "ic50"},
    "relapse": {"time": "days", "event": "cause", "event_value": 1, "competing": [2], "horizons": [730, 1825]},
}


def study_of(*tasks, patients=180, **changes):
    """The subtype drives the value and the event, and age the competing event."""
    chosen = {name: TASKS[name] for name in tasks}
    config = quick_study(patients, tasks=chosen, vote={"folds": 3}, features=FEW_FEATURES) | changes
    del config["layers"]["methylation"]
    clinical, noise = config["clinical"]["path"], np.random.default_rng(0).normal(size=(2, patients))
    clinical["ic50"] = clinical["subtype"].map({"A": 0, "B": 2, "C": 5}) + clinical["age"] / 20 + noise[1]
    clinical["cause"] = clinical["died"] * (1 + (clinical["age"] + 5 * noise[0] > 66))
    return config


@cache
def default_run():
    """Tests must change neither the study nor its config."""
    config = study_of(*TASKS)
    return psn.run(config, progress=False), config


@cache
def plain_run():
    """Under outer folds and the soft vote, with a foreign regressor, no horizon and a single competing event."""
    voters = {"mine": {"models": ["ridge", "KNeighborsRegressor", "cox", "aft", "logistic"], "layers": "expression"}}
    config = study_of(*TASKS, patients=90, preset="none", features=[], voters=voters, split=None)
    config["tasks"]["relapse"] = TASKS["relapse"] | {"horizons": []}
    config["evaluation"] = {"folds": 2, "bootstrap": 20}
    config["compare"] = {"sources": "each", "features": "classical"}
    clinical = config["clinical"]["path"]
    clinical["cause"] = clinical["died"].mask(clinical.index == "SIM01", 2)
    return psn.run(config, progress=False), config


def of_task(table, task):
    return table[table["task"] == task]


def _fit(source):
    problems = Problems()
    config, fault = load_config(source, None, problems)
    study = StudyPlan(config, fault, read_cohort(config, [], problems), None)
    return FitPlan(study, rosters_of(config, study.tasks, study.feature_names, fault))


def held_out_vote(config):
    """Of a study with one task and a split."""
    fit = _fit(config)
    return value_of(fit.final.held_out(fit.vote(fit.final, *fit.tasks))).table


def scores_of(config):
    """The metrics and comparisons of a study with one task."""
    fit = _fit(config)
    return value_of(Step(tables.merged, *scores(fit, *fit.tasks)))
