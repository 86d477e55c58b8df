"""The steps that describe what a task's voters selected."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from psn import registry
from psn.outcomes import Outcome, Survival
from psn.study import findings, tables, voter
from psn.study.parts import Patients
from psn.study.roster import VoterSpec
from psn.study.steps import Step
from psn.study.task_plan import TaskPlan


def finding_steps(plan: TaskPlan, annotation: Step, tested: tuple[Patients, Outcome] | None) -> Iterator[Step]:
    """Steps that each give tables by name. A signature is examined among the test patients, if there are any."""
    task, config = plan.task, plan.config

    def whole_layers(names: list[str]) -> list[Step]:
        return [plan.nodes.through(plan.graph.prepared(name)) for name in names]

    selections = {}
    for name, spec in plan.roster.voters.items():
        if not hasattr(registry.find("model", spec.model), "selection_"):
            continue
        part, inputs = plan.voter(name)[0], plan.graph.inputs(spec, plan.outcome)
        selected = selections[name] = Step(findings.selected_features, part.fitted, *map(plan.nodes.through, inputs))
        yield Step(tables.labelled, task, name, "selected_features", selected)
        if spec.searches:
            patients, outcome = tested or (plan.nodes, plan.training)
            views, who = map(patients.through, inputs), "test" if tested else "training"
            for found in (
                Step(
                    findings.signature_tables, part.fitted, selected, Step.given(outcome, is_outcome=True), who, *views
                ),
                Step(findings.coexpression_tables, annotation, selected, spec.layers, *whole_layers(spec.layers)),
            ):
                yield Step(tables.labelled, task, name, None, found)
    lists = {name: [name] for name in selections} | config.enrichment.unions
    for name, members in lists.items() if config.enrichment.gene_sets else ():
        if members := [member for member in members if member in selections]:
            layers = list(dict.fromkeys(layer for member in members for layer in plan.roster.voters[member].layers))
            found = Step(
                findings.enriched,
                annotation,
                layers,
                *whole_layers(layers),
                *(selections[member] for member in members),
            )
            yield Step(tables.labelled, task, name, "enrichment", found)


def search_scores(plan: TaskPlan, spec: VoterSpec) -> dict[str, Step]:
    """The search's own score, and its mean over the same search on permuted outcomes."""
    scores, shuffled, training = (
        {"search_fitness": Step(findings.search_fitness, plan.voter(spec.name)[0].fitted)},
        [],
        plan.training,
    )
    assert isinstance(training, Survival)
    for permutation in range(plan.config.evaluation.permutations):
        order = np.random.default_rng([plan.config.seed, permutation]).permutation(len(training.patients))
        outcome = Step.given(replace(training, time=training.time[order], event=training.event[order]), is_outcome=True)
        views = map(plan.nodes.through, plan.graph.inputs(spec, outcome))
        shuffled.append(Step(voter.Voter, spec, plan.config.seed, outcome, None, *views, stage="voters", keep=True))
    return scores | ({"search_fitness_permuted": Step(findings.search_fitness, *shuffled)} if shuffled else {})
