"""Another cohort's model as a voter."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from psn.models.tags import ModelTags
from psn.notes import Note
from psn.outcomes import Outcome
from psn.pipeline.parts import CLINICAL
from psn.pipeline.voter import Input, Voter
from psn.pipeline.voter_spec import VoterSpec
from psn.prepare.bends import CLIPPED_AT, with_bends
from psn.prepare.layer import Profiles
from psn.prepare.scales import is_graded
from psn.scaling import Scaler
from psn.stored import Stored
from psn.tasks.scores import Scores, layers_of


@dataclass(eq=False)
class BorrowedInput(Stored):
    """A reference's weights for one of this study's layers or covariates.

    Attributes
    ----------
    features
        By this study's prepared column: the reference's `mean` and `deviation`, and whether it `is_graded`.
    coefficients
        Columns × outputs, where a covariate that is an amount has further columns for its bends.
    """

    features: pd.DataFrame
    coefficients: np.ndarray


class Borrowed:
    """The model of a reference. Nothing of it is fitted here."""

    tags = ModelTags(any_kind=True, is_linear=True)


@dataclass
class ReferenceSpec(VoterSpec):
    """
    Attributes
    ----------
    borrowed
        By term.
    evidence
        The reference's z against chance in its own cohort.
    known
        `digests` of the patients whose outcomes the reference may have seen.
    """

    estimator: ClassVar[type] = Borrowed
    borrowed: dict[str, BorrowedInput] = field(default_factory=dict)
    evidence: float = 0.0
    known: np.ndarray = field(default_factory=lambda: digests([]))
    notes: list[Note] = field(default_factory=list)  # on what was matched


def digests(patients: Iterable[str]) -> np.ndarray:
    """IDs in a form that can be looked up, but not read off."""
    hashes = (hashlib.blake2b(patient.encode(), digest_size=8).digest() for patient in patients)
    return np.frombuffer(b"".join(hashes), "<i8")


class ReferenceVoter(Voter):
    """Maps the training patients' values onto the reference's scale, and freezes that map. It reads no outcome.

    `model` holds the centre and the deviation that each term's features are given.
    """

    spec: ReferenceSpec

    def __init__(
        self, spec: ReferenceSpec, seed: int, outcome: Outcome, folds: np.ndarray | None, *inputs: Input
    ) -> None:
        super().__init__(spec, seed, outcome, folds, *inputs)
        self.notes_ = [*spec.notes, *self.notes_]

    def _fit_all(self, seed: int, outcome: Outcome, folds: np.ndarray, inputs: Sequence[Input]) -> list[Scores]:
        self.model = {}
        for term, table in self._tables(inputs, outcome.patients).items():
            features, own = self.spec.borrowed[term].features, Scaler().fit(table.to_numpy())
            # Calls, such as mutations, mean the same in both cohorts. Anything graded is standardised here.
            is_own = features["is_graded"].to_numpy(bool) | is_graded(table.to_numpy())
            self.model[term] = np.where(is_own, [own.mean_, own.scale_], features[["mean", "deviation"]].T)
        return [self._score(inputs, outcome.patients)] * len(folds)

    @property
    def terms(self) -> list[str]:
        return list(self.spec.borrowed)

    def contributions(
        self, inputs: Sequence[Input], patients: pd.Index, directions: Mapping[str, np.ndarray]
    ) -> Iterator[tuple[str, str, pd.Index, np.ndarray]]:
        if self.model is None:
            return
        for term, table in self._tables(inputs, patients).items():
            if term not in directions:
                continue
            borrowed, given = self.spec.borrowed[term], self._given(inputs, term).columns
            values = self._columns(term, table) * (directions[term] @ borrowed.coefficients.T)
            if values.shape[1] > table.shape[1]:
                values = values.sum(axis=1, keepdims=True)
            found = pd.DataFrame(values, columns=table.columns)
            if layers_of(term):
                yield term, term, given, found.reindex(columns=given, fill_value=0).to_numpy(float, copy=True)
            else:
                found = found.loc[:, found.columns.isin(given)]
                yield term, CLINICAL, found.columns, found.to_numpy(float, copy=True)

    def unattributed(self, inputs: Sequence[Input], patients: pd.Index) -> dict[str, np.ndarray]:
        return {}

    def _score(self, inputs: Sequence[Input], patients: pd.Index) -> Scores:
        terms = {}
        for term, table in self._tables(inputs, patients).items():
            sums = self._columns(term, table) @ self.spec.borrowed[term].coefficients
            terms[term] = np.where(table.notna().any(axis=1).to_numpy()[:, None], sums, np.nan)
        total = np.sum([np.nan_to_num(values) for values in terms.values()], axis=0)
        return Scores(patients, self.score_form.from_latent(total), terms)

    def _scorable(self, inputs: Sequence[Input]) -> pd.Index:
        patients = pd.Index([], object).append([given.values.index for given in inputs if isinstance(given, Profiles)])
        patients = patients.unique().sort_values().rename("sample_id")
        return patients[~np.isin(digests(patients), self.spec.known)]

    def _given(self, inputs: Sequence[Input], term: str) -> pd.DataFrame:
        given = inputs[self.spec.input_names.index(term if layers_of(term) else CLINICAL)]
        assert isinstance(given, Profiles)
        return given.values

    def _tables(self, inputs: Sequence[Input], patients: pd.Index) -> dict[str, pd.DataFrame]:
        return {
            term: self._given(inputs, term).reindex(index=patients, columns=borrowed.features.index)
            for term, borrowed in self.spec.borrowed.items()
        }

    def _columns(self, term: str, table: pd.DataFrame) -> np.ndarray:
        borrowed, (centre, deviation) = self.spec.borrowed[term], self.model[term]
        scores = np.nan_to_num((table.to_numpy() - centre) / deviation)
        scores = np.where(borrowed.features["is_graded"].to_numpy(bool), scores.clip(-CLIPPED_AT, CLIPPED_AT), scores)
        return with_bends(scores) if len(borrowed.coefficients) > scores.shape[1] else scores
