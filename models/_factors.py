"""Each source of similarity as a factor: rows whose inner products are the similarities between patients.

A factor has mean zero among the training patients who have its input, and is zero for a patient who lacks it.
So no weighted sum of factors can tell who has an input.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from psn import limits
from psn.graph import Edges, PatientGraph
from psn.scaling import Scaler, reciprocal
from psn.stored import Stored

Source = Literal["covariate", "curve", "layer", "network", "fused"]
_LARGE_RANK = 512  # of a layer's factor in a large cohort
_MODES = 32
_BUMPS = np.linspace(-2, 2, 7)


@dataclass(eq=False)
class Block:
    """One input of some patients, as the similarity model reads it.

    Parameters
    ----------
    term
        The layer or covariate that a patient must have for it.
    values
        Columns with NaN for gaps, or edges to a network's nodes.
    """

    name: str
    source: Source
    term: str
    values: np.ndarray | Edges

    @property
    def is_of_network(self) -> bool:
        return self.source in ("network", "fused")


class Factor(Stored):
    """Fitted to one `Block` of the training patients. It reads no outcome."""

    def fit(self, block: Block, seed: int) -> Self:
        self.source = block.source
        self.modes_ = self.trend_ = self.axes_ = None
        if isinstance(block.values, Edges):
            self.modes_ = slow_modes(block.values.graph, seed)
        columns, present = self.columns(block)
        columns = columns if present.all() else columns[present]
        scaler = Scaler().fit(columns)
        self.mean_, self.gain_ = scaler.mean_, scaler.varies_ * reciprocal(self._spread(columns, scaler))
        self.longest_, self.offset_ = np.inf, np.zeros(1)
        self.left_out_ = 0.0  # the mean squared length that the axes lose
        if self.source == "curve":
            scores = self._standardised(columns)
            self.trend_ = np.linalg.lstsq(np.c_[np.ones(len(scores)), scores], _bumps(scores))[0]
        elif self.source != "covariate" and len(columns):
            # A patient with extreme values, such as a hypermutated one, must not outweigh the others.
            rows = self._standardised(columns)
            typical, one_column = np.median(_lengths(rows)), np.sqrt(np.vdot(rows, rows) / rows.size)
            self.longest_ = max(1.5 * typical, typical + 3 * one_column)
            self.offset_ = self._capped(rows).mean(axis=0)
            if limits.is_large(len(present)) and rows.shape[1] > _LARGE_RANK:
                rows -= self.offset_
                self.axes_ = _leading_axes(rows, _LARGE_RANK, seed)
                sample = rows[:: len(rows) // 1000 + 1]
                self.left_out_ = np.mean(_lengths(sample) ** 2 - _lengths(sample @ self.axes_) ** 2)
        return self

    def columns(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """The block's columns before any scaling, and which patients have it."""
        values = block.values
        if isinstance(values, Edges):
            assert self.modes_ is not None
            values = values.mean_of(self.modes_)
        return values, ~np.isnan(values).all(axis=1)

    def features(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Centred and scaled columns, and which patients have them."""
        columns, present = self.columns(block)
        rows = self._standardised(columns)
        if self.trend_ is not None:
            rows = _bumps(rows) - np.c_[np.ones(len(rows)), rows] @ self.trend_
        rows = self._capped(rows)
        rows -= self.offset_
        rows[~present] = 0
        return rows, present

    def rows(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        features, present = self.features(block)
        return (features if self.axes_ is None else features @ self.axes_), present

    def per_feature(self, coefficients: np.ndarray) -> np.ndarray:
        """Coefficients of the factor's columns as those of the features."""
        return coefficients if self.axes_ is None else self.axes_ @ coefficients

    def _spread(self, columns: np.ndarray, scaler: Scaler) -> np.ndarray:
        """A column with two values is scaled by their distance, so that a rare one does not become a large one."""
        if self.modes_ is not None or not len(columns):
            return np.ones(columns.shape[1])
        low, high = np.fmin.reduce(columns), np.fmax.reduce(columns)
        is_binary = ~((columns > low) & (columns < high)).any(axis=0)
        return np.where(is_binary & scaler.varies_, (high - low) / 2, scaler.scale_)

    def _standardised(self, columns: np.ndarray) -> np.ndarray:
        rows = columns - self.mean_
        rows *= self.gain_
        np.copyto(rows, 0, where=np.isnan(rows))
        return rows

    def _capped(self, rows: np.ndarray) -> np.ndarray:
        """In place."""
        if (long := np.flatnonzero((lengths := _lengths(rows)) > self.longest_)).size:
            rows[long] *= (self.longest_ / lengths[long])[:, None]
        return rows


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _bumps(scores: np.ndarray) -> np.ndarray:
    """Smooth functions of one standardised covariate."""
    return np.exp(-((scores - _BUMPS) ** 2))


def slow_modes(graph: PatientGraph, seed: int) -> np.ndarray:
    """A basis (columns) of the patterns over the nodes that a random walk evens out most slowly."""
    count, scale = min(_MODES, max(len(graph) // 5, 2)), reciprocal(np.sqrt(graph.degree))[:, None]

    def spread(values: np.ndarray) -> np.ndarray:
        return scale * (graph.adjacency @ (scale * values))

    basis = np.random.default_rng(seed).normal(size=(len(graph), min(count + 16, len(graph))))
    for _ in range(4):
        for _ in range(5):
            basis += 2 * spread(basis)  # the walk's eigenvalues in [-1, 1] become [-1, 3], so the slow ones win
        basis = np.linalg.qr(basis)[0]
    return scale * (basis @ np.linalg.eigh(basis.T @ spread(basis))[1][:, -count:])


def _leading_axes(centred: np.ndarray, rank: int, seed: int) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(centred.astype(np.float32), rank, n_iter=2, random_state=seed)[2].T
