"""A network's partition into a given number of subtypes, as the consensus of its resamples (Monti et al., 2003)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psn.featurizers._eigen import largest_eigenpairs
from psn.featurizers._spectral import discretise, laplacian_spectrum
from psn.featurizers.modularity import Method, Modularity
from psn.graph import PatientGraph, as_sparse, submatrix
from psn.measures.agreement import adjusted_rand, silhouettes
from psn.scaling import reciprocal
from psn.subtypes.embedding import Embedding
from psn.subtypes.space import Layer, principal_components

SHARE = 0.8  # of the patients, in each resample
METHODS: list[Method] = ["spectral"] * 18  # which is far faster than the other two
METHODS += ["leiden", "block_model"]
_SPARE_VECTORS = 14
_ROUNDS, _SOFTNESS = 15, 0.3
_WORST_CUT = 2.0
_NEIGHBOURS = 20  # to which a dense network is thinned


class Partition(NamedTuple):
    """`stability` is the resamples' mean adjusted Rand index with the `labels`, which count from 0."""

    labels: np.ndarray
    stability: float
    eigengap: float
    silhouette: float
    separation: float


class Resample(NamedTuple):
    nodes: np.ndarray
    vectors: np.ndarray  # of its own network's Laplacian, smoothest first
    modules: np.ndarray | None


class Consensus:
    """Draws the resamples once, for any number of subtypes up to `most`. Every node must have an edge.

    Each resample's network is divided by spectral clustering, or by Leiden or a block model whose modules are then
    merged. Who is among a patient's nearest neighbours is partly chance, so the boundaries are then settled by
    centroids in the `Embedding`, which also place the patients whom the resample left out.

    Parameters
    ----------
    clustering
        How clustered each layer is by itself: see `Structure.of_layers`.
    """

    def __init__(self, graph: PatientGraph, layers: list[Layer], clustering: np.ndarray, most: int, seed: int) -> None:
        self.graph = graph if graph.is_sparse else graph.thinned(_NEIGHBOURS)
        self.links, self.edges, self.seed = as_sparse(self.graph.adjacency), self.graph.edge_arrays(), seed
        self.eigenvalues, self.vectors = laplacian_spectrum(self.links, most + _SPARE_VECTORS)
        random = np.random.default_rng(seed)
        self.resamples = [self._resample(method, random) for method in METHODS]
        self.embedding = Embedding(layers, clustering, self.eigenvalues, self.vectors, self.graph.degree, most)

    def _resample(self, method: Method, random: np.random.Generator) -> Resample:
        """Its eigenvectors are sought among mixtures of the whole network's (Rayleigh–Ritz), which is much faster."""
        nodes = np.sort(random.permutation(len(self.graph))[: round(SHARE * len(self.graph))])
        links = submatrix(self.links, nodes)
        basis = np.linalg.qr(self.vectors[nodes])[0]
        scaled = basis * reciprocal(np.sqrt(links.sum(axis=1)))[:, None]
        vectors, modules = basis @ np.linalg.eigh(scaled.T @ (links @ scaled))[1][:, ::-1], None
        if method != "spectral" and len(linked := np.flatnonzero(links.sum(axis=1))):
            core = PatientGraph(self.graph.patients[nodes[linked]], submatrix(links, linked))
            modules = np.full(len(nodes), -1)
            (modules[linked],) = Modularity(partitions=1, random_state=self.seed).partitions_by(method, core)
        return Resample(nodes, vectors, modules)

    def partition(self, k: int) -> Partition:
        members = np.zeros((len(self.resamples), k, len(self.graph)), np.float32)
        for own, resample in zip(members, self.resamples, strict=True):
            own[_divided(resample, k), resample.nodes] = 1
        found = self._settled(members)
        labels = self._agreed(found, k)
        following = self.eigenvalues[min(k, len(self.eigenvalues) - 1)]
        return Partition(
            labels,
            float(np.mean([adjusted_rand(own, labels) for own in found])),
            float(following - self.eigenvalues[min(k, len(self.eigenvalues)) - 1]),
            float(silhouettes(self.embedding.distances, labels).mean()),
            self.embedding.separation(labels),
        )

    def _settled(self, members: np.ndarray) -> np.ndarray:
        """All patients' labels by each resample, from its 0/1 `members` (resamples × subtypes × patients).

        It is soft k-means, as soft as the weakest axis that so many subtypes need allows. Where that would cut far
        more edges, the subtypes are not round, and the network's own division stands.
        """
        (_, k, n), drawn = members.shape, members.sum(axis=1, keepdims=True)
        scores, known = self.embedding.scores, self.embedding.known
        temperature = np.float32(_SOFTNESS * self.embedding.variances[: k - 1][-1] + 1e-9)
        shares = members
        for _ in range(_ROUNDS):
            weights = (shares * drawn).reshape(-1, n)
            centroids = weights @ scores / (weights @ known + np.float32(1e-3))
            nearness = (centroids @ scores.T - np.square(centroids) / 2 @ known.T).reshape(members.shape)
            shares = np.exp(np.maximum((nearness - nearness.max(axis=1, keepdims=True)) / temperature, -30))
            shares /= shares.sum(axis=1, keepdims=True)
        settled = nearness.argmax(axis=1)
        if self._cut(settled, drawn[:, 0]) <= _WORST_CUT * self._cut(members.argmax(axis=1), drawn[:, 0]):
            return settled
        by_edges = (members.reshape(-1, n) @ self.links).reshape(members.shape).argmax(axis=1)
        return np.where(drawn[:, 0], members.argmax(axis=1), by_edges)

    def _cut(self, labels: np.ndarray, drawn: np.ndarray) -> float:
        """The edge weight between subtypes: its median over a few resamples."""
        source, target, weight = self.edges
        pairs = zip(labels[:3], drawn[:3] > 0, strict=True)
        return float(
            np.median([weight @ ((own[source] != own[target]) & at[source] & at[target]) for own, at in pairs])
        )

    def _agreed(self, found: np.ndarray, k: int) -> np.ndarray:
        """Spectral clustering of how often two patients are together, without ever forming that matrix."""
        n, columns = found.shape[1], (found + k * np.arange(len(found))[:, None]).T.ravel()
        weights = np.bincount(columns)[columns] ** -0.5
        members = sparse.csr_array((weights, columns, np.arange(n + 1) * len(found)), (n, k * len(found)))
        values, vectors = largest_eigenpairs((members.T @ members).toarray(), k)
        labels = discretise(members @ (vectors / np.sqrt(np.maximum(values, 1e-9))))
        return _filled(np.maximum(labels, 0), self.embedding.scores, k)


def _divided(resample: Resample, k: int) -> np.ndarray:
    """Modules are merged by giving all their patients one place in the spectral embedding."""
    vectors, modules = resample.vectors[:, :k], resample.modules
    if modules is not None and len(np.unique(modules)) >= k:
        members = modules[:, None] == np.unique(modules)
        vectors = members @ (members.T @ vectors)
    return np.maximum(discretise(vectors), 0)


def _filled(labels: np.ndarray, scores: np.ndarray, k: int) -> np.ndarray:
    """With exactly k subtypes: while one is empty, the largest is halved along its longest axis."""
    for empty in np.setdiff1d(np.arange(k), labels):
        largest = np.flatnonzero(labels == np.bincount(labels).argmax())
        along = principal_components(scores[largest], 1).scores[:, 0]
        labels[largest[np.argsort(along, kind="stable")[: len(largest) // 2]]] = empty
    return labels
