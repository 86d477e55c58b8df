"""Tests between groups of scores. Without spread within the groups a result is undefined (NaN)."""

import warnings

import numpy as np
from scipy import stats
from scipy.integrate import IntegrationWarning


def t_test(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Welch's two-sided test, which is R's default."""
    if min(len(first), len(second)) < 2 or not (np.ptp(first) or np.ptp(second)):
        return np.nan, np.nan
    summaries = (value for own in (first, second) for value in (own.mean(), own.std(ddof=1), len(own)))
    return tuple(stats.ttest_ind_from_stats(*summaries, equal_var=False))


def anova(groups: list[np.ndarray]) -> tuple[float, float]:
    return tuple(stats.f_oneway(*groups)) if any(map(np.ptp, groups)) else (np.nan, np.nan)


def tukey(groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The studentised range and its p, per pair in the order of `itertools.combinations`.

    SciPy's `tukey_hsd` would integrate for every pair twice, and refuses a group of one.
    """
    sizes, means = np.array(list(map(len, groups))), np.array(list(map(np.mean, groups)))
    first, second = np.triu_indices(len(groups), 1)
    freedom = sizes.sum() - len(groups)
    within = sum(len(own) * own.var() for own in groups) / freedom if any(map(np.ptp, groups)) else np.nan
    statistic = np.abs(means[first] - means[second]) / np.sqrt(within / 2 * (1 / sizes[first] + 1 / sizes[second]))
    with warnings.catch_warnings(action="ignore", category=IntegrationWarning):  # far in the tail, where p is 0
        return statistic, stats.studentized_range.sf(statistic, len(groups), freedom)
