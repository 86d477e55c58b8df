"""The space in which a layer's patients are compared with centroids, and its principal components."""

from typing import NamedTuple, Self

import numpy as np

from psn.featurizers._eigen import largest_eigenpairs
from psn.scaling import Scaler, unit_rows
from psn.stored import Stored

# The measures of precomputed layers, whose rows are coordinates. A graph links only near neighbours.
GIVEN_KERNEL, GIVEN_GRAPH = GIVEN = "kernel", "graph"
_CORRELATIONS = ("pearson", "spearman")
_BY_ANGLE = (*_CORRELATIONS, "cosine", "jaccard")


class LayerSpace(Stored):
    """Rows whose inner products follow the layer's similarity. It keeps means and scales, and no patient's row.

    Parameters
    ----------
    measure
        That of the layer's network.
    standardize
        Scale each feature to variance 1.
    """

    def __init__(self, measure: str, standardize: bool) -> None:
        self.measure = measure
        self.standardize = standardize

    def fit(self, values: np.ndarray) -> Self:
        self.scaler_ = Scaler().fit(values)
        self.known_share_ = float(np.mean(~np.isnan(values)))
        return self

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """From the cohort's means, and for a correlation also from the row's own. Gaps are 0."""
        rows = self.scaler_.transform(values) if self.standardize else self.scaler_.centre(values)
        if self.measure in _CORRELATIONS:
            known = ~np.isnan(values)
            rows -= known * (rows.sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None]
        return rows

    def transform(self, values: np.ndarray) -> np.ndarray:
        """A row with gaps is stretched, so that its inner products are on average those of the whole row."""
        rows, share = self.deviations(values), np.maximum(np.mean(~np.isnan(values), axis=1), 1e-9)[:, None]
        if self.measure in _BY_ANGLE:
            rows, share = unit_rows(rows, out=rows), np.sqrt(share)
        return np.divide(rows, share, out=rows)


class Layer(NamedTuple):
    """A layer's prepared rows, for those of some patients who have it."""

    held: np.ndarray  # a mask over the patients
    values: np.ndarray
    space: LayerSpace

    def among(self, chosen: np.ndarray) -> "Layer":
        """For the patients of a mask."""
        return self if chosen.all() else Layer(self.held[chosen], self.values[chosen[self.held]], self.space)


class Components(NamedTuple):
    """Principal components, largest first."""

    scores: np.ndarray
    variances: np.ndarray
    total: float  # the variance of all of them, kept or not
    weight: float  # makes the layer's matrix of inner products as large as any other layer's, as in STATIS


def principal_components(rows: np.ndarray, count: int) -> Components:
    centred = (rows - rows.mean(axis=0)).astype(np.float32)
    is_wide = centred.shape[1] > len(centred)
    products = (centred @ centred.T if is_wide else centred.T @ centred).astype(float) / len(centred)
    variances, vectors = largest_eigenpairs(products, count)
    variances = np.maximum(variances, 0)
    scores = vectors * np.sqrt(variances * len(centred)) if is_wide else centred @ vectors
    return Components(scores, variances, products.trace(), float(np.linalg.norm(products) or 1) ** -0.5)


def side_by_side(held: list[np.ndarray], scores: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """All layers' scores as one table, with 0 where a patient lacks the layer, and the mask of the other cells."""
    known = np.repeat(np.column_stack(held), [own.shape[1] for own in scores], axis=1)
    table = np.zeros(known.shape)
    table.T[known.T] = np.concatenate([own.T.ravel() for own in scores])
    return table, known
