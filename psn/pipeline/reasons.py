"""Why a vote gave each patient its prediction: contributions of features that add up to it, and weighty patients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from psn.engine.steps import Step
from psn.nearest import row_blocks
from psn.networks.precomputed import WHOLE_LAYER, are_coordinates
from psn.pipeline.evidence import Evidence, evidence_step
from psn.pipeline.parts import Part, Patients
from psn.pipeline.predictions import predicted
from psn.pipeline.similarity_voter import SimilarityVoter
from psn.pipeline.surrogate import Surrogates
from psn.tasks.scores import layers_of

OTHER = "(other)"
_LISTED = 20  # features of each input, for each patient
_ON_PAGE = 8  # features, and training patients


@dataclass(eq=False)
class InputReasons:
    """What one layer, or the covariates, added for each patient (rows).

    Attributes
    ----------
    listed, contributions, is_high
        The positions of the weightiest features, what each added, and whether it was above the training mean.
    total
        What the input added in all; NaN for a patient who lacks it.
    importance
        Each feature's absolute contribution, summed over the patients.
    """

    features: pd.Index
    listed: np.ndarray
    contributions: np.ndarray
    is_high: np.ndarray
    total: np.ndarray
    importance: np.ndarray

    @classmethod
    def of(cls, features: pd.Index, values: np.ndarray, scores: np.ndarray, total: np.ndarray) -> "InputReasons":
        """From every feature's contribution and z-score."""
        listed = _largest(values, _LISTED)
        contributions, scores = (np.take_along_axis(table, listed, axis=1) for table in (values, scores))
        return cls(features, listed, contributions, scores > 0, total, np.abs(values).sum(axis=0))

    @classmethod
    def as_a_whole(cls, total: np.ndarray) -> "InputReasons":
        """Of a precomputed layer, which has no features to list."""
        none, importance = np.empty((len(total), 0)), np.nansum(np.abs(total), keepdims=True)
        return cls(pd.Index([WHOLE_LAYER]), none.astype(int), none, none > 0, total, importance)

    @property
    def rest(self) -> str:
        """The name for what the listed features leave of the total."""
        return OTHER if self.listed.shape[1] else WHOLE_LAYER


@dataclass(eq=False)
class Reasons:
    """One task's. `similar` and `influences` are the training patients who weigh most, and what each adds."""

    patients: pd.Index
    inputs: dict[str, InputReasons]
    similar: np.ndarray
    influences: np.ndarray

    def table(self) -> pd.DataFrame:
        """`sample_id`, `input`, `feature`, `contribution`. A patient's rows add up to its risk or score."""
        columns = [
            (
                np.repeat(name, reasons.listed.shape[1] + 1),
                np.c_[reasons.features.to_numpy(object)[reasons.listed], np.full(len(self.patients), reasons.rest)],
                np.c_[reasons.contributions, reasons.total - reasons.contributions.sum(axis=1)],
            )
            for name, reasons in self.inputs.items()
        ]
        names, features, contributions = map(np.hstack, zip(*columns, strict=True))
        rows, places = np.nonzero(np.abs(contributions) > 1e-12)
        found = {"input": names.astype(object)[places], "feature": features[rows, places]}
        return pd.DataFrame({"sample_id": self.patients[rows], **found, "contribution": contributions[rows, places]})

    def importance(self) -> pd.Series:
        """The mean absolute contribution, by input and feature."""
        by_input = {name: pd.Series(reasons.importance, reasons.features) for name, reasons in self.inputs.items()}
        return pd.concat(by_input) / max(len(self.patients), 1)

    def page_columns(self) -> dict[str, np.ndarray]:
        """The little that a patient's page shows, with a row per patient."""
        inputs = self.inputs.values()
        contributions = np.hstack([reasons.contributions for reasons in inputs])
        top = _largest(contributions, _ON_PAGE)
        shown = {
            "input": [np.full(reasons.listed.shape, at) for at, reasons in enumerate(inputs)],
            "feature": [reasons.features.to_numpy(object)[reasons.listed] for reasons in inputs],
            "contribution": [contributions],
            "is_high": [reasons.is_high for reasons in inputs],
        }
        columns = {name: np.take_along_axis(np.hstack(parts), top, axis=1) for name, parts in shown.items()}
        columns |= {"feature": columns["feature"].astype(str), "similar": self.similar, "influence": self.influences}
        return columns | {"totals": np.column_stack([reasons.total for reasons in inputs])}


def reasons_step(explainer: Part, patients: Patients, among: pd.Index | None = None) -> Step:
    """An explainer's inputs are the vote, and then the layers and covariates behind it."""
    vote, *tables = (part for part in explainer.inputs if isinstance(part, Part))
    return Step(
        _reasons,
        explainer.fitted,
        evidence_step(vote, tables, patients),
        among,
        patients.shifted(vote),
        about=explainer.name,
    )


def input_label(name: str, layers: Sequence[str]) -> str:
    """What results call an input. The covariates are `clinical`, unless a layer has that name."""
    return name or ("covariates" if "clinical" in layers else "clinical")


def _reasons(surrogates: Surrogates, evidence: Evidence, among: pd.Index | None, shifted: pd.Index | None) -> Reasons:
    patients = evidence.patients if among is None else among
    width = sum(table.shape[1] for table in evidence.tables.values())
    parts = [
        _Batch(surrogates, evidence, patients[rows], shifted).reasons()
        for rows in row_blocks(len(patients), width, 512)
    ]

    def joined(name: str) -> InputReasons:
        batches = [part.inputs[name] for part in parts]
        rows = (
            np.concatenate([getattr(batch, field) for batch in batches])
            for field in ("listed", "contributions", "is_high", "total")
        )
        listed, contributions, is_high, total = rows
        importance = np.sum([batch.importance for batch in batches], axis=0)
        return InputReasons(batches[0].features, listed, contributions, is_high, total, importance)

    similar, influences = np.vstack([part.similar for part in parts]), np.vstack([part.influences for part in parts])
    return Reasons(patients, {name: joined(name) for name in parts[0].inputs}, similar, influences)


