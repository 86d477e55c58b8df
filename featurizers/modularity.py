"""Module membership, from spectral clustering, block models or Leiden."""

import threading
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from annotated_types import Gt, MinLen

from psn.featurizers._block_model import fit_block_model
from psn.featurizers._spectral import spectral_partitions
from psn.featurizers.base import Featurizer
from psn.graph import PatientGraph, import_graph_tool, seeded_igraph, submatrix
from psn.registry import register_featurizer

Method = Literal["spectral", "block_model", "leiden"]

_global_random_state = threading.Lock()  # graph-tool has one generator per process


@register_featurizer("modularity")
class Modularity(Featurizer):
    """One 0/1 column per module of each distinct partition. An isolated node is in no module.

    Parameters
    ----------
    methods
        ``spectral``: SNFtool's clustering, for each distinct estimate of the number of clusters.
        ``block_model``: degree-corrected, by minimum description length (Peixoto, 2017).
        ``leiden``: weighted modularity, through igraph.
    max_clusters
        Spectral clustering considers 2 to this many clusters.
    neighbors
        The block model is fitted to the unweighted graph of each node's heaviest edges.
    partitions
        How many block-model searches to run. Their distinct results are kept, best first.
    engine
        What fits the block model.
    resolution
        Leiden's; higher gives more modules.
    """

    def __init__(
        self,
        *,
        methods: Annotated[Sequence[Method], MinLen(1)] = ("spectral", "block_model"),
        max_clusters: Annotated[int, Gt(1)] = 5,
        neighbors: Annotated[int, Gt(0)] = 10,
        partitions: Annotated[int, Gt(0)] = 3,
        engine: Literal["builtin", "graph-tool"] = "builtin",
        resolution: Annotated[float, Gt(0)] = 1.0,
        random_state: int = 0,
    ) -> None:
        self.methods = list(methods)
        self.max_clusters = max_clusters
        self.neighbors = neighbors
        self.partitions = partitions
        self.engine = engine
        self.resolution = resolution
        self.random_state = random_state

    def compute(self, graph: PatientGraph) -> pd.DataFrame:
        linked = np.flatnonzero(graph.degree)
        if not len(linked):
            return pd.DataFrame(index=graph.patients)
        core = PatientGraph(graph.patients[linked], submatrix(graph.adjacency, linked))
        columns: dict[str, np.ndarray] = {}
        seen = set()
        for method in self.methods:
            for number, labels in enumerate(self.partitions_by(method, core), 1):
                modules = pd.factorize(np.where(labels < 0, np.nan, labels))[0]  # numbered by first member
                if modules.tobytes() not in seen:
                    seen.add(modules.tobytes())
                    columns |= {f"{method}{number}_{m + 1}": modules == m for m in range(modules.max() + 1)}
        return pd.DataFrame(columns, core.patients).reindex(graph.patients, fill_value=False)

    def partitions_by(self, method: Method, graph: PatientGraph) -> list[np.ndarray]:
        """Each as a label per node. Every node must have an edge."""
        if method == "spectral":
            return spectral_partitions(graph.adjacency, self.max_clusters)
        if method == "leiden":
            return [_leiden(graph, self.resolution, self.random_state)]
        thinned = graph.thinned(self.neighbors)
        search = fit_block_model if self.engine == "builtin" else _graph_tool_block_model
        seeds = np.random.default_rng(self.random_state).integers(1, 2**31, self.partitions)
        found = [search(thinned, int(seed)) for seed in seeds]
        return [labels for labels, _ in sorted(found, key=lambda result: result[1])]


def _leiden(graph: PatientGraph, resolution: float, seed: int) -> np.ndarray:
    with seeded_igraph(seed):
        found = graph.to_igraph().community_leiden("modularity", "weight", resolution, n_iterations=5)
    return np.array(found.membership)


def _graph_tool_block_model(graph: PatientGraph, seed: int) -> tuple[np.ndarray, float]:
    with _global_random_state:
        graph_tool = import_graph_tool()
        with graph_tool.openmp_context(nthreads=1):
            graph_tool.seed_rng(seed)
            state = graph_tool.minimize_blockmodel_dl(graph.to_graph_tool())
            return np.array(state.get_blocks().a), state.entropy()
