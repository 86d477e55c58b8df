"""The steps that fit layers, networks and features to one set of patients.

Outcomes enter as one argument, already cut down to the training patients. A step that is not handed
it has the same key in every task and fold and runs once; one that is, and all after it, run again for
each fold, with the fold's own outcomes. That is the whole defence against leakage.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from psn import registry
from psn.config.schema import Config
from psn.engine.steps import Step
from psn.networks.pairs import Similarities
from psn.pipeline import batch_check, fitting
from psn.pipeline.parts import CLINICAL, Part, Patients, batches_of, similarities_of
from psn.prepare.reduction import outcome_read_by
from psn.study.networks import builders_of


class GraphPlan:
    """Layers, networks and features on one set of nodes. Each is planned once, when it is first asked for.

    Parameters
    ----------
    sources
        The whole cohort's tables.
    gene_sets
        By layer, for the network of pathways.
    keep
        Save what is fitted in the store.
    """

    def __init__(
        self, config: Config, sources: dict[str, Step], gene_sets: dict[str, Step], nodes: pd.Index, *, keep: bool
    ) -> None:
        self.config, self.sources, self.gene_sets, self.keep = config, sources, gene_sets, keep
        self.node_ids = nodes
        self.precomputed = [name for name in config.layers if similarities_of(name) in sources]
        self.nodes = self.patients(nodes, are_nodes=True)
        self.builders = builders_of(config)
        self._networks: dict[tuple[str, Step | None], Part] = {}
        self._features: dict[tuple[str, str, Step | None], Part] = {}
        self._prepared: dict[str, Part] = {}

    def patients(self, who: pd.Index, *, are_nodes: bool = False, in_graph: bool = False) -> Patients:
        chosen = Step.given(who)
        tables = {name: Step(fitting.rows_of, table, chosen) for name, table in self.sources.items()}
        for source in map(similarities_of, self.precomputed):  # no step ever gets a column of anyone but a node
            tables[source] = Step(Similarities.to, tables[source], self.node_ids)
        return Patients(tables, are_nodes, in_graph)

    def batch(self, test: pd.Index, transductive: bool) -> Patients:
        """How voters see a test set. That of a fixed split may be from elsewhere, and is checked as new patients are.

        Transductive test patients are nodes, whose tables stay as they are.
        """
        seen = self.patients(self.node_ids, are_nodes=True, in_graph=True) if transductive else self.patients(test)
        if not self.config.split or not len(test):
            return seen
        batch, training = self.patients(test).tables, self.patients(self.node_ids.difference(test)).tables
        checked = {}
        for name in self.config.layers:
            if name in self.precomputed:  # which judges each patient alone
                continue
            fitted = {part.action: part.fitted for part in self.prepared(name).upstream()}
            tables = batch[name], batch.get(batches_of(name)), training[name]
            checked[name] = Step(batch_check.checked_layer, *tables, *map(fitted.get, batch_check.PREPARATION))
        if not transductive:
            checked[CLINICAL] = Step(
                batch_check.checked_covariates, batch[CLINICAL], training[CLINICAL], self.config.categorical
            )
            seen = Patients({**batch, **{name: Step(batch_check.table_of, step) for name, step in checked.items()}})
        seen.flags = Step(batch_check.flags_of, *checked.values())
        return seen

    def covariates(self, columns: list[str]) -> Part:
        codes = [name for name in self.config.categorical if name in columns]
        call = fitting.fit_covariates, columns, codes, self.config.log_skewed_covariates, self.nodes.through(CLINICAL)
        return self._part("prepare", "", [CLINICAL], "layers", *call)

    def prepared(self, name: str) -> Part:
        """The layer before any reduction."""
        if name not in self._prepared:
            self._prepared[name] = self._prepare(name)
        return self._prepared[name]

    def layer(self, name: str, outcome: Step | None) -> Part:
        reduction, prepared = self.config.layers[name].reduction, self.prepared(name)
        if reduction["name"] == "none" or name in self.precomputed:
            return prepared
        read = outcome if outcome_read_by(reduction) else None
        call = fitting.fit_reduction, reduction, self.nodes.through(prepared), read
        return self._part("reduce", name, [prepared], "layers", *call, outcome=outcome)

    def network(self, name: str, outcome: Step | None) -> Part:
        if (name, outcome) not in self._networks:
            self._networks[name, outcome] = self.builders[name].build(self, outcome)
        return self._networks[name, outcome]

    def network_part(self, name: str, inputs: list[Part], *call: Any, outcome: Step | None) -> Part:
        """For builders. `call` is the function that fits the network, and its arguments."""
        return self._part("attach", name, inputs, "networks", *call, outcome=outcome)

    def edges(self, network: str, through: str, outcome: Step | None) -> Part:
        """To a network's nodes. With `through`, they are a patient's edges in that other network."""
        target = self.network(network, outcome)
        return Part("redirect", target.fitted, [self.network(through, outcome)], network) if through else target

    def features(self, network: str, featurizer: str, outcome: Step | None, through: str = "") -> Part:
        """A name such as ``centrality.load`` is one column."""
        featurizer, _, column = featurizer.partition(".")
        if (key := (network, featurizer, outcome)) not in self._features:
            self._features[key] = self._featurize(*key)
        whole = self._features[key]
        if through:
            whole = Part("borrow", whole.fitted, [self.edges(network, through, outcome)], whole.name)
        if not column:
            return whole
        return self._part("pick", whole.name, [whole], "", fitting.column_of, column, whole.fitted, outcome=outcome)

    def _prepare(self, name: str) -> Part:
        settings = self.config.layers[name]
        if name in self.precomputed:
            given, rule = similarities_of(name), (name, settings.given_as == "distances", self.config.seed)
            return self._part(
                "prepare", name, [given], "layers", fitting.fit_similarities, *rule, self.nodes.through(given)
            )
        options = settings.model_dump(include={"missing", "log", "clip", "max_zeros"})
        options |= {"mixed": True, "log": False} if settings.similarity == "gower" else {}
        source: Part | str = name
        if settings.counts is True:
            depth = fitting.fit_depth, name, settings.columns, self.nodes.through(name)
            source, options["log"] = self._part("normalize", name, [name], "layers", *depth), settings.log is not False
        table = self.nodes.through(source)
        part = self._part("prepare", name, [source], "layers", fitting.fit_layer, name, options, table)
        if not settings.batch:
            return part
        inputs: list[Part | str] = [part, batches_of(name)]
        call = fitting.fit_batches, name, settings.batch, settings.batch_covariates, *map(self.nodes.through, inputs)
        return self._part("correct", name, inputs, "layers", *call)

    def _featurize(self, network: str, featurizer: str, outcome: Step | None) -> Part:
        graph, options = self.network(network, outcome), self.config.features[featurizer]
        source = registry.source_of(registry.find("featurizer", featurizer))
        call = fitting.fit_featurizer, featurizer, options, source, self.config.seed, graph.fitted
        return self._part("extend", f"{network}.{featurizer}", [graph], "features", *call, outcome=outcome)

    def _part(
        self, action: str, name: str, inputs: Sequence[Part | str], stage: str, *call: Any, outcome: Step | None = None
    ) -> Part:
        """Whatever hangs on a fold's outcomes serves that fold alone, and is not kept."""
        fitted = Step(*call, stage=stage, about="" if action in ("normalize", "prepare") else name)
        fitted.keep = self.keep and (not fitted.reads_outcomes or bool(outcome and outcome.keep))
        return Part(action, fitted, list(inputs), name)
