"""The Python interface. The command line is a thin layer over it."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from psn.errors import InputError, suggestion
from psn.explain.neighbours import edges_of, ranked_neighbours
from psn.files import write_table
from psn.graph import Edges, PatientGraph, as_sparse
from psn.readers.tables import Source
from psn.store.folder import Store

ConfigSource: TypeAlias = str | Path | Mapping[str, Any]


def build(
    config: ConfigSource,
    store: str | Path | None = None,
    *,
    preset: str | None = None,
    tasks: Sequence[str] | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> "Study":
    """Build a study's networks and node features. The parameters are those of `run`."""
    return _launch(config, store, fit=False, preset=preset, tasks=tasks, jobs=jobs, progress=progress)


def run(
    config: ConfigSource,
    store: str | Path | None = None,
    *,
    preset: str | None = None,
    tasks: Sequence[str] | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> "Study":
    """Build, fit, evaluate and report.

    Parameters
    ----------
    config
        A YAML file, or the same keys as a mapping, in which DataFrames may stand for paths.
    store
        The folder to keep everything in. By default a temporary one, removed with the result.
    preset
        Replaces the config's preset.
    tasks
        Run only these.
    jobs
        Threads; by default one per core. Results do not depend on it.
    progress
        Show progress bars on stderr.
    """
    return _launch(config, store, fit=True, preset=preset, tasks=tasks, jobs=jobs, progress=progress)


def open(store: str | Path) -> "Study":
    """Open a store. This runs no code from it."""
    return Study(Store(store))


def _launch(config: ConfigSource, store: str | Path | None, **options: Any) -> "Study":
    from psn.study.launch import launch

    folder = Store(tempfile.mkdtemp(prefix="psn-") if store is None else store)
    if store is None:
        weakref.finalize(folder, shutil.rmtree, folder.path, ignore_errors=True)
    launch(config, folder, **options)
    return Study(folder)


class Study:
    """A finished store. It loads only what is asked for."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.path = self._store.path
        self.manifest = self._store.manifest()

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r}, {self.manifest['patients']} patients)"

    def info(self) -> dict[str, Any]:
        """What `psn info --json` prints."""
        manifest = self.manifest
        return {
            "patients": manifest["patients"],
            "test_patients": manifest["test_patients"],
            "layers": {
                name: {key: entry[key] for key in ("patients", "features")}
                for name, entry in manifest["layers"].items()
            },
            "networks": list(manifest["networks"]),
            "features": list(manifest["config"]["features"]),
            "tasks": list(manifest.get("tasks", {})),
            "preset": manifest["config"]["preset"],
            "mode": manifest["config"]["evaluation"]["mode"],
            **{key: manifest[key] for key in ("seed", "format", "versions")},
        }

    @property
    def metrics(self) -> pd.DataFrame:
        """Held-out scores: `task`, `model`, `measure`, `value`, `lower`, `upper`."""
        return self.result("metrics")

    @property
    def predictions(self) -> pd.DataFrame:
        """Held-out predictions, and those for patients without a known outcome, indexed by `sample_id`."""
        return self.result("predictions")

    def result(self, name: str) -> pd.DataFrame:
        """The table that `results/NAME.csv` holds."""
        results = self._store.load(self._fitted("results"))
        if name not in results:
            raise InputError(f"There is no result {name!r}. {suggestion(name, results)}")
        return results[name]

    def network(self, name: str | None = None) -> PatientGraph:
        """A layer's network or, by default, the fused one."""
        return self._store.load(self._network(name)["step"]).graph_

    def edges(self, network: str | None = None, *, attached: bool = False) -> pd.DataFrame:
        """`source`, `target` and `weight` of each edge. `attached` adds those from test patients to the nodes."""
        own, test = self._edges(network)
        if not attached:
            return own.graph.to_frame()
        links = as_sparse(test.weights).tocoo()
        extra = {"source": test.patients[links.row], "target": own.patients[links.col], "weight": links.data}
        return pd.concat([own.graph.to_frame(), pd.DataFrame(extra)], ignore_index=True)

    def features(self, name: str | None = None, *, attached: bool = False) -> pd.DataFrame:
        """The nodes' features in a network, or with a name such as ``genes.centrality`` one featurizer's.

        `attached` adds rows for the test patients, whose centralities are exact: as if each alone were a node.
        """
        network, _, featurizer = (name or "").partition(".")
        if network in self.manifest["config"]["features"] and network not in self.manifest["networks"]:
            network, featurizer = "", network
        steps = self._network(network)["features"]
        if not steps or (featurizer and featurizer not in steps):
            raise InputError(f"The study has no features {featurizer!r}. {suggestion(featurizer, steps)}")
        test, tables = self._edges(network)[1], []
        for key in [featurizer] if featurizer else steps:
            fitted = self._store.load(steps[key])
            rows = [fitted.values_, *([fitted.describe(test)] if attached and len(test.patients) else [])]
            tables.append(pd.concat(rows).add_prefix(f"{key}."))
        return pd.concat(tables, axis=1).sort_index()

    def neighbors(self, patient: str, k: int = 10, network: str | None = None) -> pd.DataFrame:
        """A node's or test patient's nearest nodes, with their covariates and outcomes.

        `similarity` is the edge's weight. There are fewer than `k` rows if the patient has fewer edges.
        """
        if k < 1:
            raise InputError(f"k must be 1 or more, not {k}.")
        patient, name = str(patient), self._network_name(network)
        facts = pd.concat([self._store.load(self.manifest[key]) for key in ("covariates", "outcomes")], axis=1)
        if patient not in facts.index:
            raise InputError(f"The study has no patient {patient!r}. {suggestion(patient, facts.index)}")
        weights = edges_of(patient, *self._edges(name))
        if weights is None:
            raise InputError(f"Patient {patient!r} has no usable data for the network {name!r}. Try another network.")
        by_layer = {}
        if name.partition("@")[0] == "fused":
            for layer in self.manifest["layers"]:
                own = layer if layer in self.manifest["networks"] else name.replace("fused", layer, 1)
                by_layer[layer] = edges_of(patient, *self._edges(own))
        return ranked_neighbours(weights, k, by_layer, facts)

    def predict(
        self, layers: Mapping[str, Source], clinical: Source | None = None, *, adapt: bool = False
    ) -> pd.DataFrame:
        """Predictions for new patients, indexed by `sample_id`. Any subset of the layers will do.

        `adapt` maps a batch from another platform onto the training distribution, feature by feature.
        It assumes a similar mix of patients, and makes each one's result depend on the batch.
        """
        from psn.study.newcomers import Newcomers

        self._fitted("predictor")
        return Newcomers(self._store, self.manifest, layers, clinical, adapt).predictions()

    def survival_curves(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """From what `predict` returned, each patient's curve: `task`, `sample_id`, `time`, `survival`."""
        tasks = {name: entry for name, entry in self._fitted("tasks").items() if entry["kind"] == "survival"}
        if not tasks:
            raise InputError("The study has no survival task, so it has no survival curves.")
        curves = {
            name: self._store.load(entry["vote"]).curves(predictions[f"{name}_risk"]) for name, entry in tasks.items()
        }
        return pd.concat(curves, names=["task"]).reset_index("task").reset_index(drop=True)

    def export(
        self, output: str | Path, *, network: str | None = None, features: str | None = None, attached: bool = False
    ) -> None:
        """Write a network's `edges` or its `features` as CSV or TSV, by the file's extension."""
        if (network is None) == (features is None):
            raise InputError("Export either a network or features: give one of --network NAME and --features NAME.")
        table = (
            self.features(features, attached=attached).reset_index()
            if features
            else self.edges(network, attached=attached)
        )
        write_table(table, Path(output))

    def _fitted(self, key: str) -> Any:
        if key not in self.manifest:
            raise InputError(f"{self.path} holds networks but no fitted tasks. Fit them with `psn run`.")
        return self.manifest[key]

    def _network_name(self, name: str | None) -> str:
        names = self.manifest["networks"]
        if not name:
            return next(name for name in names if name.partition("@")[0] == "fused")
        if name not in names:
            raise InputError(f"The study has no network {name!r}. {suggestion(name, names)}")
        return name

    def _network(self, name: str | None) -> dict[str, Any]:
        return self.manifest["networks"][self._network_name(name)]

    def _edges(self, name: str | None) -> tuple[Edges, Edges]:
        """Those of the nodes, and those of the attached test patients."""
        graph = self.network(name)
        patients, weights = self._store.load(self._network(name)["attached"])
        return graph.own_edges(), Edges(patients, graph, weights)
