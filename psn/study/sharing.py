"""The steps that fit a trial's shared model."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from psn.engine.steps import Step
from psn.outcomes import Outcome
from psn.pipeline.parts import CLINICAL, Part, Patients
from psn.sharing.kept import packed
from psn.sharing.model import designs
from psn.sharing.stand_in import Design, StandIn, VoterScores, fit_stand_in
from psn.sharing.tables import SharedTable, shared_table
from psn.study.roster import Roster
from psn.study.trial import Trial
from psn.tasks.base import Task


def tables_step(trial: Trial, task: str) -> Step:
    """The shared preparation of the layers and of the task's covariates, by name.

    A precomputed layer is left out, since its columns are patients.
    """
    graph = trial.graph
    parts = {name: graph.prepared(name) for name in graph.config.layers if name not in graph.precomputed}
    if covariates := graph.config.covariates_of(task):
        parts[CLINICAL] = graph.covariates(covariates)
    return Step(by_name, list(parts), *(_table_step(name, part, graph.nodes) for name, part in parts.items()))


def sources_step(patients: Patients) -> Step:
    return Step(by_name, list(patients.tables), *patients.tables.values())


def stand_in_step(trial: Trial, task: str, roster: Roster, model: str = "vote") -> Step:
    plan = trial.tasks[task]
    voters = [plan.voter(spec) for spec in roster.members(model)]
    scores = (Step(VoterScores, own.spec, plan.nodes.through(own.part), own.out_of_fold) for own in voters)
    of_nodes = Step(_designs, tables_step(trial, task), sources_step(trial.graph.nodes))
    return Step(_stand_in, plan.task, trial.model(task, roster, model).fitted, plan.outcome, of_nodes, *scores)


def kept_step(trial: Trial, task: str, roster: Roster) -> Step:
    """What the store keeps for `psn export --model`: the task and its layers, as JSON."""
    plan, stand_ins = trial.tasks[task], (stand_in_step(trial, task, roster, model) for model in ("vote", "clinical"))
    return Step(packed, plan.task, len(plan.training.patients), tables_step(trial, task), *stand_ins, keep=True)


def by_name(names: Sequence[str], *values: Any) -> dict[str, Any]:
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


def _table_step(name: str, prepared: Part, nodes: Patients) -> Step:
    fitted = {part.action: part.fitted for part in prepared.upstream()}
    return Step(shared_table, nodes.through(name), fitted["prepare"], fitted.get("normalize"))


def _designs(tables: dict[str, SharedTable], sources: dict[str, pd.DataFrame]) -> dict[str, Design]:
    return designs(tables, {name: shared.prepared(name, sources[name]) for name, shared in tables.items()})


def _stand_in(task: Task, vote: Any, outcome: Outcome, of_nodes: dict[str, Design], *voters: VoterScores) -> StandIn:
    return fit_stand_in(task, vote, outcome, voters, of_nodes)