class _Batch:
    """The contributions for as many patients as fit in a dense table."""

    def __init__(
        self, surrogates: Surrogates, evidence: Evidence, patients: pd.Index, shifted: pd.Index | None
    ) -> None:
        self.surrogates, self.evidence, self.patients = surrogates, evidence, patients
        scores, columns, _ = predicted(evidence.vote, patients, evidence.scores, shifted)
        self.pulls, self.direction = evidence.vote.pulls(scores, columns), evidence.vote.direction(columns)
        self.has = {name: patients.isin(table.index) for name, table in evidence.tables.items()}
        self.standardised = {name: surrogates.standardised(name, evidence, patients) for name in evidence.tables}
        self.values = {name: np.zeros(table.shape) for name, table in self.standardised.items()}
        self.totals = {name: np.zeros(len(patients)) for name in evidence.tables}
        self.left = {
            (at, term): pull.amount.copy() for at, pulls in enumerate(self.pulls) for term, pull in pulls.items()
        }

    def reasons(self) -> Reasons:
        """Whatever of a term its features do not account for is shared out over its inputs."""
        for at, pulls in enumerate(self.pulls):
            if any(pull.amount.any() for pull in pulls.values()):
                self._add_voter(at)
        for name in self.surrogates.terms:
            self._add_surrogates(name)
        for (_, term), amount in self.left.items():
            behind = layers_of(term) or [""]
            count = np.sum([self.has[name] for name in behind], axis=0)
            for name in behind:
                self.totals[name] += amount * self.has[name] / np.maximum(count, 1)
        names = list(self.values)
        inputs = {input_label(name, names): self._summary(name) for name in names}
        return Reasons(self.patients, inputs, *self._weighty_patients())

    def _multiplier(self, at: int, term: str, name: str) -> np.ndarray:
        pull = self.pulls[at][term]
        return (pull.multiplier * self.has[name] * (pull.amount != 0))[:, None]

    def _credit(self, at: int, term: str, name: str, amount: np.ndarray) -> None:
        self.totals[name] += amount
        self.left[at, term] -= amount

    def _add_voter(self, at: int) -> None:
        evidence = self.evidence
        directions = {term: pull.direction for term, pull in self.pulls[at].items()}
        for term, name, features, values in evidence.voters[at].contributions(
            evidence.inputs[at], self.patients, directions
        ):
            values *= self._multiplier(at, term, name)
            self.values[name][:, slice(None) if name else evidence.tables[name].columns.get_indexer(features)] += values
            self._credit(at, term, name, values.sum(axis=1))

    def _add_surrogates(self, name: str) -> None:
        """All of one input's in one product."""
        terms, standardised = self.surrogates.terms[name], self.standardised[name]
        coefficients = self.surrogates.coefficients[name].reshape(-1, standardised.shape[1])
        mixes = np.hstack([self._multiplier(at, term, name) * self.pulls[at][term].direction for at, term in terms])
        self.values[name] += standardised * (mixes @ coefficients)
        amounts = (mixes * (standardised @ coefficients.T)).reshape(len(mixes), len(terms), -1).sum(axis=2)
        for (at, term), amount in zip(terms, amounts.T, strict=True):
            self._credit(at, term, name, amount)

    def _summary(self, name: str) -> InputReasons:
        values, features, scores = self.values[name], self.evidence.tables[name].columns, self.standardised[name]
        total = np.where(self.has[name], self.totals[name], np.nan)
        if are_coordinates(features):
            return InputReasons.as_a_whole(total)
        if not name:  # a covariate with categories has a column for each
            spec = next(voter.spec for voter in self.evidence.voters if voter.spec.covariates)
            covariates = spec.covariate_of(features)
            members = covariates.to_numpy()[:, None] == (features := covariates.unique()).to_numpy()
            values, scores = values @ members, scores @ members
        return InputReasons.of(features, values, scores, total)

    def _weighty_patients(self) -> tuple[np.ndarray, np.ndarray]:
        """By the weightiest voter that predicts from similar patients."""
        evidence, weights = self.evidence, self.evidence.vote.weights_
        candidates = [
            at for at, voter in enumerate(evidence.voters) if isinstance(voter, SimilarityVoter) and weights[at]
        ]
        if not candidates:
            return np.empty((len(self.patients), 0), str), np.empty((len(self.patients), 0))
        at = max(candidates, key=weights.__getitem__)
        voter = evidence.voters[at]
        assert isinstance(voter, SimilarityVoter)
        table = voter.influences(evidence.inputs[at], self.patients, self.direction)
        is_heard = np.any([pull.amount != 0 for term, pull in self.pulls[at].items()], axis=0)
        influences = table.to_numpy() * is_heard[:, None]
        top = _largest(influences, _ON_PAGE)
        return table.columns.to_numpy(str)[top], np.take_along_axis(influences, top, axis=1)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """In each row, the positions of the largest absolute values, largest first."""
    sizes, count = -np.abs(values), min(count, values.shape[1])
    top = np.sort(np.argpartition(sizes, count - 1, axis=1)[:, :count], axis=1)
    return np.take_along_axis(top, np.argsort(np.take_along_axis(sizes, top, axis=1), axis=1, kind="stable"), axis=1)
