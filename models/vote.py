"""The weighted votes.

A vote is fitted on its voters' out-of-fold scores, each an array of patients (× classes) with NaN
where the voter cannot score one. With repeated folds the patients are repeated. Everything is
frozen then, so a patient's result never depends on the others in its batch. Without a voter that has
weight, a patient gets the cohort's average and the flag ``unsupported``.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from psn.measures.classification import balanced_accuracy
from psn.measures.concordance import concordance
from psn.measures.curves import cumulative_hazard, kaplan_meier
from psn.models._likelihoods import cox_loss, minimise, multinomial_loss
from psn.outcomes import time_and_event
from psn.scaling import Scaler, reciprocal
from psn.stored import Stored

_MISS_RATE = 0.1  # the share of patients whose event may come before their lower bound


def shrunk_weights(skill: np.ndarray, shrinkage: float) -> np.ndarray:
    """In proportion to the skill above chance, moved towards equal among the voters that have any."""
    skill = np.where(skill > 1e-12, skill, 0)
    if not skill.any():
        return skill
    return (1 - shrinkage) * skill / skill.sum() + shrinkage * (skill > 0) / np.count_nonzero(skill)


class Vote(Stored):
    """`performance_` and `weights_` have one entry per voter.

    Parameters
    ----------
    shrinkage
        How far the weights move towards equal.
    unconditional
        Give every voter the same weight, whatever its skill. This is how one voter is scored alone.
    horizons
        The times at which a survival vote reports survival.
    own_time
        The one voter predicts times, and they are reported in place of the curve's median.
    """

    performance_: np.ndarray
    weights_: np.ndarray

    def __init__(
        self,
        *,
        shrinkage: float = 0.5,
        unconditional: bool = False,
        horizons: Sequence[float] = (),
        own_time: bool = False,
    ) -> None:
        self.own_time = own_time
        self.horizons = list(horizons)
        self.shrinkage = shrinkage
        self.unconditional = unconditional

    def _weigh(self, skill: np.ndarray, shrinkage: float) -> None:
        self.weights_ = shrunk_weights(np.ones_like(skill) if self.unconditional else skill, shrinkage)

    def fit(self, voters: Sequence[np.ndarray], y: np.ndarray) -> Self:
        raise NotImplementedError

    def predict(self, voters: Sequence[np.ndarray], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        """The prediction columns of `n` patients, and a mask of patients for each flag."""
        raise NotImplementedError

    def explain(self, voters: Sequence[np.ndarray], predicted: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Per patient (rows) each voter's share, and its standardised risk or its support for the predicted label."""
        opinions = self._opinions(voters, predicted)
        return self._shares(opinions).T, opinions.T

    def _opinions(self, voters: Sequence[np.ndarray], predicted: pd.DataFrame) -> np.ndarray:
        raise NotImplementedError

    def _shares(self, scores: np.ndarray) -> np.ndarray:
        """The weights, renormalised over the voters that score each patient."""
        weights = self.weights_[:, None] * _scored(scores)
        return weights * reciprocal(weights.sum(axis=0))

    def _mean(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted mean, and the patients for whom there is none."""
        shares = self._shares(scores)
        return np.einsum("vp,vp...->p...", shares, np.nan_to_num(scores)), shares.sum(axis=0) == 0


def _scored(scores: np.ndarray) -> np.ndarray:
    return ~np.isnan(scores if scores.ndim == 2 else scores[:, :, 0])


class SurvivalVote(Vote):
    """The weighted mean of standardised risks, and a Cox model that turns it into survival curves."""

    def fit(self, voters: Sequence[np.ndarray], y: np.ndarray) -> Self:
        scores, (time, event) = np.reshape(voters, (-1, len(y))), time_and_event(y)
        self.performance_ = np.array(
            [
                concordance(time[rows], event[rows], risk[rows])[0] if rows.any() else np.nan
                for risk, rows in zip(scores, _scored(scores), strict=True)
            ]
        )
        self._weigh(self.performance_ - 0.5, self.shrinkage)
        self.scaler_ = Scaler().fit(scores.T)
        risk = self._risk(scores)[0]
        slope = minimise(cox_loss(time, event), risk[:, None], np.array([0.1]), np.zeros((1, 1)))
        self.slope_ = max(slope.item(), 0.0)
        hazard = self._relative_hazard(risk)
        self.baseline_ = cumulative_hazard(time, event, hazard)
        if not self.weights_.any():  # then the curve is the Kaplan–Meier estimate itself
            self.baseline_.values = -np.log(np.maximum(kaplan_meier(time, event).values, 1e-300))
        # The cumulative hazard that each patient with an event had reached, weighted to stand in for the censored.
        reached = (hazard * self.baseline_.at(time))[event]
        share = 1 / kaplan_meier(time, ~event).before(time[event]) / len(time)
        order = np.argsort(reached)
        too_many = np.flatnonzero(np.cumsum(share[order]) > _MISS_RATE)
        self.bound_hazard_ = reached[order[too_many[0]]] if len(too_many) else np.inf
        return self

    def _standardised(self, scores: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(scores), np.nan, self.scaler_.transform(scores.T).T)

    def _risk(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._mean(self._standardised(scores))

    def _opinions(self, voters: Sequence[np.ndarray], predicted: pd.DataFrame) -> np.ndarray:
        return self._standardised(np.reshape(voters, (-1, len(predicted))))

    def _relative_hazard(self, risk: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(self.slope_ * risk, -50, 50))

    def survival(self, risk: np.ndarray, times: Sequence[float] | np.ndarray) -> np.ndarray:
        """Each patient's (rows) probability of outliving each time (columns)."""
        return np.exp(-np.outer(self._relative_hazard(risk), self.baseline_.at(np.asarray(times))))

    def _restricted_mean(self, risk: np.ndarray) -> np.ndarray:
        """The area under each curve up to the end of follow-up. It is exact up to 200 distinct times."""
        times = self.baseline_.times
        knots = np.r_[0, times[np.unique(np.linspace(0, len(times) - 1, 200).round().astype(int))]]
        return self.survival(risk, (knots[:-1] + knots[1:]) / 2) @ np.diff(knots)

    def curves(self, risk: pd.Series) -> pd.DataFrame:
        """Survival at 51 evenly spaced times up to the end of follow-up, a row per patient and time."""
        times = np.linspace(0, self.baseline_.times[-1], 51)
        rows = {"sample_id": np.repeat(risk.index, len(times)), "time": np.tile(times, len(risk))}
        return pd.DataFrame(rows | {"survival": self.survival(risk.to_numpy(float), times).ravel()})

    def _time_at(self, cumulative: np.ndarray) -> np.ndarray:
        """When the baseline first reaches each cumulative hazard; NaN if it never does."""
        return np.r_[self.baseline_.times, np.nan][np.searchsorted(self.baseline_.values[1:], cumulative * (1 - 1e-12))]

    def predict(self, voters: Sequence[np.ndarray], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        risk, unsupported = self._risk(np.reshape(voters, (-1, n)))
        hazard, end = self._relative_hazard(risk), self.baseline_.times[-1]
        median = self._time_at(np.log(2) / hazard)
        if self.own_time:
            median = np.where(unsupported, np.fmin(median, end), np.exp(-np.asarray(voters[0])))
        columns = {"risk": risk, "time": median, "time_lower": np.fmin(self._time_at(self.bound_hazard_ / hazard), end)}
        columns["restricted_mean"] = self._restricted_mean(risk)
        for horizon, survival in zip(self.horizons, self.survival(risk, self.horizons).T, strict=True):
            columns[f"survival_{horizon:.12g}"] = np.where(horizon <= end, survival, np.nan)
        flags = {
            "unsupported": unsupported,
            "median_not_reached": np.isnan(median),
            "horizon_beyond_follow_up": np.full(len(risk), max(self.horizons, default=0) > end),
        }
        return pd.DataFrame(columns), flags


class LabelVote(Vote):
    def _encode(self, y: np.ndarray) -> np.ndarray:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.prevalence_ = np.bincount(codes) / len(codes)
        return codes

    def _stacked(self, voters: Sequence[np.ndarray], n: int) -> np.ndarray:
        return np.reshape(voters, (-1, n, len(self.classes_)))

    def _calibrated(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def _opinions(self, voters: Sequence[np.ndarray], predicted: pd.DataFrame) -> np.ndarray:
        called = np.searchsorted(self.classes_, predicted["label"].to_numpy(self.classes_.dtype))
        return self._calibrated(self._stacked(voters, len(called)))[:, np.arange(len(called)), called]

    def _measure(self, merit: np.ndarray, codes: np.ndarray) -> None:
        self.performance_ = np.array(
            [
                balanced_accuracy(codes[rows], own[rows].argmax(axis=1)) if len(set(codes[rows])) > 1 else np.nan
                for own, rows in zip(merit, _scored(merit), strict=True)
            ]
        )

    def _columns(
        self, probabilities: np.ndarray, merit: np.ndarray, unsupported: np.ndarray
    ) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        """At a tie the first class in sorted order wins. An unsupported patient gets the prevalence."""
        probabilities[unsupported], merit[unsupported] = self.prevalence_, self.prevalence_
        best = merit >= merit.max(axis=1, keepdims=True) * (1 - 1e-9)
        table = pd.DataFrame(probabilities, columns=[f"prob_{name}" for name in self.classes_])
        table.insert(0, "label", self.classes_[best.argmax(axis=1)])
        return table, {"unsupported": unsupported, "tie": best.sum(axis=1) > 1}


class HardVote(LabelVote):
    """Each voter casts its label, weighted by its balanced accuracy (Tranchevent et al., 2018).

    The reported probability of a class is its share of the weight.
    """

    def fit(self, voters: Sequence[np.ndarray], y: np.ndarray) -> Self:
        codes = self._encode(y)
        self._measure(self._stacked(voters, len(y)), codes)
        self._weigh(self.performance_, 0)
        return self

    def predict(self, voters: Sequence[np.ndarray], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        scores = self._stacked(voters, n)
        cast = np.where(np.isnan(scores), np.nan, np.eye(scores.shape[2])[scores.argmax(axis=2)])
        shares, unsupported = self._mean(cast if len(scores) > 1 else scores)  # a lone voter keeps its ranking
        return self._columns(shares, shares.copy(), unsupported)


class SoftVote(LabelVote):
    """The weighted mean of calibrated probabilities, calibrated once more.

    The label is the class with the largest probability divided by its prevalence, which is the choice
    that maximises balanced accuracy.
    """

    def fit(self, voters: Sequence[np.ndarray], y: np.ndarray) -> Self:
        codes = self._encode(y)
        scores = self._stacked(voters, len(y))
        self.calibrations_ = [
            Calibration().fit(own[rows], codes[rows]) for own, rows in zip(scores, _scored(scores), strict=True)
        ]
        calibrated = self._calibrated(scores)
        self._measure(calibrated / self.prevalence_, codes)
        self._weigh(self.performance_ - 1 / len(self.classes_), self.shrinkage)
        mean, unsupported = self._mean(calibrated)
        self.final_ = Calibration().fit(mean[~unsupported], codes[~unsupported])
        return self

    def _calibrated(self, scores: np.ndarray) -> np.ndarray:
        return np.reshape(
            [fitted.apply(own) for fitted, own in zip(self.calibrations_, scores, strict=True)], scores.shape
        )

    def predict(self, voters: Sequence[np.ndarray], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        mean, unsupported = self._mean(self._calibrated(self._stacked(voters, n)))
        probabilities = self.final_.apply(mean)
        return self._columns(probabilities, probabilities / self.prevalence_, unsupported)


class Calibration(Stored):
    """One temperature, never negative, and an intercept per class, on log scores."""

    def fit(self, scores: np.ndarray, codes: np.ndarray) -> Self:
        n, classes = scores.shape
        # Platt's softened targets keep the temperature finite where the classes separate.
        doubt = 1 / (np.bincount(codes, minlength=classes)[codes, None] + 2)
        one_hot = np.eye(classes)[codes]
        targets = one_hot * (1 - doubt) + (1 - one_hot) * doubt / (classes - 1)
        multinomial = multinomial_loss(targets)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = multinomial(flat.reshape(n, classes))
            return value, gradient.reshape(-1, 1)

        design = np.c_[_log(scores).ravel(), np.tile(np.eye(classes), (n, 1))]
        found = minimise(loss, design, np.full(classes + 1, 1e-4), np.zeros((classes + 1, 1)))[:, 0]
        self.slope_, self.intercepts_ = found[0], found[1:]
        if self.slope_ <= 0:
            self.slope_, self.intercepts_ = 0.0, _log(one_hot.sum(axis=0) / max(n, 1))
        return self

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return special.softmax(self.slope_ * _log(scores) + self.intercepts_, axis=1)


def _log(scores: np.ndarray) -> np.ndarray:
    """Offset, since a forest's 0 means "under one tree in a few hundred", not "impossible"."""
    return np.log(scores + 1e-3)
