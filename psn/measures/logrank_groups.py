"""The logrank test between any number of groups, with a permutation p-value."""

import numpy as np

from psn.jit import kernel
from psn.measures.permutation import permutation_test
from psn.outcomes import GroupTest


def logrank_test(time: np.ndarray, event: np.ndarray, labels: np.ndarray, seed: int) -> GroupTest:
    """The χ² distribution gives far too small a p when a group is small.

    Each shuffle gets its own variance, so the test also holds if the groups' follow-up differs (Neuhaus, 1993).
    """
    order = np.argsort(-time, kind="stable")
    is_last_tied = np.r_[np.diff(time[order]) != 0, True]
    events, count = event[order], labels.max() + 1
    return permutation_test(
        "permutation log-rank", lambda rows: _chi_squares(rows, events, is_last_tied, count), labels[order], seed
    )


@kernel
def _chi_squares(rows: np.ndarray, event: np.ndarray, is_last_tied: np.ndarray, count: int) -> np.ndarray:
    """Patients come latest first, so that each joins those at risk."""
    found = np.zeros(len(rows))
    for at, labels in enumerate(rows):
        at_risk, excess, variance, events = np.zeros(count), np.zeros(count), np.zeros((count, count)), 0
        for patient, label in enumerate(labels):
            at_risk[label] += 1
            excess[label] += event[patient]
            events += event[patient]
            if is_last_tied[patient] and events:
                n = patient + 1
                rate, spread = events / n, events * (n - events) / (max(n - 1, 1) * n * n)
                for a in range(count):
                    excess[a] -= rate * at_risk[a]
                    variance[a, a] += spread * at_risk[a] * n
                    for b in range(a, count):
                        variance[a, b] -= spread * at_risk[a] * at_risk[b]
                events = 0
        for a in range(count):  # Gaussian elimination, which skips the groups that the others imply
            if variance[a, a] > 1e-8:
                found[at] += excess[a] ** 2 / variance[a, a]
                for b in range(a + 1, count):
                    factor = variance[a, b] / variance[a, a]
                    excess[b] -= factor * excess[a]
                    for c in range(b, count):
                        variance[b, c] -= factor * variance[a, c]
    return found
