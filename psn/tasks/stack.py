"""The vote that adds up evidence, input by input, and allows for the inputs that a patient lacks.

The predictor is ``Σ weight · term`` over the voters and their terms. Summed by input, the terms are roughly jointly
normal. So a lacking input's sum is replaced by its expectation given those that the patient has, and the variance
that this leaves makes the prediction vaguer. Every term is centred among the patients who have it, so having an
input says nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize

from psn.measures.likelihoods import Loss
from psn.scaling import reciprocal
from psn.stored import Stored
from psn.tasks.scores import Scores, layers_of

_LEAST_EVIDENCE = 1.0  # a voter's z against chance, out of fold
_UNCORRELATED = 5  # so many imagined patients draw a correlation towards zero
_SPREAD = 0.25  # of a weight about its starting value, for all the weight and a shrinkage of one half
_FREE = 30.0  # a spread that holds nothing back
_KEPT_ELSEWHERE, _TRANSPORT = 0.8, 0.4  # a model's calibration slope in another cohort, and its relative spread
_REFERENCE_CHANCE = 2.8  # twice the spread of a cross-validated z where there is no signal
_OWN_CHANCE = 1.5  # the z that the cohort's own vote may reach by chance
_APART = 0.2  # added to each variance, so that two like estimates are averaged
_LEAST_OWN = 0.2  # of the cohort's own vote, which must still serve patients whom no reference scores


@dataclass(eq=False)
class Stacked:
    """The stack's result for some patients.

    Attributes
    ----------
    predictor
        Patients × outputs, without the intercepts.
    gains
        For each input, what its terms are multiplied by, since they also stand in for lacking inputs.
    lacking_variance
        What the lacking inputs could add to the predictor.
    variance
        That, and the uncertainty of the voters who know theirs.
    """

    predictor: np.ndarray
    gains: dict[str, np.ndarray]
    lacking_variance: np.ndarray
    variance: np.ndarray
    unsupported: np.ndarray


class Stack(Stored):
    """Non-negative weights that maximise the out-of-fold likelihood, held near starting values.

    Parameters
    ----------
    groups, shares
        Each voter's group, and that group's starting share. Within a group it goes by the evidence against chance.
    shrinkage
        With 1 the weights keep their starting proportions, and with 0 they are free.
    leader
        The position of a voter that starts with its group's whole share, if only it is on the right side of chance.
    references
        The positions of other cohorts' models, each with its z against chance in its own cohort.
    """

    def __init__(
        self,
        groups: Sequence[str],
        shares: Sequence[float],
        shrinkage: float,
        leader: int | None = None,
        references: dict[int, float] | None = None,
    ) -> None:
        self.groups, self.shares, self.shrinkage, self.leader = list(groups), list(shares), shrinkage, leader
        self.references = references or {}

    @classmethod
    def of_sum(cls, inputs: list[str], covariance: np.ndarray, intercepts: np.ndarray) -> Self:
        """A fitted stack of one voter, whose terms are added as they are."""
        stack = cls(["sum"], [1], 1)
        stack.centres_ = [dict.fromkeys(inputs, np.zeros(len(intercepts)))]
        stack.spreads_ = stack.weights_ = np.ones(1)
        stack.inputs_, stack.covariance_, stack.intercepts_, stack.unaided_ = inputs, covariance, intercepts, 1.0
        return stack

    def fit(
        self, voters: Sequence[Scores], loss: Loss, outputs: int, patients: int, tails: float | None = None
    ) -> Self:
        """With repeated folds, `voters` and `loss` hold each patient several times; `patients` is their rows.

        With `tails`, the weights' prior is Student's t with so many degrees of freedom, and otherwise normal.
        """
        terms = _usable_terms(voters)
        self.centres_ = [{term: _mean(values) for term, values in voter.items()} for voter in terms]
        totals = np.zeros((len(voters), patients, outputs))
        self.spreads_ = np.zeros(len(voters))
        for at, voter in enumerate(self.centred(voters)):
            totals[at] = sum(map(np.nan_to_num, voter.values()))
            scored = np.any([~np.isnan(values[:, 0]) for values in voter.values()], axis=0)
            self.spreads_[at] = np.sqrt(np.square(totals[at]).sum() / max(outputs * scored.sum(), 1))
        self.spreads_[self.spreads_ < 1e-9] = 0
        totals *= reciprocal(self.spreads_)[:, None, None]
        repeats = patients / len(voters[0].patients.unique()) if voters else 1
        likelihood = _Likelihood(loss, patients, outputs, repeats)
        self.evidence_ = likelihood.evidence(totals)
        self.weights_, self.unaided_ = self._weights(totals, likelihood, tails), 1.0
        if self.references:
            self._borrow(totals, likelihood)
        self._fit_covariance(voters, patients, outputs)
        predictor = self.apply(voters, patients, outputs).predictor
        is_borrowed = self.weights_[list(self.references)].any()
        (slope,), self.intercepts_ = likelihood.best(predictor[None], np.ones(1), _TRANSPORT if is_borrowed else _FREE)
        self.weights_ *= slope
        self.covariance_ *= slope**2
        return self

    def centred(self, voters: Sequence[Scores]) -> list[dict[str, np.ndarray]]:
        pairs = zip(_usable_terms(voters), self.centres_, strict=True)
        return [{term: values - centres[term] for term, values in voter.items()} for voter, centres in pairs]

    @property
    def coefficients(self) -> np.ndarray:
        """What each voter's terms are multiplied by."""
        return self.weights_ * reciprocal(self.spreads_)

    @property
    def input_spreads(self) -> dict[str, float]:
        """How far each input moves the predictor: its standard deviation among those who have it."""
        return dict(zip(self.inputs_, np.sqrt(self.covariance_.diagonal()).tolist(), strict=True))

    def gains(self, has: np.ndarray) -> tuple[np.ndarray, float]:
        """For a patient who has these inputs: what each is multiplied by, and the variance that the others leave."""
        between = self.covariance_[np.ix_(has, ~has)].sum(axis=1)
        stand_in = np.linalg.pinv(self.covariance_[np.ix_(has, has)], 1e-10, hermitian=True) @ between
        return 1 + stand_in, max(self.covariance_[np.ix_(~has, ~has)].sum() - stand_in @ between, 0)

    def apply(self, voters: Sequence[Scores], patients: int, outputs: int) -> Stacked:
        sums, present = self._by_input(voters, patients, outputs)
        gains, lacking_variance = np.zeros(present.shape), np.zeros(patients)
        patterns, pattern_of = np.unique(present.T, axis=0, return_inverse=True)
        for number, has in enumerate(patterns):
            who = pattern_of.ravel() == number
            of_pattern, lacking_variance[who] = self.gains(has)
            gains[np.ix_(has, who)] = of_pattern[:, None]
        if self.unaided_ != 1:
            scored = [~np.isnan(term[:, 0]) for at in self.references for term in voters[at].terms.values()]
            gains[:, ~np.any(scored, axis=0)] *= self.unaided_
        known = [(weight, voter.variance) for weight, voter in zip(self.weights_, voters, strict=True)]
        variance = max(((w, v) for w, v in known if v is not None), key=lambda pair: pair[0], default=(0, np.nan))[1]
        return Stacked(
            np.einsum("ip,ipk->pk", gains, sums),
            dict(zip(self.inputs_, gains, strict=True)),
            lacking_variance,
            lacking_variance + variance,
            present.sum(axis=0) == 0,
        )

    def covariance_with(
        self, other: "Stack", voters: Sequence[Scores], others: Sequence[Scores], patients: int
    ) -> np.ndarray:
        """Between this stack's inputs (rows) and those of another on the same patients. Each has one output."""
        (sums, present), (their_sums, their_present) = (
            stack._by_input(own, patients, 1) for stack, own in ((self, voters), (other, others))
        )
        return sums[:, :, 0] @ their_sums[:, :, 0].T / (present.astype(float) @ their_present.T + _UNCORRELATED)

    def _weights(self, totals: np.ndarray, likelihood: "_Likelihood", tails: float | None) -> np.ndarray:
        """Of the cohort's own voters."""
        evidence, shares, groups = self.evidence_, np.array(self.shares), np.array(self.groups)
        credit = np.maximum(evidence - _LEAST_EVIDENCE, 0)
        credit[list(self.references)] = 0
        start = shares * credit / np.maximum((groups[:, None] == groups) @ credit, 1)
        if self.leader is not None and evidence[self.leader] > 0:
            start[self.leader] = shares[self.leader]
        if not (heard := start > 0).any():
            return start
        start = start[heard] / start.sum()
        (scale,), _ = likelihood.best(np.tensordot(start, totals[heard], 1)[None], np.ones(1))
        weights = np.zeros(len(totals))
        weights[heard] = scale * start
        if scale and self.shrinkage < 1:
            spread = _SPREAD * scale * np.sqrt(start) * (1 - self.shrinkage) / max(self.shrinkage, 1e-6)
            weights[heard] = likelihood.best(totals[heard], scale * start, spread, tails)[0]
        return weights

    def _borrow(self, totals: np.ndarray, likelihood: "_Likelihood") -> None:
        """Join the cohort's own vote and the references, each calibrated by itself, as estimates of one true risk.

        A calibrated estimate's covariance with the truth is its variance, so the best mix follows from their
        correlations, which need no outcome. Few patients could not give it by a joint fit.
        """
        positions, weights = list(self.references), np.zeros(len(self.references))
        for number, (at, evidence) in enumerate(self.references.items()):
            if start := _KEPT_ELSEWHERE * _credible(evidence, _REFERENCE_CHANCE) * self.spreads_[at]:
                (weights[number],), _ = likelihood.best(totals[[at]], np.array([start]), _TRANSPORT * start)
        if not weights.any():
            return
        own = np.tensordot(self.weights_, totals, 1)
        doubt = max(_credible(likelihood.evidence(own[None]).item(), _OWN_CHANCE), _LEAST_OWN)
        columns = np.reshape([doubt * own, *(weights[:, None, None] * totals[positions])], (1 + len(positions), -1))
        gram = columns @ columns.T
        gram[np.diag_indices_from(gram)] *= 1 + _APART
        gram += 1e-9 * np.eye(len(gram))
        root = np.linalg.cholesky(gram)
        mix = optimize.nnls(root.T, np.linalg.solve(root, gram.diagonal()))[0]
        kept = max(mix[0] * doubt, _LEAST_OWN)
        self.weights_ *= kept
        self.weights_[positions], self.unaided_ = mix[1:] * weights, 1 / kept

    def _by_input(self, voters: Sequence[Scores], patients: int, outputs: int) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum of each input's terms (inputs × patients × outputs), and who has each input."""
        sums, present = np.zeros((len(self.inputs_), patients, outputs)), np.zeros((len(self.inputs_), patients), bool)
        for coefficient, voter in zip(self.coefficients, self.centred(voters), strict=True):
            for term, values in voter.items() if coefficient else ():
                sums[self.inputs_.index(term)] += coefficient * np.nan_to_num(values)
                present[self.inputs_.index(term)] |= ~np.isnan(values[:, 0])
        return sums, present

    def _fit_covariance(self, voters: Sequence[Scores], patients: int, outputs: int) -> None:
        """From the patients who have both inputs. Where they are few, a correlation is drawn towards zero."""
        heard = (voter for voter, weight in zip(voters, self.weights_, strict=True) if weight)
        self.inputs_ = list(dict.fromkeys(term for voter in heard for term in voter.terms))
        sums, present = self._by_input(voters, patients, outputs)
        both = present.astype(float) @ present.T
        covariance = np.einsum("ipk,jpk->ij", sums, sums) / (outputs * np.maximum(both, 1))
        spread = np.sqrt(covariance.diagonal())
        correlation = covariance * reciprocal(np.outer(spread, spread)) * both / (both + _UNCORRELATED)
        np.fill_diagonal(correlation, 1)
        values, vectors = np.linalg.eigh(correlation)
        self.covariance_ = (vectors * np.maximum(values, 0.02)) @ vectors.T * np.outer(spread, spread)


