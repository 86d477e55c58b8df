"""The twelve centralities of Tranchevent et al. (2018)."""

from collections.abc import Callable, Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from psn.featurizers._current_flow import current_flow
from psn.featurizers._paths import SOURCES, closeness_and_load
from psn.featurizers._peeling import clustering, iterative_clustering, iterative_degree
from psn.featurizers._walk_counts import eigenvector_katz_hits, pagerank
from psn.featurizers.base import Featurizer
from psn.graph import Edges, Matrix, PatientGraph, as_dense, as_sparse, is_approximated
from psn.notes import Note
from psn.registry import register_featurizer
from psn.scaling import Scaler, reciprocal

Metric = Literal[
    "degree",
    "closeness",
    "current_flow_closeness",
    "current_flow_betweenness",
    "eigenvector",
    "katz",
    "hits",
    "pagerank",
    "load",
    "clustering",
    "iterative_degree",
    "iterative_clustering",
]
METRICS: tuple[Metric, ...] = get_args(Metric)
_APPROXIMATE = dict.fromkeys(["closeness", "load"], f"from {SOURCES} sampled sources") | dict.fromkeys(
    ["current_flow_closeness", "current_flow_betweenness"], "from random currents"
)


def centralities(weights: Matrix, metrics: Sequence[str] = METRICS) -> np.ndarray:
    """The unscaled metrics as columns. Those that share work are computed together."""
    groups: dict[tuple[str, ...], Callable[[Matrix], Sequence[np.ndarray] | np.ndarray]] = {
        ("degree",): lambda w: w.sum(axis=1),
        ("closeness", "load"): closeness_and_load,
        ("current_flow_closeness", "current_flow_betweenness"): lambda w: current_flow(
            w, betweenness="current_flow_betweenness" in metrics
        ),
        ("eigenvector", "katz", "hits"): eigenvector_katz_hits,
        ("pagerank",): pagerank,
        ("clustering",): clustering,
        ("iterative_degree",): iterative_degree,
        ("iterative_clustering",): iterative_clustering,
    }
    found: dict[str, np.ndarray] = {}
    for names, compute in groups.items():
        if set(names) & set(metrics):
            found.update(zip(names, np.atleast_2d(compute(weights)), strict=True))
    return np.column_stack([found[name] for name in metrics])


@register_featurizer("centrality")
class Centrality(Featurizer):
    """How central each patient is, by up to twelve weighted metrics.

    The formulas are networkx's, with weights as conductances and 1 / weight as length.
    docs/methods.md gives each one's rule for disconnected graphs.

    Parameters
    ----------
    metrics
        The columns to compute.
    standardize
        Z-score each column over the nodes; a constant column becomes 0.
    """

    def __init__(self, *, metrics: Sequence[Metric] = METRICS, standardize: bool = True) -> None:
        self.metrics = list(dict.fromkeys(metrics))
        self.standardize = standardize

    def compute(self, graph: PatientGraph) -> pd.DataFrame:
        values = centralities(graph.adjacency, self.metrics)
        self.scaler_ = Scaler().fit(values)
        if is_approximated(graph.adjacency):
            self.notes_ = [
                Note(f"{name}, {how}", "approximate") for name, how in _APPROXIMATE.items() if name in self.metrics
            ]
        return self._table(values, graph.patients)

    def describe(self, edges: Edges) -> pd.DataFrame:
        """Exact values. On a large graph, those that a patient's own edges settle, and otherwise `extend`."""
        if is_approximated(edges.graph.adjacency):
            return self.from_own_edges(edges).fillna(self.extend(edges))
        return self.as_nodes(edges)

    def as_nodes(self, edges: Edges) -> pd.DataFrame:
        """Each patient in turn is added to the graph, alone, and measured there."""
        links = as_sparse(edges.graph.adjacency)
        values = np.empty((len(edges.patients), len(self.metrics)))
        for patient in range(len(values)):
            row = as_sparse(edges.weights[[patient]])
            joined = sparse.block_array([[links, row.T], [row, None]], format="csr")
            values[patient] = centralities(joined if edges.graph.is_sparse else as_dense(joined), self.metrics)[-1]
        return self._table(values, edges.patients)

    def from_own_edges(self, edges: Edges) -> pd.DataFrame:
        """The metrics that a patient's own edges settle, the nodes' values staying as they are. The rest are NaN."""
        graph, nodes = edges.graph, self.values_
        nodes = nodes * self.scaler_.scale_ + self.scaler_.mean_ if self.standardize else nodes
        found = {"degree": edges.weights.sum(axis=1), "clustering": clustering(graph.adjacency, edges.weights)}
        for name in {"eigenvector", "katz", "hits", "pagerank"} & set(self.metrics):
            # Each is the same affine function, at every node, of the weighted sum over its neighbours.
            passed = nodes[name].to_numpy() * (reciprocal(graph.degree) if name == "pagerank" else 1)
            slope, offset = np.linalg.lstsq(np.c_[graph.adjacency @ passed, np.ones(len(graph))], nodes[name])[0]
            found[name] = slope * (edges.weights @ passed) + offset
        table = pd.DataFrame(found, edges.patients).reindex(columns=self.metrics)
        return self._table(table.to_numpy(), edges.patients).where(table.notna())

    def _table(self, values: np.ndarray, patients: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(self.scaler_.transform(values) if self.standardize else values, patients, self.metrics)
