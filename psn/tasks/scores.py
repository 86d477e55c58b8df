"""What a voter says of some patients."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from psn.outcomes import placed
from psn.stored import Stored

# A term is named after what a patient needs for it: a layer, several layers, one covariate, or all covariates.
ALL_COVARIATES = ":"


def covariate_term(covariate: str) -> str:
    return f":{covariate}"


def layer_term(layers: Sequence[str]) -> str:
    return "+".join(layers) or ALL_COVARIATES


def layers_of(term: str) -> list[str]:
    """None for a term of covariates."""
    return [] if term.startswith(":") else term.split("+")


@dataclass(eq=False)
class Scores(Stored):
    """Every array has a row per patient, with NaN for one whom the voter cannot score.

    Attributes
    ----------
    values
        In the task's `ScoreForm`.
    terms
        The same on a scale where evidence adds up (patients × outputs), split by the input that it comes from.
    variance
        Of the terms' sum, if the voter knows it.
    reach
        Of a voter that reads networks: 1 if a path leads to a patient with a known outcome, −1 if the patient has
        edges and none does, and otherwise 0.
    """

    patients: pd.Index
    values: np.ndarray
    terms: dict[str, np.ndarray] = field(default_factory=dict)
    variance: np.ndarray | None = None
    reach: np.ndarray | None = None

    def of(self, patients: pd.Index) -> "Scores":
        """For these patients, in their order."""
        return Scores(
            patients,
            placed(patients, self.patients, self.values, np.nan),
            {term: placed(patients, self.patients, values, np.nan) for term, values in self.terms.items()},
            None if self.variance is None else placed(patients, self.patients, self.variance, np.nan),
            None if self.reach is None else placed(patients, self.patients, self.reach, 0),
        )

    def output(self, at: int) -> "Scores":
        """One column of the values and of each term."""
        terms = {term: values[:, at : at + 1] for term, values in self.terms.items()}
        return replace(self, values=self.values[:, at], terms=terms)

    def without_layers(self, who: np.ndarray) -> "Scores":
        """With nothing that a layer says of the patients in a mask."""

        def blanked(values: np.ndarray) -> np.ndarray:
            return np.where(who.reshape(-1, *[1] * (values.ndim - 1)), np.nan, values)

        if self.terms and not any(map(layers_of, self.terms)):
            return self
        terms = {term: blanked(values) if layers_of(term) else values for term, values in self.terms.items()}
        variance = None if self.variance is None else blanked(self.variance)
        return replace(self, values=blanked(self.values), terms=terms, variance=variance)

    @staticmethod
    def joined(parts: Sequence["Scores"]) -> "Scores":
        """One part's patients after another's. Only the values and the terms are kept of parts that differ."""
        first = parts[0]

        def stacked(arrays: list[np.ndarray | None]) -> np.ndarray | None:
            known = [array for array in arrays if array is not None]
            return np.concatenate(known) if len(known) == len(arrays) else None

        return Scores(
            first.patients.append([part.patients for part in parts[1:]]),
            np.concatenate([part.values for part in parts]),
            {term: np.concatenate([part.terms[term] for part in parts]) for term in first.terms},
            stacked([part.variance for part in parts]),
            stacked([part.reach for part in parts]),
        )
