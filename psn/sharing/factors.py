"""A layer's main patterns, through which the features that a cohort has stand in for those that it lacks.

The z-scores are taken to be ``loadings @ factors + noise``, so a lacking one has an expectation given the others.
"""

import numpy as np

from psn.scaling import unit_rows
from psn.tasks.calibration import FEWEST_BEHIND

_MOST_FACTORS = 8
_PATIENTS_EACH, _FEATURES_EACH = 15, 4
_LEAST_NOISE = 0.1
_MOST_PATIENTS = 2000


def loadings_of(scores: np.ndarray) -> np.ndarray:
    """Features × factors, from z-scores without gaps. A pattern that a few patients make would be their profile."""
    from sklearn.utils.extmath import randomized_svd  # predicting does not wait for scikit-learn

    scores = scores[:: len(scores) // _MOST_PATIENTS + 1].astype(np.float32)
    count = min(_MOST_FACTORS, len(scores) // _PATIENTS_EACH, scores.shape[1] // _FEATURES_EACH)
    if not count:
        return np.empty((scores.shape[1], 0))
    patients = randomized_svd(unit_rows(scores), count, n_iter=2, random_state=0)[0]
    patients = patients[:, np.square(patients).max(axis=0) <= 1 / FEWEST_BEHIND]
    return (scores.T @ patients).astype(float) / np.sqrt(len(scores))


def filled(scores: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Z-scores with each gap at its expectation. Every row is filled by itself."""
    gaps, scores, count = np.isnan(scores), np.nan_to_num(scores), loadings.shape[1]
    if count and len(rows := np.flatnonzero(gaps.any(axis=1))):
        weighted = _weighted(loadings)
        products = (weighted[:, :, None] * loadings[:, None]).reshape(len(loadings), -1)
        precisions = (~gaps[rows] @ products).reshape(-1, count, count) + np.eye(count)
        factors = np.linalg.solve(precisions, (scores[rows] @ weighted)[..., None])[..., 0]
        scores[rows] += gaps[rows] * (factors @ loadings.T)
    return scores


def passed_on(coefficients: np.ndarray, loadings: np.ndarray, has: np.ndarray) -> np.ndarray:
    """Coefficients of the features that a cohort `has`, which give what all give once the others are `filled`."""
    weighted = _weighted(loadings)[has]
    precision = weighted.T @ loadings[has] + np.eye(loadings.shape[1])
    return coefficients[has] + weighted @ np.linalg.solve(precision, loadings[~has].T @ coefficients[~has])


def _weighted(loadings: np.ndarray) -> np.ndarray:
    return loadings / np.maximum(1 - np.square(loadings).sum(axis=1, keepdims=True), _LEAST_NOISE)
