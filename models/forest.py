"""Breiman's random forest, kept as plain arrays."""

import math
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Gt

from psn.models._trees import grow_forest
from psn.models.base import Classifier
from psn.registry import register_model


@register_model("random_forest")
class RandomForest(Classifier):
    """Gini trees on bootstrap samples. Its out-of-fold scores are those out of bag.

    Parameters
    ----------
    trees
        How many to grow.
    max_features
        Columns tried at each split; by default ⌊√p⌋.
    min_leaf
        The fewest patients in a leaf.
    """

    scores_out_of_bag = True

    def __init__(
        self,
        *,
        trees: Annotated[int, Gt(0)] = 500,
        max_features: Annotated[int, Gt(0)] | None = None,
        min_leaf: Annotated[int, Gt(0)] = 1,
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._training_data(X, y)
        tried = self.max_features or math.isqrt(X.shape[1])
        one_hot = np.eye(len(self.classes_))[codes]
        self.forest_, self.out_of_bag_ = grow_forest(X, one_hot, self.trees, tried, self.min_leaf, self.random_state)
        return self

    def fit_out_of_fold(self, X: Any, y: Any, folds: np.ndarray) -> np.ndarray:
        return np.array([self.fit(X, y).out_of_bag_] * len(folds))

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.forest_.predict(X)
