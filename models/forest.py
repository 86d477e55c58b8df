"""Random forests for labels, survival and continuous values, kept as plain arrays."""

import math
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from annotated_types import Gt

from psn.folds import random_parts
from psn.measures.curves import cumulative_hazard
from psn.measures.scores import LOG_OFFSET
from psn.models._cuts import MOST_PATIENTS
from psn.models._trees import Rule, grow_forest
from psn.models.base import Classifier, Regressor, SurvivalModel
from psn.models.tags import ModelTags
from psn.notes import Note
from psn.outcomes import standardisation, time_and_event
from psn.registry import register_model

Count = Annotated[int, Gt(0)]


class _Trees:
    """Bagged trees. Their out-of-fold scores are those out of bag.

    Parameters
    ----------
    trees
        How many to grow.
    max_features
        Columns tried at each split; by default ⌊√p⌋.
    min_leaf
        The fewest patients in a leaf; by default 1 for labels and otherwise 3.
    cuts
        ``random`` tries one random cut per column, as extremely randomised trees do. The default is
        ``random`` for survival and otherwise ``best``.
    part_size
        A larger cohort is divided at random, and each part grows its share of the trees, which bounds their size.
        A part never has more than 65,536 patients.
    """

    tags: ClassVar[ModelTags] = ModelTags(attributes=True, out_of_fold="out_of_bag")
    out_of_bag_: np.ndarray
    fit: Callable[..., Self]

    def __init__(
        self,
        *,
        trees: Count = 500,
        max_features: Count | None = None,
        min_leaf: Count | None = None,
        cuts: Literal["best", "random"] | None = None,
        part_size: Annotated[int, Gt(9)] = 5000,
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.cuts = cuts
        self.part_size = part_size
        self.random_state = random_state

    def _grow(self, X: np.ndarray, targets: np.ndarray, splits_on: int, min_leaf: int, cuts: str) -> np.ndarray:
        tried = self.max_features or math.isqrt(X.shape[1])
        rule = Rule(tried, self.min_leaf or min_leaf, (self.cuts or cuts) == "random", splits_on)
        parts = random_parts(targets.argmax(axis=1), min(self.part_size, MOST_PATIENTS), self.random_state)
        self.notes_ = [Note(f"each tree grows on one of {len(parts)} parts of the patients")] if len(parts) > 1 else []
        self.forest_, left_out = grow_forest(X, targets, rule, self.trees, parts, self.random_state)
        return left_out

    def fit_out_of_fold(self, X: Any, y: Any, folds: np.ndarray) -> np.ndarray:
        return np.array([self.fit(X, y).out_of_bag_] * len(folds))


@register_model("random_forest")
class RandomForest(_Trees, Classifier):
    """Gini trees on bootstrap samples."""

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._training_data(X, y)
        classes = len(self.classes_)
        self.out_of_bag_ = self._grow(X, np.eye(classes)[codes], classes, 1, "best")
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.forest_.predict(X)

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return self.forest_.log_contributions(X, LOG_OFFSET, direction)


@register_model("survival_forest")
class SurvivalForest(_Trees, SurvivalModel):
    """Trees that split on martingale residuals, which is close to the logrank rule and far cheaper.

    The risk is the log of observed over expected events in a patient's leaves.
    """

    outputs = "risk"

    def fit(self, X: Any, y: np.ndarray) -> Self:
        X, y = self._training_data(X, y)
        time, event = time_and_event(y)
        expected = cumulative_hazard(time, event).at(time)
        self.prior_ = 0.01 * event.mean() or 1
        self.out_of_bag_ = self._risk(self._grow(X, np.c_[event - expected, event, expected], 1, 3, "random"))
        return self

    def _risk(self, means: np.ndarray) -> np.ndarray:
        return np.log((means[:, 1] + self.prior_) / (means[:, 2] + self.prior_))

    def predict(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self._risk(self.forest_.predict(X))

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return self.forest_.log_contributions(X, self.prior_, direction * [0, 1, -1])


@register_model("regression_forest")
class RegressionForest(_Trees, Regressor):
    """Least-squares trees on bootstrap samples."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_data(X, y)
        self.centre_, self.scale_ = standardisation(y)
        left_out = self._grow(X, (y[:, None] - self.centre_) / self.scale_, 1, 3, "best")
        self.out_of_bag_ = self.centre_ + self.scale_ * left_out[:, 0]
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.centre_ + self.scale_ * self.forest_.predict(X)[:, 0]

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return self.forest_.contributions(X, self.scale_ * direction)
