"""The network of a layer whose similarities are given."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from scipy import sparse

from psn.graph import Edges, Matrix, PatientGraph, as_sparse
from psn.nearest import row_blocks, weighted, with_entries
from psn.networks.inference import Network, nearest_rule, rescaled, settled_power
from psn.networks.pairs import Similarities
from psn.notes import Note
from psn.prepare.layer import Profiles

if TYPE_CHECKING:
    from psn.networks.settings import NetworkSettings

AXIS = "axis"
WHOLE_LAYER = "(similarities)"  # what reasons and importance name in place of a feature


@dataclass(eq=False)
class LinkedProfiles(Profiles):
    """Patients' `similarities` to the nodes. The `values` are the coordinates that follow from those."""

    similarities: Similarities = field(default_factory=Similarities.of_nobody)


def are_coordinates(features: pd.Index) -> bool:
    """Such columns mean nothing to a reader, and differ from fold to fold."""
    return features.name == AXIS


def is_dense(weights: sparse.csr_array) -> bool:
    """Whether an array would take little more memory than the list of entries does."""
    return 4 * weights.nnz > weights.shape[0] * weights.shape[1]


class PrecomputedNetwork(Network):
    """The weights and the neighbours of a `LayerNetwork`, where a pair that is not listed has the similarity 0."""

    def fit(self, profiles: LinkedProfiles, settings: "NetworkSettings") -> Self:
        nodes = profiles.values.index
        given, n = profiles.similarities.to(nodes).weights, len(nodes)
        self.notes_ = [Note("precomputed similarity")]
        self.lowest_ = float(given.data.min()) if 0 < given.nnz == n * (n - 1) else 0.0
        self.highest_ = float(given.data.max(initial=0))
        self.nearest_ = None if settings.neighbors == "all" else nearest_rule(settings.neighbors, n, 0.0, self.notes_)
        shares, similarity = self.nearest_.fit_links(_blocks(given)) if self.nearest_ else _all_links(given)
        self.power_ = settled_power(lambda power: self._weights(shares, similarity, power), settings, self.notes_)
        weights = self._weights(shares, similarity, self.power_)
        self.graph_ = PatientGraph(nodes, weights.toarray() if not self.nearest_ and is_dense(given) else weights)
        return self

    def attach(self, profiles: LinkedProfiles) -> Edges:
        given = profiles.similarities.to(self.graph_.patients).weights
        links = map(self.nearest_.attach, _blocks(given)) if self.nearest_ else [_all_links(given)]
        weights = as_sparse(sparse.vstack([self._weights(*block, self.power_) for block in links], format="csr"))
        return Edges(profiles.values.index, self.graph_, weights if self.graph_.is_sparse else weights.toarray())

    def _weights(self, shares: sparse.csr_array, similarity: np.ndarray, power: float) -> sparse.csr_array:
        return weighted(shares, rescaled(similarity, self.lowest_, self.highest_, 0.0) ** power)


def _all_links(given: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    return with_entries(given, np.ones(given.nnz)), given.data


def _blocks(given: sparse.csr_array) -> Iterator[Matrix]:
    """Full rows are partitioned, which is faster than sorting their entries."""
    if is_dense(given):
        yield from (given[rows].toarray() for rows in row_blocks(*given.shape))
    else:
        yield given
