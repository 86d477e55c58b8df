"""Random forests for labels and for survival, kept as plain arrays."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Gt

from psn.measures.curves import cumulative_hazard
from psn.models._trees import Rule, grow_forest
from psn.models.base import Classifier, SurvivalModel
from psn.outcomes import time_and_event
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
    cuts
        ``random`` tries one random cut per column, as extremely randomised trees do.
    """

    scores_out_of_bag = True

    def __init__(
        self,
        *,
        trees: Annotated[int, Gt(0)] = 500,
        max_features: Annotated[int, Gt(0)] | None = None,
        min_leaf: Annotated[int, Gt(0)] = 1,
        cuts: Literal["best", "random"] = "best",
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.cuts = cuts
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._training_data(X, y)
        classes = len(self.classes_)
        rule = Rule(self.max_features or math.isqrt(X.shape[1]), self.min_leaf, self.cuts == "random", classes)
        self.forest_, self.out_of_bag_ = grow_forest(X, np.eye(classes)[codes], rule, self.trees, self.random_state)
        return self

    def fit_out_of_fold(self, X: Any, y: Any, folds: np.ndarray) -> np.ndarray:
        return np.array([self.fit(X, y).out_of_bag_] * len(folds))

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.forest_.predict(X)


@register_model("survival_forest")
class SurvivalForest(SurvivalModel):
    """Trees that split on martingale residuals, which is close to the logrank rule and far cheaper.

    The risk is the log of observed over expected events in a patient's leaves. The parameters are
    those of `RandomForest`.
    """

    outputs = "risk"
    scores_out_of_bag = True

    def __init__(
        self,
        *,
        trees: Annotated[int, Gt(0)] = 500,
        max_features: Annotated[int, Gt(0)] | None = None,
        min_leaf: Annotated[int, Gt(0)] = 3,
        cuts: Literal["best", "random"] = "random",
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.cuts = cuts
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        X, y = self._training_data(X, y)
        time, event = time_and_event(y)
        expected = cumulative_hazard(time, event).at(time)
        rule = Rule(self.max_features or math.isqrt(X.shape[1]), self.min_leaf, self.cuts == "random", 1)
        self.prior_ = 0.01 * event.mean() or 1
        self.forest_, left_out = grow_forest(
            X, np.c_[event - expected, event, expected], rule, self.trees, self.random_state
        )
        self.out_of_bag_ = self._risk(left_out)
        return self

    def fit_out_of_fold(self, X: Any, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
        return np.array([self.fit(X, y).out_of_bag_] * len(folds))

    def _risk(self, means: np.ndarray) -> np.ndarray:
        return np.log((means[:, 1] + self.prior_) / (means[:, 2] + self.prior_))

    def predict(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self._risk(self.forest_.predict(X))
