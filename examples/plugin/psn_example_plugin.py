"""A featurizer and a survival model, offered to psn through entry points."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsRegressor

from psn import PatientGraph
from psn.featurizers import Featurizer
from psn.outcomes import time_and_event


class Coreness(Featurizer):
    """The deepest k-core that holds each patient."""

    def compute(self, graph: PatientGraph) -> pd.DataFrame:
        return pd.DataFrame({"core": graph.to_igraph().coreness()}, graph.patients)


class NearestTimes(BaseEstimator):
    """The mean time among the nearest patients who had the event."""

    outputs = "time"

    def __init__(self, neighbors: int = 5) -> None:
        self.neighbors = neighbors

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        time, event = time_and_event(y)
        self.regressor_ = KNeighborsRegressor(min(self.neighbors, event.sum())).fit(X[event], time[event])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.regressor_.predict(X)
