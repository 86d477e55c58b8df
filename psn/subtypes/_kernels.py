"""The two loops that the test against one cloud repeats most."""

import numpy as np

from psn.jit import kernel, vector_kernel

_ROUNDS = 10


@vector_kernel
def between_squares(columns: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For 2, 3, … clusters, the largest sum of squares between them that k-means reaches from any row of `starts`.

    `columns` are centred, and hold the patients on their last axis.
    """
    width, n = columns.shape
    best, labels = np.zeros(starts.shape[1] - 1), np.zeros(n, np.int32)
    distance, least = np.empty(n, np.float32), np.empty(n, np.float32)
    rows = np.ascontiguousarray(columns.T)
    for k in range(2, starts.shape[1] + 1):
        for start in starts:
            centres, between = rows[start[:k]], 0.0
            for _ in range(_ROUNDS):
                least[:] = np.inf
                for cluster in range(k):
                    distance[:] = 0
                    for axis in range(width):
                        centre, column = centres[cluster, axis], columns[axis]
                        for i in range(n):
                            distance[i] += (column[i] - centre) * (column[i] - centre)
                    for i in range(n):
                        labels[i] = cluster if distance[i] < least[i] else labels[i]
                        least[i] = min(distance[i], least[i])
                sizes, centres = np.zeros(k), np.zeros((k, width), np.float32)
                for i in range(n):
                    label = np.uint32(labels[i])
                    sizes[label] += 1
                    for axis in range(width):
                        centres[label, axis] += rows[i, axis]
                before, between = between, 0.0
                for cluster in range(k):
                    for axis in range(width):
                        centres[cluster, axis] /= max(sizes[cluster], 1)
                        between += sizes[cluster] * centres[cluster, axis] ** 2
                if between < 1.002 * before:
                    break
            best[k - 2] = max(best[k - 2], between)
    return best


@kernel
def by_rank(features: np.ndarray, order: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each row's values replaced by the `scores` of their ranks. Ties share their mean. `order` sorts the rows."""
    replaced, n = np.empty_like(features), features.shape[1]
    for feature in range(len(features)):
        values, places, first, total = features[feature], order[feature], 0, 0.0
        for last in range(n):
            total += scores[last]
            if last == n - 1 or values[places[last + 1]] != values[places[last]]:
                for tied in range(first, last + 1):
                    replaced[feature, places[tied]] = total / (last + 1 - first)
                first, total = last + 1, 0.0
    return replaced
