"""Known continuous values, and the scores that a voter gives for them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.outcomes import Outcome, ScoreForm, follows, placed, standardisation

log = logging.getLogger("psn")

_STRATA = 5
_LEAST_NOISE = 0.01  # as a share of the variance, which keeps a nearly exact fit well conditioned
_FEW = 0.02  # of the patients. Under a normal law they hold 15 % of the variance.


@dataclass(eq=False)
class ValueScores(ScoreForm):
    """The predicted value. Latent scores are standardised, so that no prior or tolerance depends on the unit."""

    centre: float
    scale: float

    def of(self, model: Any, X: Any) -> np.ndarray:
        return np.asarray(model.predict(X), float).reshape(len(X))

    def for_model(self, model: Any, direction: np.ndarray) -> np.ndarray:
        return direction / self.scale

    def to_latent(self, scores: np.ndarray) -> np.ndarray:
        return (scores[:, None] - self.centre) / self.scale

    def from_latent(self, latent: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * latent[:, 0]

    def newton_terms(self, y: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        target = self.to_latent(y)
        return lambda latent: (target - latent, np.ones(latent.shape))

    def dispersion(self, y: np.ndarray, outputs: np.ndarray, freedom: float) -> float:
        """The variance of the noise."""
        return max(float(np.square(self.to_latent(y) - outputs).sum()) / max(len(y) - freedom, 1), _LEAST_NOISE)


@dataclass(eq=False)
class Values(Outcome):
    value: np.ndarray

    @property
    def y(self) -> np.ndarray:
        return self.value

    @property
    def strata(self) -> np.ndarray:
        """Fifths of the patients by value."""
        return np.searchsorted(np.sort(self.value), self.value) * _STRATA // max(len(self.value), 1)

    @property
    def is_learnable(self) -> bool:
        return bool(len(self.value) >= 5 and np.ptp(self.value))

    @property
    def score_form(self) -> ValueScores:
        return ValueScores(*standardisation(self.value))

    def columns(self, patients: pd.Index) -> dict[str, np.ndarray]:
        return {"value": placed(patients, self.patients, self.value, np.nan)}

    @property
    def residuals(self) -> np.ndarray:
        """Of ranks, so that a few extreme values decide no test."""
        return (pd.Series(self.value).rank().to_numpy()[:, None] - 0.5) / len(self.value) - 0.5

    def concordance(self, foretold: np.ndarray) -> float:
        from psn.measures.concordance import concordance  # keeps numba out of reading a config

        # The highest value counts as the earliest event, and the lowest can outlast others without being one.
        return float(concordance(-self.value, self.value > self.value.min(), foretold[:, 0])[0])

    def is_restated_by(self, column: pd.Series) -> bool:
        """If it only rises or only falls with the value, or names ranges of it, as responder and resistant do."""
        cells = column[self.patients]
        cells, value = cells.dropna(), self.value[cells.notna().to_numpy()]
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        if not np.isnan(numbers).any() and follows(numbers, value):
            return True
        # Classes are put in the order of their values. That proves nothing if they are small, as IDs are.
        codes, classes = pd.factorize(cells)
        means = np.bincount(codes, value) / np.bincount(codes)
        return len(cells) >= 5 * len(classes) and follows(means[codes], value)


def read_values(column: pd.Series, where: str) -> Values:
    """A blank cell means an unknown value."""
    known = column.dropna()
    numbers = pd.to_numeric(known, errors="coerce").astype(float)
    if len(bad := known[~np.isfinite(numbers)]):
        remedy = (
            "If these are classes, give the column as the task's `label`."
            if len(bad) == len(known)
            else "Correct them, or leave them empty if they are unknown."
        )
        raise InputError(
            f"{where}: column {column.name!r} must hold finite numbers, but holds {examples(bad.unique())} for "
            f"{examples(bad.index)}. {remedy}"
        )
    _warn_of_extremes(numbers, f"{where}: column {column.name!r}")
    return Values(known.index, known.index.to_numpy(str), numbers.to_numpy())


def _warn_of_extremes(numbers: pd.Series, where: str) -> None:
    squares = np.square(numbers - numbers.mean())
    extreme = squares.nlargest(max(round(_FEW * len(numbers)), 1))
    if len(numbers) >= 20 and extreme.sum() > squares.sum() / 2:
        log.warning(
            "%s: %d of %d patients hold %.0f%% of the variance, with values such as %s. They will decide the fit and "
            "R². Check that no number is a code for a gap, and take logarithms if the values are skewed.",
            *(where, len(extreme), len(numbers), 100 * extreme.sum() / squares.sum()),
            examples(numbers[extreme.index].map("{:.6g}".format).unique(), 3),
        )
