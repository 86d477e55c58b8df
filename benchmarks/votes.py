"""Scoring a study's votes by the steps of `psn run`, without those for its store, its single voters and its report."""

from psn.analyses import tables
from psn.analyses.evaluation import scores
from psn.config.loading import load_config
from psn.engine.running import value_of
from psn.engine.steps import Step
from psn.errors import Problems
from psn.readers.cohort import read_cohort
from psn.study.fit_plan import FitPlan
from psn.study.plan import StudyPlan
from psn.study.references import borrowed_voters
from psn.study.roster import Roster, rosters_of


def planned(source):
    problems = Problems()
    config, fault = load_config(source, None, problems)
    return StudyPlan(config, fault, read_cohort(config, [], problems), None)


class Votes(Roster):
    @property
    def models(self):
        return list(self.votes)


def fit_of_votes(source):
    study = planned(source)
    problems = Problems()
    borrowed = borrowed_voters(study, problems)
    problems.check()
    rosters = rosters_of(study.config, study.tasks, study.feature_names, study.fault, borrowed)
    return FitPlan(study, {task: Votes(roster.voters, roster.votes) for task, roster in rosters.items()})


def metrics_of_votes(source):
    fit = fit_of_votes(source)
    return value_of(Step(tables.merged, *(step for task in fit.tasks for step in scores(fit, task))))["metrics"]
