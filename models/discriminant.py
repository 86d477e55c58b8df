"""Linear discriminant analysis for inputs of any rank."""

from typing import Any, Self

import numpy as np
from scipy import special

from psn.models.base import Classifier
from psn.models.tags import ModelTags
from psn.registry import register_model
from psn.scaling import principal_axes


@register_model("lda")
class LinearDiscriminant(Classifier):
    """Gaussian classes with a pooled covariance and the training shares as priors, as R's MASS has it.

    Columns are scaled to unit variance within the classes, and directions without such variance are ignored.
    """

    tags = ModelTags(is_linear=True, attributes=True)

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._training_data(X, y)
        sizes = np.bincount(codes)
        centre = X.mean(axis=0)
        means = (np.eye(len(sizes))[codes] / sizes).T @ X
        within = X - means[codes]
        spread = np.sqrt(np.einsum("ij,ij->j", within, within))
        # A column that is constant within the classes has only rounding there, which must not be scaled up.
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-10 * np.abs(means).max(axis=0))
        within *= scale
        axes, singular = principal_axes(within, floor=1e-13)
        kept = singular > 1e-4
        offsets = ((means - centre) * scale) @ axes
        precision = kept * max(len(X) - len(sizes), 1) / singular**2
        self.coef_ = (offsets * precision) @ axes.T * scale
        self.intercept_ = np.log(sizes / len(X)) - offsets**2 @ precision / 2 - self.coef_ @ centre
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return special.softmax(self._checked(X) @ self.coef_.T + self.intercept_, axis=1)

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return (X - baseline) * (direction @ self.coef_)
