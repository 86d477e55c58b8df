"""A score test of two sets of patients against any kind of outcome, from the outcome's residuals."""

import numpy as np
from scipy import special


def score_test(members: np.ndarray, residuals: np.ndarray, groups: np.ndarray) -> float:
    """The p-value for `members` (a mask) having the same outcomes as the rest.

    The score is the members' observed minus expected outcomes: that of the log-rank test, or of Pearson's χ². Of two
    variances the more cautious counts. The pooled one fails with a rare class, unequal follow-up or specimens of one
    person (`groups`); the sandwich, with a small set that has no event.
    """
    centred = members - members.mean()
    terms = centred[:, None] * residuals
    score, person = terms.sum(axis=0), np.unique(groups, return_inverse=True)[1]
    of_people = np.array([np.bincount(person, column) for column in terms.T])
    pooled = np.atleast_2d(np.cov(residuals.T)) * (centred @ centred)
    if not (freedom := np.linalg.matrix_rank(pooled, 1e-9 * pooled.trace())):
        return 1.0
    variances = pooled, of_people @ of_people.T
    statistic = min(score @ np.linalg.pinv(variance, 1e-9, hermitian=True) @ score for variance in variances)
    return float(special.chdtrc(freedom, max(statistic, 0)))
