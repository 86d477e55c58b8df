"""Reading a finished store: its tables, networks and features."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from psn.errors import InputError, suggestion
from psn.explain.lookup import Sheets
from psn.graph import Edges, PatientGraph, as_sparse
from psn.networks.pairs import Similarities
from psn.prepare.batches import averaged
from psn.store.folder import Store
from psn.store.manifest import Fit, Manifest, NetworkEntry


class Contents:
    """A finished store. It loads only what is asked for."""

    def __init__(self, store: Store, manifest: Manifest | None = None) -> None:
        self.store, self.path = store, store.path
        self.manifest = manifest or store.manifest()

    def info(self) -> dict[str, Any]:
        """What `psn info --json` prints."""
        manifest = self.manifest
        return {
            "patients": manifest.patients,
            "test_patients": manifest.test_patients,
            "layers": {
                name: {"patients": layer.patients, "features": layer.features}
                for name, layer in manifest.layers.items()
            },
            "networks": list(manifest.all_networks),
            "features": manifest.featurizers,
            "tasks": list(manifest.fitted_tasks),
            "results": manifest.tables,
            "approximations": manifest.approximations,
            "preset": manifest.preset,
            "mode": manifest.mode,
            "seed": manifest.seed,
            "format": manifest.format,
            "versions": manifest.versions,
        }

    @cached_property
    def results(self) -> dict[str, pd.DataFrame]:
        """The tables in `results/`, by name."""
        tables = {
            name: table for part in self.manifest.results for name, table in self.store.load(part.results).items()
        }
        if "subtypes" in tables:  # a store holds no whole numbers with gaps
            tables["subtypes"] = tables["subtypes"].astype({"subtype": "Int64"})
        return tables

    @property
    def subtypes(self) -> pd.DataFrame:
        """Each patient's `subtype` and its `confidence`, indexed by `sample_id`."""
        if not self.manifest.subtypes:
            raise InputError(f"{self.path} has no subtypes. Build it again with `subtypes: {{clusters: auto}}`.")
        return self.result("subtypes")

    @property
    def metrics(self) -> pd.DataFrame:
        """Held-out scores: `task`, `model`, `measure`, `value`, `lower`, `upper`."""
        return self.result("metrics")

    @property
    def predictions(self) -> pd.DataFrame:
        """Held-out predictions, and those for patients without a known outcome, indexed by `sample_id`."""
        return self.result("predictions")

    def result(self, name: str) -> pd.DataFrame:
        """A copy of the table that `results/NAME.csv` holds."""
        if name not in self.results:
            if not (self.manifest.comparison or name.startswith("subtype")):
                self._fit()
            raise InputError(f"There is no result {name!r}. {suggestion(name, self.results)}")
        return self.results[name].copy()

    @property
    def clinical(self) -> pd.DataFrame:
        """The covariates, outcome columns and described columns that the config names, as text."""
        keys = self.manifest.covariates, self.manifest.outcomes, self.manifest.described
        table = pd.concat([self.store.load(key) for key in keys if key], axis=1)
        return table.loc[:, ~table.columns.duplicated()]

    def layer(self, name: str) -> pd.DataFrame:
        """A layer as it was read, with replicates averaged. Of a precomputed one, only who has it."""
        read = self.store.load(self.manifest.layer(name).step)
        return read.presence if isinstance(read, Similarities) else averaged(read)

    def rows_of(self, patients: Sequence[str]) -> dict[str, Any]:
        """Some patients' part of each layer that they are in, as new patients would bring it."""
        layers = {name: self.store.load(entry.step) for name, entry in self.manifest.layers.items()}
        rows = {name: read[held] for name, read in layers.items() if (held := read.index.isin(patients)).any()}
        return {name: own if isinstance(own, Similarities) else averaged(own) for name, own in rows.items()}

    def network(self, name: str | None = None) -> PatientGraph:
        """A layer's network or, by default, the fused one."""
        return self.store.load(self._network(name).step).graph_

    def sheets(self, network: str | None = None) -> Sheets:
        return Sheets.of_cohort(self.manifest, self.store.load, self.manifest.network_name(network))

    def edges(self, network: str | None = None, *, attached: bool = False) -> pd.DataFrame:
        """`source`, `target` and `weight` of each edge. `attached` adds those from test patients to the nodes."""
        test = self._attached(network)
        if not attached or not len(test.patients):
            return test.graph.to_frame()
        links = as_sparse(test.weights).tocoo()
        extra = {"source": test.patients[links.row], "target": test.graph.patients[links.col], "weight": links.data}
        return pd.concat([test.graph.to_frame(), pd.DataFrame(extra)], ignore_index=True)

    def features(self, name: str | None = None, *, attached: bool = False) -> pd.DataFrame:
        """The nodes' features in a network, or with a name such as ``genes.centrality`` one featurizer's.

        `attached` adds rows for the test patients, whose centralities are exact: as if each alone were a node.
        """
        network, _, featurizer = (name or "").partition(".")
        if network in self.manifest.featurizers and network not in self.manifest.networks:
            network, featurizer = "", network
        steps = self._network(network).features
        if not steps:
            raise InputError(f"The network {self.manifest.network_name(network)!r} has no features.")
        if featurizer and featurizer not in steps:
            raise InputError(f"The study has no features {featurizer!r}. {suggestion(featurizer, steps)}")
        test, tables = self._attached(network), []
        for key in [featurizer] if featurizer else steps:
            fitted = self.store.load(steps[key])
            rows = [fitted.values_, *([fitted.describe(test)] if attached and len(test.patients) else [])]
            tables.append(pd.concat(rows).add_prefix(f"{key}."))
        return pd.concat(tables, axis=1).sort_index()

    def _fit(self) -> Fit:
        if not self.manifest.fit:
            raise InputError(f"{self.path} holds networks but no fitted tasks. Fit them with `psn run`.")
        return self.manifest.fit

    def _network(self, name: str | None) -> NetworkEntry:
        return self.manifest.all_networks[self.manifest.network_name(name)]

    def _attached(self, name: str | None) -> Edges:
        patients, weights = self.store.load(self._network(name).attached)
        return Edges(patients, self.network(name), weights)
