"""A precomputed layer's frozen preparation: its similarities to the nodes, and coordinates for models of columns."""

from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from psn.errors import InputError
from psn.graph import PatientGraph, as_sparse
from psn.limits import is_large
from psn.nearest import entry_rows, weighted, with_entries
from psn.networks.pairs import Similarities
from psn.networks.precomputed import AXIS, LinkedProfiles, is_dense
from psn.notes import Note
from psn.stored import Stored

_MOST_AXES = 32
_ROUNDS, _MOST_PRODUCTS = 5, 40
_GROWTH = 7  # the logarithm of how much one round may amplify, so that single precision keeps the vectors apart
_UNLIKE, _UNUSABLE = 2, 10  # times the greatest similarity between two nodes


class PreparedSimilarities(Stored):
    """Learns from the similarities among the nodes how to prepare anyone's similarities to them. It reads no outcome.

    A patient's coordinates are the similarity-weighted mean of the leading eigenvectors over the other nodes, which is
    Nyström's extension. A node is placed by the same rule as a new patient, without its similarity to itself.

    Parameters
    ----------
    name
        What messages and flags call the layer.
    are_distances
        Each d becomes ``1 / (1 + d² / m)``, where m is the mean of the nodes' squared distances.
    """

    def __init__(self, name: str, are_distances: bool) -> None:
        self.name = name
        self.are_distances = are_distances

    def fit(self, given: Similarities, seed: int) -> Self:
        given = given.to(given.index)
        self.nodes_ = given.index[given.counts > 0]
        if (n := len(self.nodes_)) < 3:
            raise InputError(f"{self.name}: only {n} training patients are linked to another; 3 are the least.")
        given = given[given.counts > 0].to(self.nodes_)
        self.mean_square_ = float(np.square(given.weights.data).mean()) if self.are_distances else 1.0
        weights = self._similarities(given)
        self.highest_ = float(weights.data.max())
        if weights.nnz == n * (n - 1) and np.ptp(weights.data) <= 1e-12 * self.highest_:
            raise InputError(f"{self.name}: all training patients are equally similar, so it tells none apart.")
        # Where every node has many similarities, a mean over a few of them would be far more extreme than any node's.
        fewest = int(given.counts.min())
        self.fewest_ = fewest // 2 if 4 * fewest > n else 0
        self.axes_ = _axes(PatientGraph(self.nodes_, weights / self.highest_), seed)
        self.notes_ = [Note(f"models that read columns get {self.axes_.shape[1]} spectral coordinates")]
        if self.are_distances:
            self.notes_.insert(0, Note("each distance d becomes 1 / (1 + d² / mean d²)"))
        return self

    def transform(self, given: Similarities) -> LinkedProfiles:
        """Patients without a similarity to a node, with too few, or with ones on another scale lack this layer."""
        given = given.to(self.nodes_)
        patients, weights = given.index, self._similarities(given)
        counts, totals = np.diff(weights.indptr), weights.sum(axis=1)
        greatest = np.zeros(len(patients))
        np.maximum.at(greatest, entry_rows(weights), weights.data)
        # A few close neighbours may all be closer than any two nodes are, but not most of a full row.
        is_off = (greatest > _UNUSABLE * self.highest_) | ((totals > counts * self.highest_) & bool(self.fewest_))
        is_short = (counts > 0) & (counts < self.fewest_)
        rows = (counts > 0) & ~is_off & ~is_short
        flags = {
            f"out_of_range:{self.name}": patients[is_off],
            f"too_few_similarities:{self.name}": patients[is_short],
            f"unlike_cohort:{self.name}": patients[rows & (greatest > _UNLIKE * self.highest_)],
        }
        usable = Similarities(weights, patients, self.nodes_)[rows]
        names = pd.Index([f"{AXIS}_{number:02d}" for number in range(1, 1 + self.axes_.shape[1])], name=AXIS)
        values = pd.DataFrame(usable.weights @ self.axes_ / totals[rows, None], usable.index, names)
        return LinkedProfiles(values, None, flags, rows, usable)

    def _similarities(self, given: Similarities) -> sparse.csr_array:
        weights = as_sparse(given.weights)
        return with_entries(weights, 1 / (1 + weights.data**2 / self.mean_square_)) if self.are_distances else weights


def _axes(graph: PatientGraph, seed: int) -> np.ndarray:
    """Eigenvectors of the normalised modularity matrix, scaled so that the coordinates vary as kernel PCA's do."""
    from psn.featurizers._eigen import largest_eigenpairs  # a prediction does not wait for the featurizers

    weights, degree = as_sparse(graph.adjacency), graph.degree
    # What is added to the degrees keeps a few stray patients from taking the first axes (Qin and Rohe, 2013).
    scale, count = 1 / np.sqrt(degree + degree.mean() / 10), min(_MOST_AXES, max(len(graph) // 5, 2))
    matrix = weighted(weights, scale[entry_rows(weights)] * scale[weights.indices])
    expected = scale * degree / np.sqrt(degree.sum())
    if is_large(len(graph)) and not is_dense(weights):
        strengths, vectors = _filtered_eigenpairs(matrix, expected, count, seed)
    else:
        strengths, vectors = largest_eigenpairs(matrix.toarray() - np.outer(expected, expected), count)
    kept = max(int(np.count_nonzero(strengths > 1e-6 * np.abs(strengths).max())), 1)
    axes = scale[:, None] * vectors[:, :kept] * np.sqrt(degree.sum() / np.maximum(np.abs(strengths[:kept]), 1e-9))
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(kept)])


def _filtered_eigenpairs(
    matrix: sparse.csr_array, expected: np.ndarray, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """About the largest of ``matrix − expected · expectedᵀ``, by Chebyshev-filtered subspace iteration.

    In a large graph of neighbours they lie so close that Lanczos's method may take minutes. This takes a bounded time.
    """
    matrix, expected = matrix.astype(np.float32), expected.astype(np.float32)

    def product(block: np.ndarray) -> np.ndarray:
        return matrix @ block - np.outer(expected, expected @ block)

    vectors, cutoff = np.random.default_rng(seed).standard_normal((len(expected), count + 8), np.float32), 0.0
    for _ in range(_ROUNDS):
        centre, radius = (cutoff - 1) / 2, (cutoff + 1) / 2  # of the eigenvalues that are damped
        before, vectors = vectors, (product(vectors) - centre * vectors) / radius
        for _ in range(int(min(_GROWTH / np.arccosh((1 - centre) / radius), _MOST_PRODUCTS))):
            before, vectors = vectors, 2 / radius * (product(vectors) - centre * vectors) - before
        vectors = np.linalg.qr(vectors)[0]
        values, rotation = np.linalg.eigh(vectors.T @ product(vectors))
        vectors, cutoff = vectors @ rotation, float(np.clip(values[0], 0, 0.999))
    return values[: -count - 1 : -1].astype(float), vectors[:, : -count - 1 : -1].astype(float)
