"""The plugins of the frozen stores. None draws a random number, so a refit gives the same under any library."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import psn
from psn.featurizers import Featurizer
from psn.models import NeighbourhoodHazard
from psn.outcomes import time_and_event


@psn.register_featurizer("frozen_strong_edges")
class StrongEdges(Featurizer):
    def __init__(self, *, above=0.7):
        self.above = above

    def compute(self, graph):
        return pd.DataFrame({"count": (graph.adjacency > self.above).sum(axis=1)}, graph.patients)


@psn.register_model("frozen_log_time")
class LogTime(BaseEstimator):
    outputs = "time"

    def fit(self, X, y):
        time, _ = time_and_event(y)
        self.coef_ = np.linalg.lstsq(np.c_[np.ones(len(X)), X], np.log(time))[0]
        return self

    def predict(self, X):
        return np.exp(self.coef_[0] + X @ self.coef_[1:])


@psn.register_model("frozen_neighbourhood")
class Neighbourhood(NeighbourhoodHazard):
    """A plugin that reads a network, whose edges the store then keeps."""
