"""What the support vector models share: the radial kernel, and how a large cohort is divided among machines.

The machines' decision functions are averaged (Zhang, Duchi and Wainwright, 2015), which is again a kernel expansion.
"""

from collections.abc import Callable

import numpy as np

from psn import limits
from psn.folds import random_parts
from psn.nearest import row_blocks
from psn.notes import Note
from psn.scaling import secant


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    distance = rows @ others.T
    distance *= -2
    distance += np.einsum("ij,ij->i", rows, rows)[:, None]
    distance += np.einsum("ij,ij->i", others, others)
    return distance


def radial(distance: np.ndarray, gamma: float) -> np.ndarray:
    exponent = -gamma * distance
    return np.exp(np.clip(exponent, -300, 0, out=exponent), out=exponent)  # denormal numbers are slow


def radial_kernel(rows: np.ndarray, others: np.ndarray, gamma: float) -> np.ndarray:
    return radial(squared_distances(rows, others), gamma)


def expansion(kernel: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, dual: np.ndarray) -> np.ndarray:
    return np.concatenate([kernel(rows[block]) @ dual for block in row_blocks(len(rows), len(dual), 512)])


def divided(strata: np.ndarray, seed: int) -> tuple[list[np.ndarray], list[Note]]:
    """The positions of each machine's patients, and a note if there are several."""
    parts = random_parts(strata, limits.EXACT_UP_TO, seed)
    note = Note(f"the mean of {len(parts)} kernel machines on disjoint parts of the patients", "approximate")
    return parts, [note] if len(parts) > 1 else []


def radial_contributions(
    rows: np.ndarray, baseline: np.ndarray, vectors: np.ndarray, gamma: float, dual: np.ndarray
) -> np.ndarray:
    """What each column adds to a radial expansion, from `baseline` to each row. `dual` may differ from row to row.

    A squared distance is a sum over columns, and each kernel's change is shared out in those proportions.
    """
    before, after = squared_distances(baseline[None], vectors), squared_distances(rows, vectors)
    slopes = dual * secant(before, after, radial(before, gamma), radial(after, gamma), -gamma * radial(before, gamma))
    return (rows - baseline) * ((rows + baseline) * slopes.sum(axis=1, keepdims=True) - 2 * slopes @ vectors)
