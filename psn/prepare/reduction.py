"""Ways to cut a layer down to fewer features."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from annotated_types import Gt, Le, Lt
from scipy import special

from psn.errors import InputError
from psn.notes import Note
from psn.outcomes import time_and_event
from psn.scaling import Scaler, principal_axes
from psn.stored import Stored

Top = Annotated[float, Gt(0)]  # a number of features, or below 1 a share of them


class Reduction(Stored):
    """Keeps the columns that `select` picks. One that `reads` an outcome is refitted inside every fold."""

    reads: ClassVar[str | None] = None  # the kind of task whose outcome it needs
    notes_: Sequence[Note] = ()

    def select(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, table: pd.DataFrame, y: np.ndarray) -> Self:
        self.kept_ = np.sort(self.select(table.to_numpy(), y))
        return self

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.iloc[:, self.kept_]


def best(scores: np.ndarray, top: float) -> np.ndarray:
    """Positions of the `top` highest scores, or of that share if it is below 1. Ties go to the lowest index."""
    return np.argsort(-scores, kind="stable")[: math.ceil(round(top * len(scores), 9) if top < 1 else top)]


class Variance(Reduction):
    """The `top` features by variance."""

    def __init__(self, *, top: Top = 0.1) -> None:
        self.top = top

    def select(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        scaler = Scaler().fit(values)
        return best(scaler.scale_ * scaler.varies_, self.top)


class Wilcoxon(Reduction):
    """Features whose rank-sum test between the classes has a raw p below `p`, or the `top` ones.

    With more than two classes the test is Kruskal and Wallis's.
    """

    reads = "label"

    def __init__(self, *, p: Annotated[float, Gt(0), Le(1)] | None = None, top: Top | None = None) -> None:
        if p and top:
            raise InputError("Give `p` or `top`, not both.")
        self.p = p or 0.05
        self.top = top

    def select(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        from psn.prepare.rank_test import rank_test  # keeps numba out of a look-up

        p_values = rank_test(values, y)
        return best(-p_values, self.top) if self.top else np.flatnonzero(p_values < self.p)


class CoxScreen(Reduction):
    """The features with the largest Wald |z| in a Cox model of their own."""

    reads = "survival"

    def __init__(self, *, top: Top = 2000) -> None:
        self.top = top

    def select(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        from psn.prepare.cox_screen import univariate_cox  # keeps numba out of a look-up

        return best(np.abs(univariate_cox(values, *time_and_event(y))[1]), self.top)


class LogVariation(Reduction):
    """BRB-ArrayTools's filter on log values: a variance significantly above the median variance.

    It would keep next to nothing of a standardised layer, so there it keeps everything.

    Parameters
    ----------
    alpha
        The level of the χ² test.
    top
        Keep the `top` features by variance instead.
    """

    def __init__(self, *, alpha: Annotated[float, Gt(0), Lt(1)] = 0.01, top: Top | None = None) -> None:
        self.alpha = alpha
        self.top = top

    def select(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        scaler = Scaler().fit(values)
        variance, freedom = scaler.scale_**2 * scaler.varies_, np.count_nonzero(~np.isnan(values), axis=0) - 1
        # Z-scores stay near 0 and 1 in a subset of the patients on whom they were taken.
        if np.median(np.abs(scaler.mean_)) < 0.25 and np.median(np.abs(variance - 1)) < 0.25:
            self.notes_ = [Note("the layer is standardised, so the log-variation filter is skipped")]
            return np.arange(values.shape[1])
        if self.top:
            return best(variance, self.top)
        return np.flatnonzero(freedom * variance > special.chdtri(freedom, self.alpha) * np.median(variance))


class PrincipalComponents(Reduction):
    """The fewest centred, unscaled components that explain more than `explained`, and at least three.

    Each one's largest loading is positive, since a correlation over scores depends on their signs.
    """

    def __init__(self, *, explained: Annotated[float, Gt(0), Lt(1)] = 0.9) -> None:
        self.explained = explained

    def fit(self, table: pd.DataFrame, y: np.ndarray) -> Self:
        values = table.to_numpy()
        self.scaler_ = Scaler().fit(values)
        axes, singular = principal_axes(self.scaler_.centre(values))
        enough = np.searchsorted(np.cumsum(singular**2), self.explained * np.sum(singular**2), "right") + 1
        axes = axes[:, : max(enough, 3)]
        self.axes_ = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
        return self

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        scores = self.scaler_.centre(table.to_numpy()) @ self.axes_
        return pd.DataFrame(scores, table.index, [f"PC{axis + 1}" for axis in range(scores.shape[1])])


REDUCTIONS: dict[str, type[Reduction]] = {
    "wilcoxon": Wilcoxon,
    "variance": Variance,
    "cox": CoxScreen,
    "log_variation": LogVariation,
    "pca": PrincipalComponents,
}


def outcome_read_by(plugin: dict[str, Any]) -> str | None:
    """The kind of task that a config's reduction needs, if it needs any."""
    return REDUCTIONS[plugin["name"]].reads if plugin["name"] in REDUCTIONS else None
