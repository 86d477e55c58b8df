"""Samples whose labels were exchanged in one layer, found through the link that two layers have in the cohort.

Ridge regression predicts each layer's principal components from the other's. Two patients are suspect if, by a fit that
saw neither, each one's values are much likelier under the other's prediction. Swaps are then planted in the same data,
and the share that is found again is the check's power. No outcome is read.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from psn.explain.sample_values import sample_values
from psn.scaling import principal_axes

FEWEST_PATIENTS = 30
LEAST_POWER = 0.5  # below it, a pair of layers counts as not checked
_PREDICTORS, _TARGETS = 150, 20  # principal components
_PENALTIES = np.geomspace(0.03, 300, 7)  # times the predictors' mean sum of squares; each target picks its own
_FREEDOM = 8  # of the residuals' t distribution, so that a poor sample is no evidence
_FEWEST_GRADED = 5
_MARGIN = 4  # of evidence in nats, beyond the logarithm of the number of patients
_SEARCHED = 400  # the patients who fit worst, for whom a partner is sought among everyone
_PLANTED = 40


@dataclass
class Swaps:
    """
    Attributes
    ----------
    suspects
        `patient`, `other`, and the pairs of `layers` between which they look exchanged.
    power
        For each pair of layers: `first`, `second`, the `patients` with graded values in both, and
        swaps `planted` and `found`.
    """

    suspects: pd.DataFrame
    power: pd.DataFrame


def find_swaps(layers: dict[str, pd.DataFrame], left_out: pd.Index) -> Swaps:
    """`left_out` are copies of other patients, who would make the link look better than it is."""
    components = {name: _components(table, left_out) for name, table in layers.items() if len(layers) > 1}
    found: dict[tuple[str, ...], list[str]] = {}
    power = []
    for first, second in combinations(components, 2):
        both = components[first].index.intersection(components[second].index).sort_values()
        planted = recovered = 0
        if len(both) >= FEWEST_PATIENTS:
            one, other = (_Side(components[name].loc[both].to_numpy()) for name in (first, second))
            suspects = _exchanged(one, other, np.arange(len(both)))
            for pair in sorted(suspects):
                found.setdefault(tuple(both[list(pair)]), []).append(f"{first} and {second}")
            planted, recovered = _power(one, other)
        power.append([first, second, len(both), planted, recovered])
    rows = [[*pair, "; ".join(shown)] for pair, shown in sorted(found.items())]
    return Swaps(
        pd.DataFrame(rows, columns=["patient", "other", "layers"]),
        pd.DataFrame(power, columns=["first", "second", "patients", "planted", "found"]),
    )


def _components(table: pd.DataFrame, left_out: pd.Index) -> pd.DataFrame:
    layer = sample_values(table, unscaled=0.5)
    kept = ~layer.patients.isin(left_out)
    # A rare call that nearly implies another, as a fusion does a mutation, makes honest exceptions look swapped.
    if kept.sum() < FEWEST_PATIENTS or np.median(layer.graded[kept]) < _FEWEST_GRADED:
        return pd.DataFrame(index=layer.patients[:0])
    centred = layer.values[kept] - layer.values[kept].mean(axis=0)
    axes, _ = principal_axes(centred[:: -(-len(centred) // 1000)].astype(float), 1e-8)
    return pd.DataFrame(centred @ axes[:, :_PREDICTORS], layer.patients[kept])


class _Side:
    """One layer among the patients who have both, as predictors and as targets."""

    def __init__(self, components: np.ndarray) -> None:
        centred = components - components.mean(axis=0)
        axes, singular = principal_axes(centred, 1e-8)
        self.basis, self.squares = centred @ axes / singular, singular**2
        self.targets = self.basis[:, : min(_TARGETS, len(centred) // 3)] * np.sqrt(len(centred))


class _Link:
    """Ridge regression with an intercept, whose fits without one or two patients follow from the hat matrix."""

    def __init__(self, basis: np.ndarray, squares: np.ndarray, targets: np.ndarray) -> None:
        self.basis, (n, width) = basis, targets.shape
        projected, shares = basis.T @ targets, squares[:, None] / (squares[:, None] + _PENALTIES * squares.mean())
        free = 1 - 1 / n - basis**2 @ shares
        errors = [
            np.mean(((targets - basis @ (kept[:, None] * projected)) / left[:, None]) ** 2, axis=0)
            for kept, left in zip(shares.T, free.T, strict=True)
        ]
        chosen = np.argmin(errors, axis=0)
        self.kept, self.free = shares[:, chosen], free[:, chosen]
        self.targets, self.residuals = targets, targets - basis @ (self.kept * projected)
        held_out, shrinkage = self.residuals / self.free, min(1.0, 3 * width / n)
        covariance = held_out.T @ held_out / n
        covariance = (1 - shrinkage) * covariance + np.diag(shrinkage * covariance.diagonal() + 1e-9)
        self.whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        self.seen, self.predicted = targets @ self.whitening, (targets - held_out) @ self.whitening

    def misfit(self) -> np.ndarray:
        """How much worse each patient's own prediction is than the cohort's mean."""
        return self._cost(self.residuals / self.free) - self._cost(self.targets)

    def rough_gains(self, rows: np.ndarray) -> np.ndarray:
        """The fall in squared error if one of `rows` changed places with any patient."""
        own = np.einsum("ij,ij->i", self.seen, self.predicted)
        return self.seen[rows] @ self.predicted.T + self.predicted[rows] @ self.seen.T - own[rows, None] - own

    def gains(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The rise in log-likelihood for each (rows) of two patients who change places, by a fit without both."""
        shared = (self.basis[first] * self.basis[second]) @ self.kept + 1 / len(self.basis)
        determinant, gains = self.free[first] * self.free[second] - shared**2, []
        for one, other in ((first, second), (second, first)):
            residual = (self.free[other] * self.residuals[one] + shared * self.residuals[other]) / determinant
            gains.append(self._cost(residual) - self._cost(residual + self.targets[other] - self.targets[one]))
        return np.array(gains)

    def _cost(self, residuals: np.ndarray) -> np.ndarray:
        squares = ((residuals @ self.whitening) ** 2).sum(axis=1)
        return (_FREEDOM + residuals.shape[1]) / 2 * np.log1p(squares / (_FREEDOM - 2))


