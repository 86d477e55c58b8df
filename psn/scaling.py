"""Centring, scaling and gap filling with frozen statistics."""

from typing import Self

import numpy as np

from psn.stored import Stored


class Scaler(Stored):
    """Column means and standard deviations (divisor n − 1) of the values that are present."""

    def fit(self, values: np.ndarray) -> Self:
        total, count = values.sum(axis=0), len(values)
        if np.isnan(total).any():
            present = ~np.isnan(values)
            total, count = values.sum(axis=0, where=present), present.sum(axis=0)
        self.mean_ = total / np.maximum(count, 1)
        centred = self.centre(values)
        spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / np.maximum(count - 1, 1))
        # Rounding gives a constant column a tiny spread, which scaling would blow up to 1.
        self.varies_ = spread > 1e-12 * np.abs(self.mean_)
        self.scale_ = np.where(self.varies_, spread, 1.0)
        return self

    def fill(self, values: np.ndarray) -> np.ndarray:
        """Set gaps to the column's mean."""
        gaps = np.isnan(values)
        return np.where(gaps, self.mean_, values) if gaps.any() else values

    def centre(self, values: np.ndarray) -> np.ndarray:
        """Deviations from the mean; gaps become 0."""
        centred, gaps = values - self.mean_, np.isnan(values)
        if gaps.any():
            centred[gaps] = 0
        return centred

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Z-scores; gaps and constant columns become 0."""
        scores = self.centre(values)
        scores *= self.varies_ / self.scale_
        return scores


def z_scores(values: np.ndarray) -> np.ndarray:
    return Scaler().fit(values).transform(values)


def unit_rows(values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Rows scaled to length 1; a row of zeros stays."""
    length = np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    return np.divide(values, np.where(length > 0, length, 1), out=out)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """1 / x, and 0 where x is 0."""
    return np.divide(1.0, values, out=np.zeros(np.shape(values)), where=values != 0)


def secant(
    start: np.ndarray, end: np.ndarray, at_start: np.ndarray, at_end: np.ndarray, tangent: np.ndarray
) -> np.ndarray:
    """A function's mean slope between two points, or its `tangent` where they nearly meet."""
    apart = np.abs(end - start) > 1e-9
    return np.where(apart, (at_end - at_start) / np.where(apart, end - start, 1), tangent)


def principal_axes(centred: np.ndarray, floor: float = 1e-12) -> tuple[np.ndarray, np.ndarray]:
    """Right singular vectors (as columns) and singular values, largest first.

    They come from the smaller Gram matrix, several times faster than an SVD. Axes whose squared
    singular value is below `floor` times the largest are dropped.
    """
    wide = centred.shape[1] > centred.shape[0]
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = np.flatnonzero(squares > floor * squares.max(initial=0))[::-1]
    singular = np.sqrt(squares[kept])
    return (centred.T @ (vectors[:, kept] / singular) if wide else vectors[:, kept]), singular
