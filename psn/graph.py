"""The one graph type, dense or sparse, and the edges that attach patients to it."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psn.errors import InputError, examples
from psn.limits import is_large
from psn.nearest import Matrix, NearestNeighbours, weighted
from psn.stored import Stored


def is_approximated(weights: Matrix) -> bool:
    """A large sparse graph gets approximations. A dense one has paid for n × n arrays already."""
    return sparse.issparse(weights) and is_large(weights.shape[0])


def as_dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def as_sparse(matrix: Matrix) -> sparse.csr_array:
    """CSR with sorted 32-bit indices and no stored zeros, so that each kernel is compiled once."""
    if not isinstance(matrix, np.ndarray):
        given = matrix.tocsr()
        data, indices, starts = given.data.astype(float), given.indices, given.indptr
    else:
        present = matrix != 0
        data, starts = matrix[present], np.r_[0, np.cumsum(present.sum(axis=1))]
        indices = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)[present]
    links = sparse.csr_array((data, indices.astype(np.int32), starts.astype(np.int32)), shape=matrix.shape)
    if not isinstance(matrix, np.ndarray):
        links.sum_duplicates()  # which also sorts
        links.eliminate_zeros()
    return links


def _entries(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def kernel_arrays(links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Starts, targets and weights of what `as_sparse` gave. Unsigned targets spare numba's check for wraparound."""
    return links.indptr, links.indices.view(np.uint32), links.data


def submatrix(matrix: Matrix, nodes: np.ndarray) -> Matrix:
    """The weights among `nodes`, which are ascending positions."""
    return matrix if len(nodes) == matrix.shape[0] else matrix[nodes][:, nodes]


def components(weights: Matrix) -> list[np.ndarray]:
    """Nodes of each connected component with an edge: the largest first, then by lowest index."""
    from scipy.sparse.csgraph import connected_components

    if not sparse.issparse(weights) and np.count_nonzero(weights, axis=1).min() > len(weights) / 2:
        return [np.arange(len(weights))]  # any two nodes share a neighbour
    labels = connected_components(as_sparse(weights), directed=False)[1]
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return sorted((nodes for nodes in groups if len(nodes) > 1), key=lambda nodes: (-len(nodes), nodes[0]))


