"""`psn run`: fit the tasks, and gather the tables of every analysis."""

import logging
from collections.abc import Callable, Iterable

from psn.analyses import (
    evaluation,
    fold_tables,
    importance,
    layer_worth,
    presence,
    review,
    selection,
    shared_model,
    signatures,
    tables,
    weights,
)
from psn.engine.running import Runner
from psn.engine.steps import Step
from psn.errors import Problems
from psn.store.manifest import Manifest
from psn.study.checks import check_tasks
from psn.study.command import Build
from psn.study.fit_plan import FitPlan, check_folds
from psn.study.plan import StudyPlan
from psn.study.references import borrowed_voters
from psn.study.roster import Roster, rosters_of

# For one task of a fit, steps that each give tables by name. Tables with the same name are stacked.
Analysis = Callable[[FitPlan, str], Iterable[Step]]
ANALYSES: list[Analysis] = [
    evaluation.scores,
    review.review,
    fold_tables.fold_scores,
    weights.vote_weights,
    layer_worth.layer_worth,
    shared_model.shared_model_loss,
    presence.presence,
    importance.importance,
    weights.pathway_ranking,
    selection.selected_features,
    signatures.signatures,
    selection.enrichment_of_selections,
]
log = logging.getLogger("psn")


class Run(Build):
    def __init__(self, study: StudyPlan, jobs: int, problems: Problems) -> None:
        self.study, self.rosters = study, dict[str, Roster]()
        with problems:
            borrowed = borrowed_voters(study, problems)
            self.rosters = rosters_of(study.config, study.tasks, study.feature_names, study.fault, borrowed)
        self.tasks = list(self.rosters or study.tasks)
        check_tasks(study, self.tasks, problems)
        check_folds(study, self.tasks, problems)
        for task, roster in self.rosters.items():
            review.check_columns(study, task, roster.models, problems)

    def execute(self, runner: Runner) -> Manifest:
        if not self.rosters:
            log.warning("The config has no tasks, so only the networks are built.")
            return super().execute(runner)
        outputs, manifest = self.planned()
        self.keep_comparison(runner.store, manifest, may_drop=True)
        fit = FitPlan(self.study, self.rosters)
        found = [step for task in fit.tasks for analysis in ANALYSES for step in analysis(fit, task)]
        found += fold_tables.repeated_predictions(fit)
        manifest.fit = fit.entry(outputs, Step(tables.results, fit.predictions, *found, keep=True))
        for task, entry in manifest.fit.tasks.items():
            entry.presence_notes = outputs.value(presence.notes_step(fit, task))
        manifest.fit.steps = outputs.kept()
        return outputs.completed(manifest, runner)
