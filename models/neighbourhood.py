"""Prediction from a patient's neighbours: their observed over expected events, or their mean value."""

from typing import Annotated, Self

import numpy as np
from annotated_types import Gt

from psn.measures.curves import cumulative_hazard
from psn.models.base import Neighbourhoods, Regressor, SurvivalModel
from psn.models.ridge import RidgeCox, RidgeRegression
from psn.models.tags import ModelTags
from psn.nearest import heaviest
from psn.outcomes import time_and_event
from psn.parameters import check_parameters
from psn.registry import register_model


@register_model("neighbourhood")
class NeighbourhoodHazard(SurvivalModel):
    """``log((Σ w δ + ½) / (Σ w H(y) + ½))`` over the training neighbours, with covariates in a Cox model.

    H is the Nelson–Aalen estimate, and w is relative to the graph's heaviest edge. No patient is its
    own neighbour, so a training patient's ratio does not see its outcome.

    Parameters
    ----------
    neighbors
        The most that count; by default 2.5 √n.
    """

    outputs = "risk"
    tags = ModelTags(reads="network")

    def __init__(self, *, neighbors: Annotated[int, Gt(0)] | None = None) -> None:
        self.neighbors = neighbors

    def fit(self, X: Neighbourhoods, y: np.ndarray) -> Self:
        check_parameters(self)
        time, event = time_and_event(y)
        self._remember(X, y)
        self.nodes_ = X.nodes
        self.events_ = np.c_[event, cumulative_hazard(time, event).at(time)] / X.edges.graph.adjacency.max()
        self.cox_ = None
        if X.covariates.shape[1]:
            inputs = np.c_[self.log_ratio(X), X.covariates]
            self.cox_ = RidgeCox(unpenalized=list(range(inputs.shape[1]))).fit(inputs, y)
        return self

    def log_ratio(self, X: Neighbourhoods) -> np.ndarray:
        observed, expected = _summed(X, self.nodes_, self.neighbors, self.events_)
        return np.log((observed + 0.5) / (expected + 0.5))

    def predict(self, X: Neighbourhoods) -> np.ndarray:
        ratio = self.log_ratio(X)
        return self.cox_.predict(np.c_[ratio, X.covariates]) if self.cox_ else ratio


@register_model("neighbour_mean")
class NeighbourMean(Regressor):
    """``ȳ + Σ w (y − ȳ) / (Σ w + ½)`` over the training neighbours, with covariates in a linear model.

    w is relative to the graph's heaviest edge, so a patient with few or light edges stays near the mean ȳ.

    Parameters
    ----------
    neighbors
        The most that count; by default 2.5 √n.
    """

    tags = ModelTags(reads="network")

    def __init__(self, *, neighbors: Annotated[int, Gt(0)] | None = None) -> None:
        self.neighbors = neighbors

    def fit(self, X: Neighbourhoods, y: np.ndarray) -> Self:
        check_parameters(self)
        self.nodes_, self.centre_ = X.nodes, float(np.mean(y))
        self.values_ = np.c_[y - self.centre_, np.ones(len(y))] / X.edges.graph.adjacency.max()
        self.ridge_ = None
        if X.covariates.shape[1]:
            inputs = np.c_[self._mean(X), X.covariates]
            self.ridge_ = RidgeRegression(unpenalized=list(range(inputs.shape[1]))).fit(inputs, y)
        return self

    def _mean(self, X: Neighbourhoods) -> np.ndarray:
        total, weight = _summed(X, self.nodes_, self.neighbors, self.values_)
        return self.centre_ + total / (weight + 0.5)

    def predict(self, X: Neighbourhoods) -> np.ndarray:
        mean = self._mean(X)
        return self.ridge_.predict(np.c_[mean, X.covariates]) if self.ridge_ else mean


def _summed(X: Neighbourhoods, nodes: np.ndarray, neighbors: int | None, values: np.ndarray) -> np.ndarray:
    """Each column of the nodes' `values` (rows), summed over each patient's (columns) heaviest edges to them."""
    return (heaviest(X.edges.weights[:, nodes], neighbors or round(2.5 * np.sqrt(len(nodes)))) @ values).T
