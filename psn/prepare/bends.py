"""The z-scores that a shared model weighs."""

import numpy as np

CLIPPED_AT = 4  # standard deviations
BENDS = np.array([-1, 0, 1])  # standard deviations from a covariate's mean, at which its slope may change


def with_bends(scores: np.ndarray) -> np.ndarray:
    """From one column of z-scores."""
    return np.c_[scores, np.maximum(scores - BENDS, 0)]