def _credible(evidence: float, by_chance: float) -> float:
    """The share of a fitted effect to believe, given its z and the z that chance may give."""
    return 1 - (by_chance / evidence) ** 2 if evidence > by_chance else 0.0


def _usable_terms(voters: Sequence[Scores]) -> list[dict[str, np.ndarray]]:
    """A voter that joins layers fills in those that a patient lacks. Where others read them apart, it stands back."""
    has: dict[str, np.ndarray] = {}
    for voter in voters:
        for term, values in voter.terms.items():
            has[term] = has.get(term, False) | ~np.isnan(values[:, :1])

    def usable(term: str, values: np.ndarray) -> np.ndarray:
        layers = layers_of(term)
        if len(layers) < 2 or not all(layer in has for layer in layers):
            return values
        return np.where(np.all([has[layer] for layer in layers], axis=0), values, np.nan)

    return [{term: usable(term, values) for term, values in voter.terms.items()} for voter in voters]


def _mean(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=0) / max(np.count_nonzero(~np.isnan(values[:, 0])), 1)


@dataclass
class _Likelihood:
    """Of weighted sums of columns (columns × patients × outputs), with free intercepts."""

    loss: Loss
    patients: int
    outputs: int
    repeats: float

    def best(
        self, columns: np.ndarray, start: np.ndarray, spread: np.ndarray | float = _FREE, tails: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Non-negative weights under a prior about `start`, and the intercepts."""

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights, intercepts = np.split(point, [len(columns)])
            value, gradient = self.loss(np.tensordot(weights, columns, 1) + intercepts)
            gradient, departure = gradient / self.repeats, (weights - start) / spread
            cost, pull = departure @ departure / 2, departure
            if tails:
                cost = (tails + 1) / 2 * np.log1p(departure**2 / tails).sum()
                pull = (tails + 1) * departure / (tails + departure**2)
            slope = np.r_[np.tensordot(columns, gradient, 2) + pull / spread, gradient.sum(axis=0)]
            return value / self.repeats + cost, slope

        bounds = [(0, None)] * len(columns) + [(None, None)] * self.outputs
        # Under heavy tails there may be a second optimum, near the weights that the data alone would give.
        origins = [start, self.best(columns, start)[0]] if tails else [start]
        fits = (
            optimize.fmin_l_bfgs_b(objective, np.r_[origin, np.zeros(self.outputs)], bounds=bounds, factr=1e3)
            for origin in origins
        )
        point = min(fits, key=lambda fit: fit[1])[0]
        return point[: len(columns)], point[len(columns) :]

    def evidence(self, columns: np.ndarray) -> np.ndarray:
        """Each column's z in a score test against the model without any."""
        intercepts = self.best(columns[:0], np.zeros(0))[1]
        products = -np.einsum("cpk,pk->cp", columns, self.loss(np.tile(intercepts, (self.patients, 1)))[1])
        return products.sum(axis=1) * reciprocal(np.sqrt(np.square(products).sum(axis=1) * self.repeats))
