"""Similarity measures. Each freezes what it needs on the graph's patients and compares anyone with them."""

import copy
from typing import ClassVar, NamedTuple, Self

import numpy as np

from psn.errors import InputError
from psn.scaling import Scaler, reciprocal, unit_rows
from psn.stored import Stored


class Similarity(Stored):
    """`embed` turns profiles into rows, and `compare` sets such rows against the nodes'."""

    floor: ClassVar[float] = 0.0  # no pair is less similar; a pair at this value has no edge
    rescaled: ClassVar[bool] = True  # whether the range of the cohort's similarities is mapped to [0, 1]

    def __init__(self, *, standardize: bool = True) -> None:
        self.standardize = standardize

    def fit(self, values: np.ndarray) -> Self:
        self.scaler_ = Scaler().fit(values)
        self.nodes_ = self.embed(values)
        return self

    def embed(self, values: np.ndarray) -> np.ndarray:
        return self.scaler_.transform(values) if self.standardize else self.scaler_.fill(values)

    def compare(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def compare_nodes(self, rows: slice) -> np.ndarray:
        return self.compare(self.nodes_[rows])

    def compare_onward(self, rows: slice) -> np.ndarray:
        """Some nodes against those from their own first on. Similarity is symmetric, so the rest is known."""
        return self.between(self.nodes_[rows], self.nodes_[rows.start :])

    def roughly(self) -> Self:
        """A copy for comparing many blocks. Only an inner product may come out in single precision."""
        return self

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The similarity of any embedded rows, on the scale that was frozen."""
        view = copy.copy(self)
        view.nodes_ = others
        return view.compare(rows)

    def explain(self, row: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The similarity to each of `others`, the row's deviations, and what each feature adds to each similarity."""
        own, theirs = (np.where(np.isnan(values), 0, values) for values in map(self._centred, (row, others)))
        return self.between(row[None], others)[0], own, own * theirs

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        return rows


class Cosine(Similarity):
    floor = -1.0

    def embed(self, values: np.ndarray) -> np.ndarray:
        rows = super().embed(values)
        rows = self._arrange(np.array(rows, float, order="C", copy=rows is values or None))
        return unit_rows(rows, out=rows)

    def _arrange(self, values: np.ndarray) -> np.ndarray:
        """May overwrite `values`, since a wide layer's copy is large."""
        return values

    def compare(self, rows: np.ndarray) -> np.ndarray:
        return rows.astype(self.nodes_.dtype, copy=False) @ self.nodes_.T

    def roughly(self) -> Self:
        single = copy.copy(self)
        single.nodes_ = self.nodes_.astype(np.float32)
        return single


class Pearson(Cosine):
    def _arrange(self, values: np.ndarray) -> np.ndarray:
        return np.subtract(values, values.mean(axis=1, keepdims=True), out=values)


class Spearman(Pearson):
    def _arrange(self, values: np.ndarray) -> np.ndarray:
        import pandas as pd  # a look-up loads this module, and must not wait for pandas

        return super()._arrange(np.array(pd.DataFrame(values).rank(axis=1), order="C"))


class Euclidean(Similarity):
    """``1 / (1 + d² / m)``, where m is the mean squared distance between two nodes."""

    def fit(self, values: np.ndarray) -> Self:
        super().fit(values)
        self.mean_square_ = 2 * np.vdot(self.nodes_, self.nodes_) / (len(self.nodes_) - 1) or 1.0
        return self

    def embed(self, values: np.ndarray) -> np.ndarray:
        return super().embed(values) - (0 if self.standardize else self.scaler_.mean_)

    def squared_distance(self, rows: np.ndarray) -> np.ndarray:
        own, theirs = (np.einsum("ij,ij->i", values, values) for values in (rows, self.nodes_))
        return np.maximum(own[:, None] + theirs - 2 * (rows @ self.nodes_.T), 0)

    def compare(self, rows: np.ndarray) -> np.ndarray:
        return 1 / (1 + self.squared_distance(rows) / self.mean_square_)


class Affinity(Euclidean):
    """SNFtool's kernel: a normal density of the distance, as wide as the two neighbourhoods."""

    rescaled = False

    def __init__(
        self, *, standardize: bool = True, neighbors: int = 10, sigma: float = 0.5, squared: bool = False
    ) -> None:
        super().__init__(standardize=standardize)
        self.neighbors = neighbors
        self.sigma = sigma
        self.squared = squared

    def fit(self, values: np.ndarray) -> Self:
        super().fit(values)
        from psn.nearest import row_blocks  # likewise for SciPy

        blocks = (self._distance(self.nodes_[rows]) for rows in row_blocks(len(values), len(values)))
        self.width_ = np.concatenate([self._width(block, skip=1) for block in blocks])
        return self

    def compare(self, rows: np.ndarray) -> np.ndarray:
        distance = self._distance(rows)
        return self._density(distance, self._width(distance, skip=0))

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Only nodes have a width, so this is the Euclidean similarity."""
        plain = Euclidean()
        plain.mean_square_ = self.mean_square_
        return plain.between(rows, others)

    def compare_nodes(self, rows: slice) -> np.ndarray:
        return self._density(self._distance(self.nodes_[rows]), self.width_[rows])

    def compare_onward(self, rows: slice) -> np.ndarray:
        return np.ascontiguousarray(self.compare_nodes(rows)[:, rows.start :])

    def _distance(self, rows: np.ndarray) -> np.ndarray:
        return self.squared_distance(rows) ** (1 if self.squared else 0.5)

    def _width(self, distance: np.ndarray, skip: int) -> np.ndarray:
        count = min(skip + self.neighbors, distance.shape[1])
        return np.sort(np.partition(distance, count - 1, axis=1)[:, :count], axis=1)[:, skip:].mean(axis=1)

    def _density(self, distance: np.ndarray, width: np.ndarray) -> np.ndarray:
        # Groups of identical patients would otherwise have no spread, and an infinite density.
        spread = np.maximum(self.sigma * (width[:, None] + self.width_ + distance) / 3, 1e-3 * self.width_.mean() or 1)
        return np.exp(-((distance / spread) ** 2) / 2) / (spread * np.sqrt(2 * np.pi))


class _Calls(NamedTuple):
    """In single precision, in which counts are still exact."""

    made: np.ndarray
    counts: np.ndarray
    known: np.ndarray | None  # None if all are

    @staticmethod
    def of(rows: np.ndarray) -> "_Calls":
        made, gaps = (rows == 1).astype(np.float32), np.isnan(rows)
        return _Calls(made, made.sum(axis=1, keepdims=True), (~gaps).astype(np.float32) if gaps.any() else None)

    def where_known(self, others: "_Calls") -> np.ndarray:
        return self.counts if others.known is None else self.made @ others.known.T

    def part(self, rows: slice) -> "_Calls":
        return _Calls(self.made[rows], self.counts[rows], None if self.known is None else self.known[rows])

    def shared_with(self, others: "_Calls") -> np.ndarray:
        both = self.made @ others.made.T
        either = self.where_known(others) + others.where_known(self).T - both
        return np.divide(both, np.maximum(either, 1, out=either), dtype=float)


class Jaccard(Similarity):
    """Calls in both patients over calls in either, among the features known for both. Any non-zero is a call."""

    _node_calls: _Calls | None = None

    def embed(self, values: np.ndarray) -> np.ndarray:
        return np.abs(np.sign(values))

    def compare(self, rows: np.ndarray) -> np.ndarray:
        return _Calls.of(rows).shared_with(self._node_calls or _Calls.of(self.nodes_))

    def compare_onward(self, rows: slice) -> np.ndarray:
        calls = self._node_calls or _Calls.of(self.nodes_)
        return calls.part(rows).shared_with(calls.part(slice(rows.start, None)))

    def roughly(self) -> Self:
        prepared = copy.copy(self)
        prepared._node_calls = _Calls.of(self.nodes_)
        return prepared


class Gower(Similarity):
    """One minus the mean difference over the variables known for both, each scaled to its range.

    Parameters
    ----------
    levels
        For each column, the number of 0/1 columns that its variable has; 1 for a numeric variable.
    """

    def __init__(self, *, levels: np.ndarray) -> None:
        self.levels = levels

    def fit(self, values: np.ndarray) -> Self:
        self.scale_ = reciprocal(np.fmax.reduce(values) - np.fmin.reduce(values))
        return super().fit(values)

    def embed(self, values: np.ndarray) -> np.ndarray:
        return values * self.scale_

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        return rows - self.scaler_.mean_ * self.scale_

    def compare(self, rows: np.ndarray) -> np.ndarray:
        weights = np.where(self.levels > 1, 0.5, 1)  # two different categories differ in two columns
        difference, node_columns = np.empty((len(rows), len(self.nodes_))), np.ascontiguousarray(self.nodes_.T)
        gaps = np.empty_like(node_columns)
        for row, total in zip(rows, difference, strict=True):  # one at a time, so that the gaps stay in cache
            np.abs(np.subtract(node_columns, row[:, None], out=gaps), out=gaps).clip(0, 1, out=gaps)
            gaps[np.isnan(gaps)] = 0
            np.matmul(weights, gaps, out=total)
        shared = (~np.isnan(rows) / self.levels) @ ~np.isnan(self.nodes_).T
        similarity = (shared - difference) * reciprocal(shared)
        return np.where(similarity > 1e-12, similarity, 0)


MEASURES: dict[str, type[Similarity]] = {
    "pearson": Pearson,
    "spearman": Spearman,
    "cosine": Cosine,
    "euclidean": Euclidean,
    "affinity": Affinity,
    "jaccard": Jaccard,
    "gower": Gower,
}
_FEWEST_TO_CORRELATE = 10


def choose_measure(requested: str, values: np.ndarray) -> str:
    """Resolve ``auto``: Jaccard for 0/1 calls, Euclidean for a handful of features, otherwise Pearson."""
    if requested in ("pearson", "spearman") and values.shape[1] < 3:
        raise InputError(
            f"a correlation needs 3 features or more, and there are {values.shape[1]}. Use `similarity: euclidean`."
        )
    if requested == "precomputed":
        raise InputError("the layer holds features, so its `similarity` cannot be `precomputed`.")
    if requested != "auto":
        return requested
    if all(((rows == 0) | (rows == 1) | np.isnan(rows)).all() for rows in (values[:1], values)):
        return "jaccard"
    return "pearson" if values.shape[1] >= _FEWEST_TO_CORRELATE else "euclidean"
