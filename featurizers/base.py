"""What every featurizer shares: fitting on a graph, and extending to attached patients."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.graph import Edges, PatientGraph, as_graph
from psn.notes import Note
from psn.parameters import check_parameters
from psn.stored import Stored


class Featurizer(Stored):
    """Subclasses implement `compute`. They never see an outcome. The results quote their `notes_`."""

    notes_: Sequence[Note] = ()

    def compute(self, graph: PatientGraph) -> pd.DataFrame:
        """Finite features of the graph's nodes, indexed by `graph.patients`."""
        raise NotImplementedError

    def fit(self, graph: Any) -> Self:
        """`graph` is a `PatientGraph`, a networkx or igraph graph, or a square matrix, sparse or dense."""
        check_parameters(self)
        graph = as_graph(graph)
        values = self.compute(graph).reindex(graph.patients).astype(float)
        if not np.isfinite(values.to_numpy()).all():
            raise InputError(
                f"{type(self).__name__}.compute must return finite values for every patient, indexed by graph.patients."
            )
        self.values_ = values.rename(columns=str)
        return self

    def extend(self, edges: Edges) -> pd.DataFrame:
        """What voters read: the edge-weighted mean of the neighbours' features.

        Training patients pass through here too, by their own edges, so that their features are
        distributed like a new patient's. A patient without edges gets the mean of all nodes.
        """
        values = self.values_.to_numpy()
        extended = edges.mean_of(values)
        extended[~edges.linked] = values.mean(axis=0)
        return pd.DataFrame(extended, edges.patients, self.values_.columns, copy=False)

    def describe(self, edges: Edges) -> pd.DataFrame:
        """What people are shown for attached patients: `extend`, unless a subclass can be exact."""
        return self.extend(edges)
