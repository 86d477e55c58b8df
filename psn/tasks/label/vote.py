"""The votes on labels: a count of votes, or the mean of calibrated probabilities."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from psn.measures.classification import balanced_accuracy
from psn.measures.likelihoods import minimise, multinomial_loss
from psn.measures.scores import log_scores
from psn.stored import Stored
from psn.tasks.vote import Vote, scored


class LabelVote(Vote):
    ranking_columns = ("score", "score_sd")
    ranking_measures = ("auc",)

    def ranking_only(self, voters: Sequence[Any], predicted: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
        """Each class gets a score, which orders the patients as its probability would."""
        table = super().ranking_only(voters, predicted, rows)
        for name, prevalence in zip(self.classes_, self.prevalence_, strict=True):
            odds = special.logit(predicted[f"prob_{name}"].clip(1e-300, 1 - 1e-16)) - special.logit(prevalence)
            table[f"score_{name}"] = odds
        return table

    @property
    def thresholds(self) -> dict[str, float]:
        return dict(zip(self.classes_.tolist(), self.prevalence_.tolist(), strict=True))

    def _called(self, predicted: pd.DataFrame) -> np.ndarray:
        """The class that each patient's score and reasons are about: its label or, without one, the last class."""
        return np.searchsorted(
            self.classes_, predicted["label"].fillna(self.classes_[-1]).to_numpy(self.classes_.dtype)
        )

    def _encode(self, y: np.ndarray) -> np.ndarray:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.prevalence_ = np.bincount(codes) / len(codes)
        return codes

    def _stacked(self, voters: Sequence[np.ndarray], n: int) -> np.ndarray:
        return np.reshape(voters, (-1, n, len(self.classes_)))

    def _calibrated(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def _opinions(self, voters: Sequence[Any], predicted: pd.DataFrame) -> np.ndarray:
        called = self._called(predicted)
        return self._calibrated(self._stacked(voters, len(called)))[:, np.arange(len(called)), called]

    def direction(self, predicted: pd.DataFrame) -> np.ndarray:
        """The log odds of the predicted label against the mean of the other classes."""
        is_label = self._called(predicted)[:, None] == np.arange(len(self.classes_))
        return np.where(is_label, 1, -1 / (len(self.classes_) - 1))

    def _measure(self, merit: np.ndarray, codes: np.ndarray) -> None:
        self.performance_ = np.array(
            [
                balanced_accuracy(codes[rows], voter[rows].argmax(axis=1)) if len(set(codes[rows])) > 1 else np.nan
                for voter, rows in zip(merit, scored(merit), strict=True)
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
        self._weigh(self.performance_, self.shrinkage)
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
            Calibration().fit(voter[rows], codes[rows]) for voter, rows in zip(scores, scored(scores), strict=True)
        ]
        calibrated = self._calibrated(scores)
        self._measure(calibrated / self.prevalence_, codes)
        self._weigh(self.performance_ - 1 / len(self.classes_), self.shrinkage)
        mean, unsupported = self._mean(calibrated)
        self.final_ = Calibration().fit(mean[~unsupported], codes[~unsupported])
        return self

    def _calibrated(self, scores: np.ndarray) -> np.ndarray:
        return np.reshape(
            [fitted.apply(voter) for fitted, voter in zip(self.calibrations_, scores, strict=True)], scores.shape
        )

    def predict(self, voters: Sequence[np.ndarray], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        mean, unsupported = self._mean(self._calibrated(self._stacked(voters, n)))
        probabilities = self.final_.apply(mean)
        return self._columns(probabilities, probabilities / self.prevalence_, unsupported)


class Calibration(Stored):
    """One temperature, never negative, and an intercept per class, on log scores."""

    def fit(self, scores: np.ndarray, codes: np.ndarray) -> Self:
        n, classes = scores.shape
        multinomial = multinomial_loss(softened(codes, classes))

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = multinomial(flat.reshape(n, classes))
            return value, gradient.reshape(-1, 1)

        design = np.c_[log_scores(scores).ravel(), np.tile(np.eye(classes), (n, 1))]
        found = minimise(loss, design, np.full(classes + 1, 1e-4), np.zeros((classes + 1, 1)))[:, 0]
        self.slope_, self.intercepts_ = found[0], found[1:]
        if self.slope_ <= 0:
            self.slope_, self.intercepts_ = 0.0, log_scores(np.bincount(codes, minlength=classes) / max(n, 1))
        return self

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return special.softmax(self.slope_ * log_scores(scores) + self.intercepts_, axis=1)


def softened(codes: np.ndarray, classes: int) -> np.ndarray:
    """Platt's targets, which keep a fit finite where the classes separate."""
    doubt, one_hot = 1 / (np.bincount(codes, minlength=classes)[codes, None] + 2), np.eye(classes)[codes]
    return one_hot * (1 - doubt) + (1 - one_hot) * doubt / (classes - 1)
