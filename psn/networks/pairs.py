"""Similarities that the user has computed, between patients known by their IDs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psn.errors import InputError
from psn.graph import as_sparse
from psn.nearest import entry_rows
from psn.stored import Stored

PRESENCE = "similarities"  # the one column of a precomputed layer's table


@dataclass(eq=False)
class Similarities(Stored):
    """A matrix with the IDs of its rows and columns, to give as a layer with ``similarity: precomputed``.

    Parameters
    ----------
    weights
        A SciPy sparse matrix or a NumPy array.
    index
        The patients in its rows.
    columns
        Those in its columns; by default the same. For new patients they are the stored ones.
    """

    weights: Any
    index: pd.Index
    columns: pd.Index = None

    def __post_init__(self) -> None:
        self.index = pd.Index(self.index, name="sample_id")
        self.columns = self.index if self.columns is None else pd.Index(self.columns)
        if (shape := np.shape(self.weights)) != (len(self.index), len(self.columns)):
            raise InputError(
                f"The matrix has the shape {shape}, but there are {len(self.index)} IDs for its rows and "
                f"{len(self.columns)} for its columns. Give one ID for each."
            )

    @classmethod
    def of_nobody(cls) -> "Similarities":
        return cls(sparse.csr_array((0, 0)), pd.Index([], object))

    def __getitem__(self, rows: np.ndarray | slice) -> "Similarities":
        """Some rows, as of a DataFrame."""
        return Similarities(self.weights[np.arange(len(self.index))[rows]], self.index[rows], self.columns)

    @property
    def counts(self) -> np.ndarray:
        """How many similarities each patient has."""
        return np.diff(as_sparse(self.weights).indptr)

    @property
    def presence(self) -> pd.DataFrame:
        """What stands for the layer wherever a table of features is expected: 1 for a patient who has it, or a gap."""
        return pd.DataFrame({PRESENCE: np.where(self.counts > 0, 1.0, np.nan)}, self.index)

    def to(self, nodes: pd.Index) -> "Similarities":
        """With these columns alone, in their order."""
        if self.columns.equals(nodes):
            return self
        links = as_sparse(self.weights)
        column = nodes.get_indexer(self.columns)[links.indices]
        kept = column >= 0
        entries = links.data[kept], (entry_rows(links)[kept], column[kept])
        return Similarities(as_sparse(sparse.coo_array(entries, (len(self.index), len(nodes)))), self.index, nodes)
