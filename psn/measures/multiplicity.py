"""P-values adjusted for the number of tests."""

import numpy as np


def holm(p: np.ndarray) -> np.ndarray:
    """Controls the chance of any false finding. For the smallest p it is Bonferroni's."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
