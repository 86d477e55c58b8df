"""One network from several. It holds every patient of any view; a view holds those it gives an edge."""

from collections.abc import Sequence
from functools import reduce
from operator import add, mul
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from psn.graph import Edges, Matrix, PatientGraph, as_dense, as_sparse, is_approximated
from psn.nearest import NearestNeighbours, entry_rows, heaviest, weighted
from psn.networks.inference import Network, spread_out
from psn.notes import Note
from psn.scaling import reciprocal


def _union(views: Sequence[PatientGraph] | Sequence[Edges]) -> pd.Index:
    return reduce(pd.Index.union, (view.patients for view in views)).sort_values()


def _aligned(view: Edges, patients: pd.Index, nodes: pd.Index) -> Matrix:
    """A view's weights on the fused rows and columns, matched by ID."""
    rows, columns = view.patients.argsort(), view.graph.patients.argsort()
    in_order = view.patients.is_monotonic_increasing and view.graph.patients.is_monotonic_increasing
    weights = view.weights if in_order else view.weights[rows][:, columns]
    return spread_out(weights, patients.isin(view.patients), nodes.isin(view.graph.patients))


def onto(graph: PatientGraph, edges: Edges) -> Edges:
    """The same edges, leading to the same patients as nodes of a graph that holds them all."""
    return Edges(edges.patients.sort_values(), graph, _aligned(edges, edges.patients, graph.patients))


class MeanFusion(Network):
    """Each weight is the mean over the views that hold both patients. Sparse if all views are."""

    def fit(self, graphs: Sequence[PatientGraph], weights: Sequence[float] | None = None) -> Self:
        """With `weights`, one for each view, the mean is weighted."""
        nodes, self.weights_ = _union(graphs), np.ones(len(graphs)) if weights is None else np.array(weights)
        views = [_aligned(graph.own_edges(), nodes, nodes) for graph in graphs]
        self.held_ = _held(views)
        self.graph_ = PatientGraph(nodes, self._mean(views))
        self.notes_ = [Note(f"mean of {len(graphs)} networks")]
        return self

    def attach(self, *views: Edges) -> Edges:
        patients = _union(views)
        return Edges(patients, self.graph_, self._mean([_aligned(v, patients, self.graph_.patients) for v in views]))

    def _mean(self, views: list[Matrix]) -> Matrix:
        held, total = _held(views) * self.weights_, reduce(add, map(mul, views, self.weights_))
        if not sparse.issparse(total):
            return total * reciprocal(held @ self.held_.T)
        links = sparse.coo_array(total)
        links.data = links.data / np.maximum((held[links.row] * self.held_[links.col]).sum(axis=1), 1e-300)
        return as_sparse(links)


def _held(views: Sequence[Matrix]) -> np.ndarray:
    return np.column_stack([view.sum(axis=1) > 0 for view in views])


class SimilarityNetworkFusion(Network):
    """SNF (Wang et al., 2014) with the arithmetic of SNFtool 2.3.1, and the diagonal then set to 0.

    Parameters
    ----------
    neighbors
        SNFtool's K, which counts the patient itself.
    iterations
        SNFtool's T.
    thin_to
        Keep only so many of each patient's heaviest fused edges.
    """

    def __init__(self, *, neighbors: int = 10, iterations: int = 50, thin_to: int | None = None) -> None:
        self.neighbors = neighbors
        self.iterations = iterations
        self.thin_to = thin_to

    def fit(self, graphs: Sequence[PatientGraph]) -> Self:
        nodes = _union(graphs)
        views = [_aligned(graph.own_edges(), nodes, nodes) for graph in graphs]
        self.inverse_degree_ = np.array([reciprocal(view.sum(axis=1)) for view in views])
        self.notes_ = [Note(f"SNF of {len(graphs)} networks, K = {self.neighbors}, T = {self.iterations}")]
        if (smallest := np.count_nonzero(self.inverse_degree_, axis=1).min()) < self.neighbors:
            self.notes_.append(Note(f"a network has only {smallest} linked patients, which is its K", "warning"))
        fused = self._diffuse(views)
        self.nearest_ = NearestNeighbours(self.thin_to) if self.thin_to else None
        self.graph_ = PatientGraph(nodes, weighted(*self.nearest_.fit_links([fused])) if self.nearest_ else fused)
        return self

    def _diffuse(self, views: list[Matrix]) -> Matrix:
        from psn.networks import snf, sparse_snf  # keeps numba out of a look-up

        self.onward_: Sequence[Matrix]
        if self.thin_to and all(map(is_approximated, views)):
            fused, self.onward_, self.onward_sums_ = sparse_snf.cross_diffuse_sparse(
                list(map(as_sparse, views)), self.neighbors, self.iterations, kept := 10 * max(self.thin_to, 20)
            )
            rounds = min(self.iterations, sparse_snf.ROUNDS)
            self.notes_.append(
                Note(f"SNF keeps each patient's {kept} heaviest weights, for {rounds} rounds", "approximate")
            )
            return fused
        fused, self.onward_ = snf.cross_diffuse(list(map(as_dense, views)), self.neighbors, self.iterations)
        self.onward_sums_ = [onward.sum(axis=1) for onward in self.onward_]
        return fused

    def attach(self, *views: Edges) -> Edges:
        """One more round of the diffusion, from the patient's nearest nodes in each view that it has."""
        patients, steps = _union(views), []
        for view, inverse_degree, sums in zip(views, self.inverse_degree_, self.onward_sums_, strict=True):
            links = as_sparse(_aligned(view, patients, self.graph_.patients))
            scale = reciprocal(links.sum(axis=1))[entry_rows(links)] + inverse_degree[links.indices]
            step = heaviest(weighted(links, scale), self.neighbors - 1)
            steps.append(weighted(step, reciprocal(step @ sums)[entry_rows(step)]))
        # The rows sum to ½, as a node's fused edges do.
        halving = sparse.diags_array(reciprocal(2 * _held(steps).sum(axis=1)))
        fused = reduce(add, (halving @ step @ onward for step, onward in zip(steps, self.onward_, strict=True)))
        return Edges(
            patients, self.graph_, as_sparse(weighted(*self.nearest_.attach(fused))) if self.nearest_ else fused
        )
