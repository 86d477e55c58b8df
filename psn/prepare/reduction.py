"""Ways to cut a layer down to fewer features."""

import math
from typing import Annotated, ClassVar, Self

import numpy as np
import pandas as pd
from annotated_types import Gt, Le, Lt
from scipy import special

from psn.errors import InputError
from psn.outcomes import Kind
from psn.scaling import Scaler, principal_axes, reciprocal
from psn.stored import Stored

Share = Annotated[float, Gt(0), Le(1)]


class Reduction(Stored):
    """Keeps the columns that `select` picks. One that `reads` an outcome is refitted inside every fold."""

    reads: ClassVar[Kind | None] = None
    notes_: list[str]

    def select(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, table: pd.DataFrame, y: np.ndarray) -> Self:
        self.kept_ = np.sort(self.select(table.to_numpy(), y))
        return self

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.iloc[:, self.kept_]


def top_share(scores: np.ndarray, share: float) -> np.ndarray:
    """Positions of the highest scores; ties go to the lowest index."""
    return np.argsort(-scores, kind="stable")[: math.ceil(round(share * len(scores), 9))]


class Variance(Reduction):
    """The `top` share of features by variance."""

    def __init__(self, *, top: Share = 0.1) -> None:
        self.top = top

    def select(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        scaler = Scaler().fit(values)
        return top_share(scaler.scale_ * scaler.varies_, self.top)


class Wilcoxon(Reduction):
    """Features whose rank-sum test between the classes has a raw p below `p`, or the `top` share.

    With more than two classes the test is Kruskal and Wallis's.
    """

    reads = "label"

    def __init__(self, *, p: Share | None = None, top: Share | None = None) -> None:
        if p and top:
            raise InputError("Give `p` or `top`, not both.")
        self.p = p or 0.05
        self.top = top

    def select(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        p_values = rank_test(values, y)
        return top_share(-p_values, self.top) if self.top else np.flatnonzero(p_values < self.p)


def rank_test(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Asymptotic two-sided p per column, among the values present, corrected for ties."""
    ranks = pd.DataFrame(values).rank().to_numpy()
    present = ~np.isnan(ranks)
    n = present.sum(axis=0)
    ranks = np.where(present, ranks - (n + 1) / 2, 0)
    members = (labels == np.unique(labels)[:, None]).astype(float)
    sizes, sums = members @ present, np.abs(members @ ranks)
    if len(members) == 2:
        sums = np.maximum(sums - 0.5, 0)  # continuity correction
    statistic = (n - 1) * (sums**2 * reciprocal(sizes)).sum(axis=0) * reciprocal((ranks**2).sum(axis=0))
    return special.chdtrc(np.maximum(np.count_nonzero(sizes, axis=0) - 1, 1), statistic)


class PrincipalComponents(Reduction):
    """The fewest centred, unscaled components that explain more than `explained`, and at least three.

    Each one's largest loading is positive, since a correlation over scores depends on their signs.
    """

    def __init__(self, *, explained: Annotated[float, Gt(0), Lt(1)] = 0.9) -> None:
        self.explained = explained

    def fit(self, table: pd.DataFrame, y: np.ndarray) -> Self:
        values = table.to_numpy()
        self.scaler_ = Scaler().fit(values)
        axes, singular = principal_axes(self.scaler_.fill(values) - self.scaler_.mean_)
        enough = np.searchsorted(np.cumsum(singular**2), self.explained * np.sum(singular**2), "right") + 1
        axes = axes[:, : max(enough, 3)]
        self.axes_ = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
        return self

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        scores = (self.scaler_.fill(table.to_numpy()) - self.scaler_.mean_) @ self.axes_
        return pd.DataFrame(scores, table.index, [f"PC{axis + 1}" for axis in range(scores.shape[1])])


REDUCTIONS: dict[str, type[Reduction]] = {
    "wilcoxon": Wilcoxon,
    "variance": Variance,
    "pca": PrincipalComponents,
}
