"""One layer's network: dense, or thinned to nearest neighbours."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from psn.errors import InputError
from psn.graph import Edges, Matrix, PatientGraph, as_sparse
from psn.limits import is_large
from psn.nearest import NearestNeighbours, row_blocks, weighted
from psn.networks.scale_free import ScaleFreeFit, choose_power, scale_free_fit
from psn.networks.similarity import MEASURES, Gower, choose_measure
from psn.notes import Note
from psn.prepare.layer import Profiles
from psn.stored import Stored

if TYPE_CHECKING:
    from psn.networks.settings import NetworkSettings


_BLOCK_ROWS = 256  # with fewer, BLAS spends its time packing the nodes


class Network(Stored):
    """A graph, and the frozen rule that attaches other patients to it."""

    graph_: PatientGraph
    notes_: list[Note]

    def attach(self, *inputs: Any) -> Edges:
        raise NotImplementedError


class LayerNetwork(Network):
    """Weights ``((s − s_min) / (s_max − s_min)) ** power`` for similarity s (Tranchevent et al., 2018).

    The range runs over the pairs of different nodes. A patient whose profile is constant has no edges.
    """

    def fit(self, profiles: Profiles, settings: "NetworkSettings") -> Self:
        values, patients = profiles.values.to_numpy(), profiles.values.index
        self.measure_ = choose_measure(settings.similarity, values)
        self.notes_ = [Note(f"{self.measure_} similarity")]
        # In a clinical table, or where the features are few or all copies of one, equal values still tell something.
        alike = values.shape[1] < 3 or not (_varies(values[:1]).any() or _varies(values).any())
        self.keeps_constant_ = self.measure_ == "gower" or (alike and self.measure_ in ("euclidean", "affinity"))
        self.varied_ = self.is_varied(values)
        n = int(self.varied_.sum())
        if n < 2:
            raise InputError(f"only {n} patients have a profile that is not constant, and a network needs 2.")
        if n < len(values):
            self.notes_.append(Note(f"{len(values) - n} patients have a constant profile and no edges"))
        if self.measure_ == "gower":
            levels = pd.Series(profiles.levels, profiles.values.columns, float).fillna(1).to_numpy()
            self.similarity_: Any = Gower(levels=levels)
        else:
            options = settings.affinity.model_dump() if self.measure_ == "affinity" else {}
            self.similarity_ = MEASURES[self.measure_](standardize=settings.standardize, **options)
        self.similarity_.fit(values if n == len(values) else values[self.varied_])
        self.lowest_, self.highest_ = np.inf, -np.inf
        self.nearest_: NearestNeighbours | None = None
        self.shortlists_ = settings.neighbors != "all" and is_large(n)
        if self.shortlists_:
            self.notes_.append(
                Note("neighbours come from a shortlist of twice their number, which caps ties", "approximate")
            )
        if settings.neighbors == "all":
            similarity = np.vstack(list(self._node_blocks(n)))
            shares, base = None, self._rescale((similarity + similarity.T) / 2)
            np.fill_diagonal(base, 0)
        else:
            self.nearest_ = nearest_rule(settings.neighbors, n, self.similarity_.floor, self.notes_)
            found = [self._node_shortlists(n, self.nearest_.k)] if self.shortlists_ else self._node_blocks(n)
            shares, similarity = self.nearest_.fit_links(found)
            base = self._rescale(similarity)

        def weights(power: float) -> Matrix:
            return base**power if shares is None else weighted(shares, base**power)

        self.power_ = settled_power(weights, settings, self.notes_)
        self.graph_ = PatientGraph(patients, spread_out(weights(self.power_), self.varied_, self.varied_))
        if not self.graph_.adjacency.max():
            self.notes_.append(Note("no two patients share anything, so the network has no edges", "warning"))
        return self

    def attach(self, profiles: Profiles) -> Edges:
        values = profiles.values.to_numpy()
        varied = self.is_varied(values)
        embedded = self.similarity_.embed(values[varied])
        if self.nearest_:
            links = map(self.nearest_.attach, self._attached_blocks(embedded))
            blocks = [weighted(shares, self._rescale(found) ** self.power_) for shares, found in links]
            weights = as_sparse(sparse.vstack(blocks, format="csr"))
        else:
            weights = np.vstack([self._rescale(block) ** self.power_ for block in self._attached_blocks(embedded)])
        return Edges(profiles.values.index, self.graph_, spread_out(weights, varied, self.varied_))

    def is_varied(self, values: np.ndarray) -> np.ndarray:
        """Which profiles are not constant."""
        if self.measure_ == "jaccard":
            return np.nan_to_num(values).any(axis=1)
        return _varies(values) | self.keeps_constant_

    def _node_blocks(self, n: int) -> Iterator[np.ndarray]:
        """Similarities among the nodes."""
        for rows in row_blocks(n, n, _BLOCK_ROWS):
            block = self._without_self(self.similarity_.compare_nodes(rows), rows.start)
            self.highest_ = max(self.highest_, block.max())
            yield block

    def _node_shortlists(self, n: int, k: int) -> sparse.csr_array:
        from psn.networks.shortlist import node_shortlists  # keeps numba out of a small study's predictions

        measure = self.similarity_.roughly()
        blocks = (
            (start, self._without_self(measure.compare_onward(slice(start, start + _BLOCK_ROWS)), 0))
            for start in range(0, n, _BLOCK_ROWS)
        )
        found = node_shortlists(self.similarity_, blocks, k)
        self.highest_ = found.data.max(initial=measure.floor)
        return found

    def _without_self(self, block: np.ndarray, first: int) -> np.ndarray:
        """Blanks the self-similarities, which start in column `first`, and notes the lowest of the others."""
        np.fill_diagonal(block[:, first:], np.inf)
        self.lowest_ = min(self.lowest_, float(block.min()))
        np.fill_diagonal(block[:, first:], self.similarity_.floor)
        return block

    def _attached_blocks(self, embedded: np.ndarray) -> Iterator[Matrix]:
        blocks = (embedded[rows] for rows in row_blocks(len(embedded), len(self.graph_), _BLOCK_ROWS))
        if not (self.nearest_ and self.shortlists_):
            return map(self.similarity_.compare, blocks)
        from psn.networks.shortlist import shortlist

        measure, k, radius = self.similarity_.roughly(), self.nearest_.k, self.nearest_.radius_
        return (shortlist(self.similarity_, own, measure.compare(own), k, radius) for own in blocks)

    def _rescale(self, similarity: np.ndarray) -> np.ndarray:
        if not self.similarity_.rescaled:
            return similarity
        return rescaled(similarity, self.lowest_, self.highest_, self.similarity_.floor)


def rescaled(similarity: np.ndarray, lowest: float, highest: float, floor: float) -> np.ndarray:
    if highest - lowest < 1e-12:
        return (similarity > floor).astype(float)
    return np.clip((similarity - lowest) / (highest - lowest), 0, 1)


def nearest_rule(neighbors: int, n: int, floor: float, notes: list[Note]) -> NearestNeighbours:
    """Among `n` patients. It adds to the `notes` if they are too few."""
    if n <= neighbors:
        notes.append(Note(f"{n} patients allow {n - 1} neighbours, not {neighbors}", "warning"))
    return NearestNeighbours(min(neighbors, n - 1), floor)


def settled_power(weights: Callable[[float], Matrix], settings: "NetworkSettings", notes: list[Note]) -> float:
    """The settings' own, or the one whose `weights` are scale-free. It adds that choice to the `notes`."""
    if settings.power != "scale_free":
        return settings.power
    rule = settings.scale_free
    fits = [ScaleFreeFit(power, *scale_free_fit(weights(power).sum(axis=1))) for power in rule.powers]
    (power, index, slope), passed = choose_power(fits, rule.threshold, rule.negative_slope)
    chosen = f"power {power:g} (scale-free index {index:.2f}, slope {slope:+.2f})"
    failed = Note(f"no power gives a scale-free network; the nearest is {chosen}", "warning")
    notes.append(Note(chosen) if passed else failed)
    return power


def _varies(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)


def spread_out(weights: Matrix, rows: np.ndarray, columns: np.ndarray) -> Matrix:
    """Place a matrix on the rows and columns that two masks pick, with zeros elsewhere."""
    if rows.all() and columns.all():
        return weights
    if sparse.issparse(weights):
        links = sparse.coo_array(weights)
        places = np.flatnonzero(rows)[links.row], np.flatnonzero(columns)[links.col]
        return sparse.csr_array((links.data, places), shape=(len(rows), len(columns)))
    full = np.zeros((len(rows), len(columns)))
    full[np.ix_(rows, columns)] = weights
    return full
