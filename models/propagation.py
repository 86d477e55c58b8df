"""Label propagation over a network."""

from typing import Annotated, Literal, Self

import numpy as np
from annotated_types import Gt, Lt

from psn.graph import Matrix
from psn.models.base import Classifier, Neighbourhoods
from psn.models.tags import ModelTags
from psn.parameters import check_parameters
from psn.registry import register_model
from psn.scaling import reciprocal
from psn.walks import sum_of_walks


def propagate(weights: Matrix, known: np.ndarray, alpha: float | None = None) -> np.ndarray:
    """Class scores of all nodes, as SNFtool's ``groupPredict`` defines them.

    `known` is one-hot, with zero rows for unlabelled nodes. With `alpha` it is the spreading form
    (1 − α)(I − αP)⁻¹Y; without, the known labels are clamped. A node that no label reaches scores 0.
    """
    degree = weights.sum(axis=1)
    root = np.sqrt(degree)
    # With P = D⁻¹W both systems are symmetric in √D · scores, and conjugate gradients solve them.
    free = known.sum(axis=1) == 0 if alpha is None else np.ones(len(known), bool)
    scale = reciprocal(root) * free * np.sqrt(alpha or 1)
    sources = scale[:, None] * (weights @ known) if alpha is None else (1 - alpha) * root[:, None] * known
    solved = np.column_stack([sum_of_walks(weights, scale, source, 1e-12, None) for source in sources.T])
    return np.maximum(solved * reciprocal(root)[:, None], 0) + known * ~free[:, None]


@register_model("label_propagation")
class LabelPropagation(Classifier):
    """Spreads the training labels over the graph; a patient gets the weighted mean of its neighbours' scores.

    A patient whom no label reaches gets the training shares.

    Parameters
    ----------
    form
        ``clamped`` holds the known labels fixed; ``spreading`` lets them be smoothed too.
    alpha
        In the spreading form, the share of a node's score that comes from its neighbours.
    """

    tags = ModelTags(reads="network")

    def __init__(
        self, *, form: Literal["clamped", "spreading"] = "clamped", alpha: Annotated[float, Gt(0), Lt(1)] = 0.9
    ) -> None:
        self.form = form
        self.alpha = alpha

    def fit(self, X: Neighbourhoods, y: np.ndarray) -> Self:
        check_parameters(self)
        codes = self._encode(y)
        known = np.zeros((len(X.edges.graph), len(self.classes_)))
        known[X.nodes, codes] = 1
        self.prior_ = np.bincount(codes) / len(codes)
        self.scores_ = propagate(X.edges.graph.adjacency, known, self.alpha if self.form == "spreading" else None)
        return self

    def predict_proba(self, X: Neighbourhoods) -> np.ndarray:
        scores = X.edges.weights @ self.scores_
        total = scores.sum(axis=1, keepdims=True)
        return np.where(total > 0, scores * reciprocal(total), self.prior_)
