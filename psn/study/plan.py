"""The steps that fit layers, networks and features to one set of patients.

Outcomes enter as one argument, already cut down to the training patients. A step that is not handed
it has the same key in every task and fold and runs once; one that is, and all after it, run again for
each fold, with the fold's own outcomes. That is the whole defence against leakage.
"""

from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from psn import registry
from psn.networks.settings import NetworkSettings
from psn.prepare.reduction import REDUCTIONS
from psn.study import fitting
from psn.study.config import FUSED, PATHWAYS
from psn.study.parts import CLINICAL, Part, Patients, batches_of
from psn.study.schema import Config
from psn.study.steps import Step

if TYPE_CHECKING:
    from psn.study.roster import VoterSpec


class GraphPlan:
    """Layers, networks and features on one set of nodes. `keep` saves them in the store."""

    def __init__(
        self, config: Config, sources: dict[str, Step], gene_sets: dict[str, Step], nodes: pd.Index, *, keep: bool
    ) -> None:
        self.config, self.sources, self.gene_sets, self.keep = config, sources, gene_sets, keep
        self.node_ids = nodes
        self.nodes = self.patients(nodes, are_nodes=True)
        self.network, self.features, self.layer = cache(self._network), cache(self._features), cache(self._layer)

    def patients(self, who: pd.Index, **how: Any) -> Patients:
        chosen = Step.given(who)
        return Patients({name: Step(fitting.rows_of, table, chosen) for name, table in self.sources.items()}, **how)

    def reads_outcomes(self, network: str) -> bool:
        if network == PATHWAYS:
            return True
        layers = self.config.layers.values() if network == FUSED else [self.config.layers[network]]
        return any(getattr(REDUCTIONS.get(layer.reduction["name"]), "reads", None) for layer in layers)

    def _part(
        self, move: str, name: str, inputs: list[Part | str], stage: str, *call: Any, outcome: Step | None = None
    ) -> Part:
        """Whatever hangs on a fold's outcomes serves that fold alone, and is not kept."""
        fitted = Step(*call, stage=stage, about="" if move == "prepare" else name)
        fitted.keep = self.keep and (not fitted.reads_outcomes or bool(outcome and outcome.keep))
        return Part(move, fitted, inputs, name)

    def covariates(self, columns: list[str]) -> Part:
        table = self.nodes.through(CLINICAL)
        return self._part(
            "prepare",
            "",
            [CLINICAL],
            "layers",
            fitting.fit_covariates,
            columns,
            self.config.log_skewed_covariates,
            table,
        )

    def prepared(self, name: str) -> Part:
        """The layer before any reduction."""
        settings = self.config.layers[name]
        options = settings.model_dump(include={"missing", "log", "max_zeros"})
        options |= {"mixed": True, "log": False} if settings.similarity == "gower" else {}
        part = self._part("prepare", name, [name], "layers", fitting.fit_layer, name, options, self.nodes.through(name))
        if not settings.batch:
            return part
        inputs: list[Part | str] = [part, batches_of(name)]
        call = fitting.fit_batches, name, settings.batch, settings.batch_covariates, *map(self.nodes.through, inputs)
        return self._part("correct", name, inputs, "layers", *call)

    def _layer(self, name: str, outcome: Step | None) -> Part:
        settings, prepared = self.config.layers[name], self.prepared(name)
        if settings.reduction["name"] == "none":
            return prepared
        read = outcome if self.reads_outcomes(name) else None
        call = fitting.fit_reduction, settings.reduction, self.nodes.through(prepared), read
        return self._part("reduce", name, [prepared], "layers", *call, outcome=outcome)

    def _network(self, name: str, outcome: Step | None) -> Part:
        layers = self.config.layers
        if name == PATHWAYS:
            return self._pathways(outcome)
        if name != FUSED:
            layer = self.layer(name, outcome)
            call: tuple[Any, ...] = fitting.fit_network, self._network_settings(name), self.nodes.through(layer)
            return self._part("attach", name, [layer], "networks", *call, outcome=outcome)
        views = [self.network(layer, outcome) for layer in layers]
        if len(views) == 1:
            return views[0]
        sizes = [layer.neighbors for layer in layers.values()]
        thin_to = None if "all" in sizes else max(sizes)
        call = fitting.fit_fusion, self.config.fusion, thin_to, *(view.fitted for view in views)
        return self._part("attach", name, [*views], "networks", *call, outcome=outcome)

    def _network_settings(self, layer: str) -> NetworkSettings:
        return NetworkSettings(**self.config.layers[layer].model_dump(include=set(NetworkSettings.model_fields)))

    def _pathways(self, outcome: Step | None) -> Part:
        """The gene sets' networks are built once. Only the choice among them reads outcomes."""
        from psn.study import pathways

        settings, layers, candidates = self.config.pathways, [self.prepared(name) for name in self.gene_sets], []
        for layer, (name, gene_sets) in zip(layers, self.gene_sets.items(), strict=True):
            rule = gene_sets, self.config.layers[name].gene_pattern, settings.min_features, self._network_settings(name)
            candidates.append(
                Step(pathways.pathways_of, name, *rule, self.nodes.through(layer), stage="networks", about=name)
            )
        call = pathways.select_pathways, settings.top, outcome, *candidates
        return self._part("attach", PATHWAYS, [*layers], "networks", *call, outcome=outcome)

    def _features(self, network: str, featurizer: str, outcome: Step | None) -> Part:
        """A name such as ``centrality.load`` is one column."""
        featurizer, _, column = featurizer.partition(".")
        if column:
            whole = self.features(network, featurizer, outcome)
            return self._part("pick", whole.name, [whole], "", fitting.column_of, column, whole.fitted, outcome=outcome)
        graph = self.network(network, outcome)
        source = registry.source_of(registry.find("featurizer", featurizer))
        call = (
            fitting.fit_featurizer,
            featurizer,
            self.config.features[featurizer],
            source,
            self.config.seed,
            graph.fitted,
        )
        return self._part("extend", f"{network}.{featurizer}", [graph], "features", *call, outcome=outcome)

    def inputs(self, spec: "VoterSpec", outcome: Step) -> list[Part]:
        parts = [self.layer(name, outcome) for name in spec.layers]
        for network in spec.networks:
            features = [self.features(network, name, outcome) for name in spec.features]
            parts += features or [self.network(network, outcome)]
        return parts + ([self.covariates(spec.covariates)] if spec.covariates else [])
