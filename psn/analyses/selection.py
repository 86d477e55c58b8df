"""The features that sparse models and searches selected, and their enrichment in the user's gene sets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from psn.analyses.tables import Tables, labelled
from psn.engine.steps import Step
from psn.explain.enrichment import enrichment
from psn.pipeline.voter import Input, Voter
from psn.pipeline.voter_spec import VoterSpec
from psn.prepare.layer import Profiles
from psn.readers.genes import genes_of
from psn.study.fit_plan import FitPlan
from psn.study.task_plan import TaskPlan


@dataclass
class Annotation:
    """The user's gene sets, and for each layer how its features name their genes."""

    gene_sets: dict[str, list[str]]
    patterns: dict[str, str | None]

    def genes(self, layer: str, features: Iterable[str]) -> list[str]:
        """There are none among the covariates or a network's features."""
        return genes_of(features, self.patterns[layer]) if layer in self.patterns else []

    def enrichment(self, name: str, genes: list[str], candidates: list[str]) -> pd.DataFrame:
        table = enrichment(genes, candidates, self.gene_sets)
        table.insert(0, "list", name)
        return table


def annotation_step(fit: FitPlan) -> Step:
    patterns = {name: layer.gene_pattern for name, layer in fit.study.config.layers.items()}
    return Step.given(Annotation(fit.study.cohort.gene_sets, patterns))


def whole_layers(plan: TaskPlan, names: list[str]) -> list[Step]:
    """The training patients' layers before any reduction."""
    return [plan.nodes.through(plan.graph.prepared(name)) for name in names]


def selection_step(plan: TaskPlan, spec: VoterSpec) -> Step:
    part = plan.voter(spec).part
    return Step(_selection, part.fitted, *map(plan.nodes.through, part.inputs))


def selected_features(fit: FitPlan, task: str) -> Iterator[Step]:
    for spec in fit.rosters[task].selecting.values():
        yield Step(_selected_features, task, spec.name, selection_step(fit.described.tasks[task], spec))


def enrichment_of_selections(fit: FitPlan, task: str) -> Iterator[Step]:
    """Of each voter's selection, and of the unions that the config lists."""
    settings, plan, selecting = fit.study.config.enrichment, fit.described.tasks[task], fit.rosters[task].selecting
    if not settings.gene_sets:
        return
    annotation = annotation_step(fit)
    for name, members in ({name: [name] for name in selecting} | settings.unions).items():
        if specs := [selecting[member] for member in members if member in selecting]:
            layers = list(dict.fromkeys(layer for spec in specs for layer in spec.layers))
            selections = (selection_step(plan, spec) for spec in specs)
            yield Step(_enriched, task, name, annotation, layers, *whole_layers(plan, layers), *selections)


def _selection(voter: Voter, *inputs: Input) -> pd.DataFrame:
    """A row per selected column, strongest first. Covariates are always in a model, so they are not listed."""
    selection = dict(voter.model.selection_) if voter.model else {"column": np.empty(0, int)}
    table = voter.columns(inputs).iloc[selection.pop("column")].assign(**selection)
    return (table if voter.spec.searches else table[table["input"] != ""]).replace({"input": {"": "covariates"}})


def _selected_features(task: str, model: str, selected: pd.DataFrame) -> Tables:
    return labelled(task, model, {"selected_features": selected})


def _enriched(
    task: str, name: str, annotation: Annotation, layers: list[str], *inputs: Profiles | pd.DataFrame
) -> Tables:
    """`inputs` are the whole layers, which are the background, and then tables of selected features."""
    whole, selected = zip(layers, inputs, strict=False), pd.concat(inputs[len(layers) :])
    candidates = [gene for layer, profiles in whole for gene in annotation.genes(layer, profiles.values.columns)]
    genes = [gene for layer, rows in selected.groupby("input") for gene in annotation.genes(layer, rows["feature"])]
    return labelled(task, name, {"enrichment": annotation.enrichment("selected", genes, candidates)})
