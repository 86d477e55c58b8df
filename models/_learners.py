"""The tuned linear learners by name."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from psn.errors import InputError, suggestion
from psn.models._elastic_net import ElasticNet
from psn.models._linear import Learner, LeastSquares
from psn.models._pls import PartialLeastSquares, TallPartialLeastSquares

LearnerName = Literal["least_squares", "pls", "sparse_pls", "lasso", "elastic_net", "ridge"]
TENTHS = tuple(tenth / 10 for tenth in range(1, 10))


def learner_for(
    name: LearnerName,
    problem: tuple[np.ndarray, Sequence[int], np.ndarray],
    components: Sequence[int],
    etas: Sequence[float],
    alphas: Sequence[float],
    patience: int | None,
) -> Learner:
    """`problem` holds the arguments of `Learner`."""
    patients, columns = problem[0].shape
    match name:
        case "least_squares":
            return LeastSquares(*problem)
        case "pls" if patients > max(columns, 500):
            return TallPartialLeastSquares(*problem, components)
        case "pls" | "sparse_pls":
            return PartialLeastSquares(*problem, components, [0] if name == "pls" else etas)
        case "lasso" | "ridge" | "elastic_net":
            return ElasticNet(*problem, {"lasso": [1], "ridge": [0]}.get(name, alphas), patience)
    raise InputError(f"There is no learner {name!r}. {suggestion(name, get_args(LearnerName))}")


def selected(name: LearnerName, effects: np.ndarray) -> dict[str, np.ndarray]:
    """For the table of selected features. Learners that keep every column select none."""
    chosen = np.flatnonzero(effects) if name in ("sparse_pls", "lasso", "elastic_net") else np.empty(0, int)
    chosen = chosen[np.argsort(-np.abs(effects[chosen]), kind="stable")]
    return {"column": chosen, "effect": effects[chosen]}
