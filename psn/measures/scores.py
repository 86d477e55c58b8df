"""Any estimator's predictions as scores that votes and measures can compare."""

from typing import Any, Literal

import numpy as np
from scipy import special

LOG_OFFSET = 1e-3


def survival_output(model: Any) -> Literal["risk", "time"] | None:
    """What a survival model declares that `predict` returns. None for any other estimator."""
    outputs = getattr(model, "outputs", None)
    return outputs if outputs in ("risk", "time") else None


def class_scores(model: Any, X: Any) -> np.ndarray:
    """Rows that sum to 1 and are largest for the predicted class, from whatever the classifier offers."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if hasattr(model, "decision_function"):
        return from_decisions(model.decision_function(X))
    return (model.predict(X)[:, None] == model.classes_).astype(float)


def from_decisions(decisions: np.ndarray) -> np.ndarray:
    two_sided = np.c_[np.zeros(len(decisions)), decisions] if decisions.ndim == 1 else decisions
    return special.softmax(two_sided, axis=1)


def risk_scores(model: Any, X: Any) -> np.ndarray:
    """Higher is worse, whichever the model outputs."""
    predicted = np.asarray(model.predict(X), float)
    return predicted if model.outputs == "risk" else -np.log(np.maximum(predicted, np.finfo(float).tiny))


def log_scores(scores: np.ndarray) -> np.ndarray:
    """Offset, since a forest's 0 means "under one tree in a few hundred", not "impossible"."""
    return np.log(scores + LOG_OFFSET)