@dataclass(eq=False)
class PatientGraph(Stored):
    """Patients and the weights between them: symmetric, at least 0, with 0 for no edge and no self-loops.

    Parameters
    ----------
    patients
        The node IDs.
    adjacency
        A NumPy array (a dense graph) or a SciPy CSR array (a sparse one).
    """

    patients: pd.Index
    adjacency: Matrix

    def __post_init__(self) -> None:
        self.patients = pd.Index(self.patients, name="sample_id")
        is_sparse = sparse.issparse(self.adjacency)
        weights = as_sparse(self.adjacency) if is_sparse else np.ascontiguousarray(self.adjacency, float)
        if weights.shape != (len(self), len(self)):
            raise InputError(f"A graph of {len(self)} patients needs a square matrix, not {weights.shape}.")
        heaviest = _entries(weights).max(initial=0)
        if not _entries(weights).min(initial=0) >= 0 or not np.isfinite(heaviest):
            raise InputError("Edge weights must be finite and at least 0. Rescale negative similarities.")
        if weights.diagonal().any() or _entries(weights - weights.T).max(initial=0) > 1e-9 * heaviest:
            raise InputError("Edge weights must be symmetric with a zero diagonal.")
        self.adjacency = weights

    def __len__(self) -> int:
        return len(self.patients)

    def __repr__(self) -> str:
        kind = "sparse" if self.is_sparse else "dense"
        return f"PatientGraph({len(self)} patients, {self.neighbour_counts.sum() // 2} edges, {kind})"

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.adjacency)

    @property
    def degree(self) -> np.ndarray:
        """Weighted degrees."""
        return self.adjacency.sum(axis=1)

    @property
    def neighbour_counts(self) -> np.ndarray:
        return (self.adjacency != 0).sum(axis=1)

    def own_edges(self) -> "Edges":
        """The nodes seen as attached patients: each by its own edges, without a self-loop."""
        return Edges(self.patients, self, self.adjacency)

    def connected_to(self, patients: pd.Index) -> np.ndarray:
        """Which nodes have a path to any of these patients."""
        wanted, reached = self.patients.isin(patients), np.zeros(len(self), bool)
        for nodes in components(self.adjacency):
            reached[nodes] = wanted[nodes].any()
        return reached | wanted

    def thinned(self, k: int) -> "PatientGraph":
        """Only the edges that are among the `k` heaviest of either end."""
        return PatientGraph(self.patients, weighted(*NearestNeighbours(k).fit_links([self.adjacency])))

    def edge_arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Source position, target position and weight of each edge, once."""
        upper = sparse.triu(as_sparse(self.adjacency), format="coo")
        return upper.row, upper.col, upper.data

    def to_frame(self) -> pd.DataFrame:
        """Columns `source`, `target` and `weight`, with each edge once."""
        source, target, weight = self.edge_arrays()
        return pd.DataFrame({"source": self.patients[source], "target": self.patients[target], "weight": weight})

    def to_networkx(self) -> Any:
        """A `networkx.Graph` with patient IDs as nodes and the edge attribute `weight`."""
        import networkx

        graph = networkx.Graph()
        graph.add_nodes_from(self.patients)
        graph.add_weighted_edges_from(self.to_frame().itertuples(index=False))
        return graph

    def to_igraph(self) -> Any:
        """An `igraph.Graph` with the vertex attribute `name` and the edge attribute `weight`."""
        import igraph

        source, target, weight = self.edge_arrays()
        return igraph.Graph(
            len(self),
            np.c_[source, target].tolist(),
            vertex_attrs={"name": list(self.patients)},
            edge_attrs={"weight": weight.tolist()},
        )

    def to_graph_tool(self) -> Any:
        """A graph-tool `Graph` with the vertex property `name` and the edge property `weight`."""
        source, target, weight = self.edge_arrays()
        graph = import_graph_tool().Graph(len(self), directed=False)
        graph.add_edge_list(np.c_[source, target])
        graph.vp["name"] = graph.new_vertex_property("string", vals=list(map(str, self.patients)))
        graph.ep["weight"] = graph.new_edge_property("double", vals=weight)
        return graph


def is_foreign_graph(value: Any) -> bool:
    """Whether it is a networkx or an igraph graph. Neither library is imported to find out."""
    return hasattr(value, "is_directed") and (hasattr(value, "nodes") or hasattr(value, "vs"))


def nodes_and_links(graph: Any) -> tuple[pd.Index, sparse.coo_array]:
    """Of any graph or square matrix, its edges as they are given: by the attribute `weight`, or else all 1.

    igraph's nodes are known by their attribute `name`. Nodes without names are numbered from 0.
    """
    if isinstance(graph, PatientGraph):
        return graph.patients, sparse.coo_array(graph.adjacency)
    if not is_foreign_graph(graph):
        return _matrix_links(graph)
    if hasattr(graph, "vs"):
        named = [name for name in ("name", "_nx_name") if name in graph.vs.attributes()]
        nodes, ends = graph.vs[named[0]] if named else range(graph.vcount()), graph.get_edgelist()
        weights = graph.es["weight"] if "weight" in graph.es.attributes() else [None] * len(ends)
    else:
        nodes, edges = {node: at for at, node in enumerate(graph)}, list(graph.edges(data="weight"))
        ends, weights = [(nodes[one], nodes[other]) for one, other, _ in edges], [edge[2] for edge in edges]
    try:
        values = np.array(weights, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The graph's attribute `weight` must hold numbers: {error}.") from None
    if 0 < (lacking := np.isnan(values).sum()) < len(values):
        raise InputError(f"{lacking} of the graph's {len(values)} edges have no `weight`. Give one to all or to none.")
    places = tuple(np.array(ends, int).reshape(-1, 2).T)
    links = sparse.coo_array((np.ones(len(values)) if lacking else values, places), (len(nodes),) * 2)
    return pd.Index(list(nodes), tupleize_cols=False), links


def _matrix_links(matrix: Any) -> tuple[pd.Index, sparse.coo_array]:
    shape: tuple[int, ...] = getattr(matrix, "shape", ())
    is_frame = isinstance(matrix, pd.DataFrame)
    if len(shape) != 2 or shape[0] != shape[1] or (is_frame and set(matrix.index) != set(matrix.columns)):
        raise InputError(
            f"A graph is a PatientGraph, a networkx or igraph graph, or a square matrix with the same patients in its "
            f"rows and columns. This is a {type(matrix).__name__}{f' of the shape {shape}' if shape else ''}."
        )
    if is_frame:
        return matrix.index, sparse.coo_array(matrix[matrix.index].to_numpy(float))
    return pd.RangeIndex(shape[0]), sparse.coo_array(matrix, dtype=float)


def undirected(links: sparse.coo_array) -> sparse.csr_array:
    """Each pair's mean over its positive entries in either direction, without self-loops."""
    kept = (links.data > 0) & (links.row != links.col)
    places = links.row[kept], links.col[kept]
    totals, counts = (sparse.csr_array((own, places), links.shape) for own in (links.data[kept], np.ones(kept.sum())))
    totals, counts = as_sparse(totals + totals.T), as_sparse(counts + counts.T)
    totals.data /= counts.data
    return totals


def as_graph(graph: Any) -> PatientGraph:
    """From whatever `nodes_and_links` takes, made `undirected`."""
    if isinstance(graph, PatientGraph):
        return graph
    nodes, links = nodes_and_links(graph)
    if not (links.data[links.row != links.col] >= 0).all():
        raise InputError("Edge weights must be finite and at least 0. Rescale negative similarities.")
    if nodes.has_duplicates:
        raise InputError(f"The graph has several nodes named {examples(nodes[nodes.duplicated()])}. Name each anew.")
    return PatientGraph(nodes, undirected(links))


@dataclass(eq=False)
class Edges(Stored):
    """The weights from some patients (rows) to the nodes of a graph (columns)."""

    patients: pd.Index
    graph: PatientGraph
    weights: Matrix

    @property
    def linked(self) -> np.ndarray:
        """Which patients have an edge."""
        return self.weights.sum(axis=1) > 0

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """Each patient's edge-weighted mean of the nodes' rows; NaN for a patient without edges."""
        total = self.weights.sum(axis=1)
        return self.weights @ values / np.where(total > 0, total, np.nan)[:, None]


def import_graph_tool() -> Any:
    import warnings

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about drawing libraries, which graph-tool-base leaves out
            import graph_tool.all  # graph_tool.inference cannot be imported alone
    except ImportError as error:
        raise InputError(
            "graph-tool is not installed. Install graph-tool-base from conda-forge; block models also "
            "run without it, with `engine: builtin`."
        ) from error
    return graph_tool.all


_igraph_random_state = threading.Lock()


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    """igraph has one random generator per process, so its users take turns."""
    import igraph

    with _igraph_random_state:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            yield
        finally:
            igraph.set_random_number_generator(random)
