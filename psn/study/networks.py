"""The ways to build a network. A study's networks all come from `builders_of`."""

from typing import Any, Protocol

from psn.config.schema import FUSED, PATHWAYS, Config
from psn.engine.steps import Step
from psn.networks.settings import NetworkSettings
from psn.pipeline import fitting, pathways
from psn.pipeline.parts import Part, Patients
from psn.prepare.reduction import outcome_read_by


class Graph(Protocol):
    """What a builder may use of the `GraphPlan` that it builds for."""

    nodes: Patients
    gene_sets: dict[str, Step]

    def prepared(self, name: str) -> Part: ...

    def layer(self, name: str, outcome: Step | None) -> Part: ...

    def network(self, name: str, outcome: Step | None) -> Part: ...

    def network_part(self, name: str, inputs: list[Part], *call: Any, outcome: Step | None) -> Part: ...


class NetworkBuilder:
    """Plans the steps of one network.

    Attributes
    ----------
    layers
        Those in which a patient's page compares neighbours.
    own_layer
        The layer whose rows it compares directly, if there is one.
    """

    own_layer: str | None = None

    def __init__(self, name: str, config: Config) -> None:
        self.name, self.config = name, config
        self.layers = list(config.layers)

    @property
    def reads_outcomes(self) -> bool:
        """Then it is built for each task, and again inside every fold."""
        return any(outcome_read_by(self.config.layers[layer].reduction) for layer in self.layers)

    def build(self, graph: Graph, outcome: Step | None) -> Part:
        raise NotImplementedError

    def _settings_of(self, layer: str) -> NetworkSettings:
        return NetworkSettings(**self.config.layers[layer].model_dump(include=set(NetworkSettings.model_fields)))


class LayerBuilder(NetworkBuilder):
    """The similarities within one layer."""

    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self.layers, self.own_layer = [name], name

    def build(self, graph: Graph, outcome: Step | None) -> Part:
        layer = graph.layer(self.name, outcome)
        call = fitting.fit_network, self._settings_of(self.name), graph.nodes.through(layer)
        return graph.network_part(self.name, [layer], *call, outcome=outcome)


class FusionBuilder(NetworkBuilder):
    """All layers' networks as one."""

    def build(self, graph: Graph, outcome: Step | None) -> Part:
        networks = [graph.network(layer, outcome) for layer in self.layers]
        if len(networks) == 1:
            return networks[0]
        sizes = [layer.neighbors for layer in self.config.layers.values()]
        thin_to = None if "all" in sizes else max(sizes)
        call = fitting.fit_fusion, self.config.fusion, thin_to, *(network.fitted for network in networks)
        return graph.network_part(self.name, networks, *call, outcome=outcome)


class PathwayBuilder(NetworkBuilder):
    """The most predictive of one network per gene set. Those are built once; only the choice reads outcomes."""

    @property
    def reads_outcomes(self) -> bool:
        return True

    def build(self, graph: Graph, outcome: Step | None) -> Part:
        settings, layers, candidates = self.config.pathways, [graph.prepared(name) for name in graph.gene_sets], []
        for layer, (name, gene_sets) in zip(layers, graph.gene_sets.items(), strict=True):
            rule = gene_sets, self.config.layers[name].gene_pattern, settings.min_features, self._settings_of(name)
            candidates.append(
                Step(pathways.pathways_of, name, *rule, graph.nodes.through(layer), stage="networks", about=name)
            )
        call = pathways.select_pathways, settings.top, outcome, *candidates
        return graph.network_part(self.name, layers, *call, outcome=outcome)


def builders_of(config: Config) -> dict[str, NetworkBuilder]:
    builders = [*(LayerBuilder(name, config) for name in config.layers), FusionBuilder(FUSED, config)]
    if config.has_pathways:
        builders.append(PathwayBuilder(PATHWAYS, config))
    return {builder.name: builder for builder in builders}
