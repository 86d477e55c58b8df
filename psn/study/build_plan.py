"""What every command builds: the cohort's tables, its networks and their features, as a manifest."""

from collections.abc import Sequence
from typing import Any

from psn import registry
from psn.config.schema import FUSED
from psn.engine.code import versions
from psn.engine.steps import Step
from psn.explain import sheets
from psn.explain.cohort_checks import check_samples
from psn.graph import Edges
from psn.networks.inference import Network
from psn.notes import Note
from psn.pipeline import sheet_steps
from psn.pipeline.parts import CLINICAL, Part, similarities_of
from psn.store.manifest import LayerEntry, Manifest, NetworkEntry, NetworkSize, TaskEntry
from psn.study import samples
from psn.study.networks import NetworkBuilder
from psn.study.outputs import Outputs
from psn.study.plan import StudyPlan


def planned_manifest(study: StudyPlan, tasks: Sequence[str], outputs: Outputs) -> Manifest:
    """A network that depends on an outcome is built for each of the `tasks`."""
    cohort, config, nodes = study.cohort, study.config, study.graph.node_ids
    facts = cohort.outcome_columns.join(cohort.covariates.drop(columns=cohort.outcome_columns.columns, errors="ignore"))
    facts = facts.join(cohort.described.drop(columns=facts.columns, errors="ignore"))
    layers, found = list(config.layers), study.duplicates
    sources = (study.sources[name] for name in layers)
    checks = Step(check_samples, found.pairs, len(found.checked), layers, *sources, keep=True)
    unscored = study.unscored[:0] if config.evaluation.mode == "none" else study.unscored
    return Manifest(
        config=config.model_dump(mode="json"),
        versions=versions(),
        patients=len(cohort.patients),
        test_patients=len(cohort.test),
        nodes=outputs.key(Step.given(nodes, keep=True)),
        people=outputs.key(Step(sheets.people_sheet, facts, cohort.groups, nodes, cohort.outcomes, keep=True)),
        covariates=outputs.key(study.sources[CLINICAL]),
        outcomes=outputs.key(Step.given(cohort.outcome_columns, keep=True)),
        described=outputs.key(Step.given(cohort.described, keep=True)),
        layers={name: layer_entry(study, name, outputs) for name in config.layers},
        networks={
            _network_name(builder, task): _built(study, builder, task, outputs)
            for builder in study.graph.builders.values()
            for task in (tasks if builder.reads_outcomes else [""])
        },
        tasks={name: TaskEntry(task.kind, task.model_dump(mode="json")) for name, task in config.tasks.items()},
        sample_checks=outputs.key(checks),
        sample_notes=outputs.value(Step(samples.notes, checks, study.declared_groups.to_frame("group"), unscored)),
    )


def _network_name(builder: NetworkBuilder, task: str) -> str:
    return f"{builder.name}@{task}" if builder.reads_outcomes else builder.name


def layer_entry(study: StudyPlan, name: str, outputs: Outputs) -> LayerEntry:
    table = study.cohort.layers[name].values
    patients = table.index[table.notna().any(axis=1)].nunique()
    if name in study.graph.precomputed:
        return LayerEntry(outputs.key(study.sources[similarities_of(name)]), patients, 0)
    return LayerEntry(outputs.key(study.sources[name]), patients, table.shape[1])


def _built(study: StudyPlan, builder: NetworkBuilder, task: str, outputs: Outputs) -> NetworkEntry:
    graph, cohort = study.graph, study.cohort
    outcome = Step.given(study.training([task], cohort.test)[task], is_outcome=True, keep=True) if task else None
    network = graph.network(builder.name, outcome)
    features = {name: graph.features(builder.name, name, outcome).fitted for name in study.config.features}
    return network_entry(study, builder, network, features, task, outputs)


def network_entry(
    study: StudyPlan, builder: NetworkBuilder, network: Part, features: dict[str, Step], task: str, outputs: Outputs
) -> NetworkEntry:
    graph, cohort = study.graph, study.cohort
    test = graph.batch(cohort.test[:0] if study.transductive else cohort.test, transductive=False)
    everyone = [graph.nodes, test]
    noting = [*(part.fitted for part in network.upstream() if part.name == network.name), *features.values()]
    from_reading = cohort.layers[builder.own_layer].notes if builder.own_layer else []
    from_reading = cohort.notes if builder.name == FUSED else from_reading
    return NetworkEntry(
        step=outputs.key(network.fitted),
        parts=network.entries(outputs.key),
        attached=outputs.key(Step(_without_graph, test.through(network), keep=True)),
        features={name: outputs.key(step) for name, step in features.items()},
        layers={layer: _network_name(graph.builders[layer], task) for layer in builder.layers},
        sheet=outputs.key(sheet_steps.network_sheet(study.ids, study.ids, network, features, everyone)),
        layer_sheet=outputs.key(sheet_steps.layer_sheet(study.ids, network, everyone)) if builder.own_layer else None,
        size=outputs.value(Step(_size, network.fitted)),
        notes=outputs.value(Step(_notes, from_reading, *(Step(registry.notes_of, step) for step in noting))),
    )


def _without_graph(edges: Edges) -> list[Any]:
    return [edges.patients, edges.weights]


def _size(network: Network) -> NetworkSize:
    counts = network.graph_.neighbour_counts
    return NetworkSize(len(counts), int(counts.sum()) // 2, int(counts.min()), int(counts.max()))


def _notes(from_reading: list[str], *of_steps: list[Note]) -> list[Note]:
    return [*map(Note, from_reading), *(note for notes in of_steps for note in notes)]
