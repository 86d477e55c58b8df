"""How well partitions agree with each other and with distances. Labels count from 0.

scikit-learn has these too, but its checks of the input take far longer than the sums, and they are needed hundreds of
times.
"""

import numpy as np

from psn.scaling import reciprocal


def cross_table(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How many patients have each pair of labels."""
    shape = first.max() + 1, second.max() + 1
    return np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """Hubert and Arabie's index: 1 for equal partitions, and about 0 for unrelated ones."""
    table = cross_table(first, second).astype(float)
    both, rows, columns = ((counts * (counts - 1)).sum() for counts in (table, table.sum(axis=1), table.sum(axis=0)))
    expected = rows * columns / max(len(first) * (len(first) - 1), 1)
    room = (rows + columns) / 2 - expected
    return float((both - expected) / room) if room else 1.0


def kappa(first: np.ndarray, second: np.ndarray) -> float:
    """Cohen's: the share of equal labels beyond what their frequencies give. Undefined (NaN) if all are the same."""
    size = max(first.max(), second.max()) + 1
    chance = np.bincount(first, minlength=size) @ np.bincount(second, minlength=size) / len(first) ** 2
    return float((np.mean(first == second) - chance) / (1 - chance)) if chance < 1 else np.nan


def silhouettes(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rousseeuw's width of each patient, for two clusters or more, none empty. One who is alone has 0."""
    members = np.eye(labels.max() + 1)[labels]
    sizes, sums = members.sum(axis=0), distances @ members
    within = (sums * members).sum(axis=1) * reciprocal(sizes - 1)[labels]
    nearest = np.where(members, np.inf, sums / sizes).min(axis=1)
    return (nearest - within) * reciprocal(np.maximum(nearest, within)) * (sizes > 1)[labels]
