"""The steps that give a study its subtypes. Outcomes enter only those that test the finished subtypes."""

from typing import Any

import numpy as np
import pandas as pd

from psn.config.schema import FUSED
from psn.engine.steps import Step
from psn.errors import Problems, suggestion
from psn.explain import sheets
from psn.limits import EXACT_UP_TO
from psn.pipeline import subtype_steps
from psn.pipeline.parts import CLINICAL, Part
from psn.prepare.reduction import outcome_read_by
from psn.store.manifest import SubtypeEntry
from psn.study.outputs import Outputs
from psn.study.plan import StudyPlan
from psn.subtypes.discovery import too_many
from psn.subtypes.relevance import presence_columns

_OF_EACH_LAYER = 30  # patients in a sample


class SubtypeGraph:
    """The study's networks as subtypes need them: see `psn.study.networks.Graph`.

    They skip a reduction that reads outcomes, and PCA, whose standardised components look like noise. They hold one
    specimen of each person, since two would pass for structure, and only a sample of a large cohort. Where none of
    this applies, the steps are the study's own.
    """

    def __init__(self, study: StudyPlan) -> None:
        self.whole, self.config, self.gene_sets = study.graph, study.config, study.gene_sets
        cohort, nodes = study.cohort, study.graph.node_ids
        layers = presence_columns({name: layer.values for name, layer in cohort.layers.items()}, nodes)
        counts = (layers == "yes").sum(axis=1).sort_values(ascending=False, kind="stable")
        people = pd.Series(cohort.groups, cohort.patients)[counts.index[counts > 0]].drop_duplicates().index
        self.is_sampled = len(people) > EXACT_UP_TO
        self.node_ids = people.sort_values()
        if self.is_sampled:
            # A rare layer keeps enough patients to have a network.
            order = self.node_ids[np.random.default_rng(self.config.seed).permutation(len(people))]
            rare = [order[layers.loc[order, name] == "yes"][:_OF_EACH_LAYER] for name in layers]
            self.node_ids = order[:0].append([*rare, order]).unique()[:EXACT_UP_TO].sort_values()
        is_whole = len(self.node_ids) == np.count_nonzero(counts)
        self.nodes = self.whole.nodes if is_whole else self.whole.patients(self.node_ids, are_nodes=True)

    def prepared(self, name: str) -> Part:
        return self.whole.prepared(name)

    def layer(self, name: str, outcome: Step | None = None) -> Part:
        reduction = self.config.layers[name].reduction
        is_skipped = outcome_read_by(reduction) or reduction["name"] == "pca"
        return self.whole.prepared(name) if is_skipped else self.whole.layer(name, None)

    def network(self, name: str, outcome: Step | None = None) -> Part:
        return self.whole.builders[name].build(self, None)

    def network_part(self, name: str, inputs: list[Part], *call: Any, outcome: Step | None) -> Part:
        if self.is_sampled and name in self.whole.precomputed:
            call = subtype_steps.network_of_sample, *call[1:]
        return Part("attach", Step(*call, stage="networks", about=name), [*inputs], name)


def check_subtypes(study: StudyPlan, problems: Problems) -> None:
    settings, networks = study.config.subtypes, [FUSED, *study.config.layers]
    if settings.network not in networks:
        problem = (
            f"there is no such network as {settings.network!r} to divide. {suggestion(settings.network, networks)}"
        )
        problems.add(study.fault(["subtypes", "network"], problem))
    if settings.clusters != "auto" and (reason := too_many(settings.clusters, len(study.graph.node_ids))):
        problems.add(study.fault(["subtypes", "clusters"], reason))


def subtype_entry(study: StudyPlan, outputs: Outputs) -> SubtypeEntry:
    """Its `steps` are left for the caller."""
    config, cohort, graph = study.config, study.cohort, SubtypeGraph(study)
    settings, names, nodes = config.subtypes, list(config.layers), study.graph.nodes
    layers = [graph.layer(name) for name in names]
    found = Step(
        subtype_steps.discover,
        settings.model_dump(),
        config.seed,
        names,
        study.graph.builders[settings.network].layers,
        *(graph.network(name).fitted for name in [settings.network, *names]),
        *map(nodes.through, layers),
        stage="subtypes",
        about="subtypes",
    )
    assert not found.reads_outcomes
    assigning = Part("assign", Step(subtype_steps.assigner_of, found, keep=True), [CLINICAL, *layers])
    test = study.graph.batch(cohort.test[:0] if study.transductive else cohort.test, transductive=False)
    members = Step(subtype_steps.everyone, found, study.ids, test.through(assigning))
    prepared = [nodes.through(graph.prepared(name)) for name in names]
    markers = Step(subtype_steps.markers, found, names, *prepared)
    patterns = {name: layer.gene_pattern for name, layer in config.layers.items()}
    enriched = Step(subtype_steps.enriched, markers, cohort.gene_sets, patterns, *prepared)
    tested, technical = _tested(study, members)
    sampled = len(graph.node_ids) if graph.is_sampled else 0
    flagging = {part.key: part for part in assigning.upstream() if part.action in ("prepare", "correct")}
    shown = [assigning, *flagging.values()]
    predictor = Part("tabulate", Step.given([part.name for part in shown], keep=True), [CLINICAL, *shown])
    return SubtypeEntry(
        results=outputs.key(Step(subtype_steps.results, members, found, markers, enriched, tested, keep=True)),
        steps=[],
        assigner=outputs.key(assigning.fitted),
        predictor=predictor.entries(outputs.key),
        sheet=outputs.key(Step(sheets.subtype_sheet, members, keep=True)),
        heat_map=outputs.key(Step(subtype_steps.heat_map, found, markers, names, *prepared, keep=True)),
        notes=outputs.value(
            Step(
                subtype_steps.notes, members, found, tested, technical, settings.clusters != "auto", sampled, keep=True
            )
        ),
    )


def _tested(study: StudyPlan, members: Step) -> tuple[Step, list[str]]:
    """The step that tests whether the subtypes matter, and the columns that tell how the data were collected."""
    config, cohort = study.config, study.cohort
    technical = presence_columns({name: layer.values for name, layer in cohort.layers.items()}, cohort.patients)
    for name, layer in cohort.layers.items():
        for column in config.layers[name].batch:
            batches = layer.annotations[column]
            technical[f"{column}, the batch of {name}"] = batches[~batches.index.duplicated()].astype(object)
    options = {
        "adjust_for": {task: config.covariates_of(task) for task in cohort.outcomes},
        "categorical": [*config.categorical, *technical],
        "groups": pd.Series(cohort.groups, cohort.patients),
        "seed": config.seed,
    }
    clinical = pd.concat([cohort.covariates, cohort.described, technical], axis=1)
    outcomes = Step.given(cohort.outcomes, is_outcome=True)
    return Step(subtype_steps.relevance, members, outcomes, clinical, options), list(technical)
