"""Gray's test (1988) of equal cumulative incidence in several groups."""

from typing import NamedTuple

import numpy as np
from scipy import special

from psn.measures.curves import risk_table
from psn.scaling import reciprocal


class GrayTest(NamedTuple):
    chi_square: float
    freedom: int
    p: float


def gray_test(time: np.ndarray, cause: np.ndarray, group: np.ndarray) -> GrayTest:
    """`cause` is 0 for censoring, 1 for the event and anything else for a competing one.

    Patients must be independent. With one group or no event, the statistic is 0 and p is 1.
    """
    members = np.unique(group)[:, None] == group
    if len(members) < 2:
        return GrayTest(0.0, 0, 1.0)
    # From here on, groups are in rows and distinct times in columns.
    _, events, at_risk = risk_table(time, members * (cause == 1), members)
    competing, per_patient = risk_table(time, members * (cause > 1))[1], reciprocal(at_risk)
    free = np.cumprod(1 - (events + competing) * per_patient, axis=1)
    free_before = np.c_[np.ones(len(free)), free[:, :-1]]
    incidence_before = np.cumsum(steps := free_before * events * per_patient, axis=1) - steps
    uncensored = at_risk * reciprocal(free_before)  # how many would be followed if nobody had an event
    exposed, all_events, total = uncensored * (1 - incidence_before), events.sum(axis=0), uncensored.sum(axis=0)
    score = (events - all_events * exposed * reciprocal(exposed.sum(axis=0))).sum(axis=1)

    pooled_step = all_events / total
    spared = 1 - np.cumsum(pooled_step)
    variance = np.zeros((len(members), len(members)))
    for own, size in enumerate(at_risk):
        contrast = uncensored * ((np.arange(len(members)) == own)[:, None] - uncensored[own] / total)
        drift = np.cumsum(contrast * pooled_step * reciprocal(spared + pooled_step), axis=1)
        later, odds = drift[:, -1:] - drift, spared * reciprocal(free[own])
        of_event, of_competing = contrast + (1 - odds) * later, odds * later
        event_variance = _for_ties(all_events, total * free_before[own]) * pooled_step * reciprocal(uncensored[own])
        competing_variance = _for_ties(competing[own], size) * competing[own] * reciprocal(uncensored[own]) ** 2
        variance += of_event * event_variance @ of_event.T + of_competing * competing_variance @ of_competing.T
    values, vectors = np.linalg.eigh(variance)
    kept = values > 1e-9 * max(values.max(), 1e-3)
    if not kept.any():
        return GrayTest(0.0, 0, 1.0)
    chi_square = float(((score @ vectors[:, kept]) ** 2 / values[kept]).sum())
    return GrayTest(chi_square, int(kept.sum()), float(special.chdtrc(kept.sum(), chi_square)))


def _for_ties(events: np.ndarray, at_risk: np.ndarray) -> np.ndarray:
    """The hypergeometric variance as a share of Poisson's."""
    return 1 - np.maximum(events - 1, 0) * reciprocal(at_risk - 1)