def _exchanged(first: _Side, second: _Side, order: np.ndarray) -> set[tuple[int, int]]:
    """The suspect pairs, once the second layer's rows are put in this `order`."""
    if not first.squares.size or not second.squares.size:
        return set()
    links = [
        _Link(first.basis, first.squares, second.targets[order]),
        _Link(second.basis[order], second.squares, first.targets),
    ]
    rows = np.argsort(-(links[0].misfit() + links[1].misfit()))[:_SEARCHED]
    partners = np.empty_like(rows)
    for block in np.array_split(np.arange(len(rows)), 1 + len(order) // 10_000):
        rough = links[0].rough_gains(rows[block]) + links[1].rough_gains(rows[block])
        rough[np.arange(len(block)), rows[block]] = -np.inf
        partners[block] = rough.argmax(axis=1)
    gains = np.array([link.gains(rows, partners) for link in links])
    # Both directions tell of the same link, so their mean is the evidence. More patients give more chance fits.
    evidence = gains.sum(axis=1).mean(axis=0)
    is_suspect = (evidence > np.log(len(order)) + _MARGIN) & (gains.mean(axis=0) > 0).all(axis=0)
    pairs, taken = set(), set[int]()
    for at in np.flatnonzero(is_suspect)[np.argsort(-evidence[is_suspect])]:
        one, other = sorted([int(rows[at]), int(partners[at])])
        if not {one, other} & taken:  # a swapped sample also fits its true owner's look-alikes better
            pairs.add((one, other))
            taken |= {one, other}
    return pairs


def _power(first: _Side, second: _Side) -> tuple[int, int]:
    """Swaps planted and found. Few are planted at a time, since they also blur the link."""
    random, n = np.random.default_rng(0), len(first.basis)
    at_once, planted, found = min(max(n // 50, 1), _PLANTED), 0, 0
    while planted < _PLANTED:
        pairs, order = np.sort(random.choice(n, (at_once, 2), replace=False)), np.arange(n)
        order[pairs] = pairs[:, ::-1]
        found += len(_exchanged(first, second, order) & set(map(tuple, pairs.tolist())))
        planted += at_once
        if planted >= _PLANTED // 4 and not found:
            break
    return planted, found
