"""A weight for each feature that stands in for a whole vote."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from psn.outcomes import Outcome, placed
from psn.pipeline.parts import CLINICAL
from psn.pipeline.reference_voter import ReferenceSpec
from psn.pipeline.surrogate import ridge
from psn.pipeline.voter_spec import VoterSpec
from psn.pipeline.voting import fit_vote
from psn.prepare.bends import BENDS, with_bends
from psn.scaling import Scaler
from psn.settings import Settings, key
from psn.sharing.factors import filled
from psn.sharing.tables import SharedTable
from psn.tasks.base import Task
from psn.tasks.calibration import rounded, rounded_all
from psn.tasks.scores import ALL_COVARIATES, Scores, covariate_term, layers_of
from psn.tasks.stack import Stack
from psn.tasks.vote import Vote

_PENALTY = 0.02  # times the number of features
_PICKED = 1.0  # what picking voters adds to a z by chance
_MOST_PATIENTS = 10_000


@dataclass(eq=False)
class Design:
    """The z-scores that one input gives the patients who have it, with gaps filled.

    A covariate that is an amount also has a column for each bend.
    """

    patients: pd.Index
    columns: pd.Index
    values: np.ndarray

    def of(self, patients: pd.Index) -> np.ndarray:
        """With NaN for a patient who lacks the input."""
        return self.values if self.patients.equals(patients) else placed(patients, self.patients, self.values, np.nan)


def designs_of(name: str, shared: SharedTable, scores: pd.DataFrame) -> dict[str, Design]:
    """By term. `scores` are z-scores of the shared table's features, with NaN for gaps."""
    if name != CLINICAL:
        return {name: Design(scores.index, scores.columns, filled(scores.to_numpy(), shared.loadings))}
    found = {}
    for covariate in shared.levels or {}:
        features, columns = columns_of(covariate, shared)
        table = scores[features].dropna()
        values = with_bends(table.to_numpy()) if len(columns) > len(features) else table.to_numpy()
        found[covariate_term(covariate)] = Design(table.index, columns, values)
    return found


def columns_of(covariate: str, shared: SharedTable) -> tuple[pd.Index, pd.Index]:
    """A covariate's features, and the columns that have a weight."""
    levels = (shared.levels or {})[covariate]
    features = pd.Index([covariate] if levels is None else [f"{covariate}={level}" for level in levels])
    has_bends = levels is None and covariate not in shared.calls
    return features, pd.Index([*features, *(f"{covariate} above z = {bend}" for bend in BENDS if has_bends)])


def z_scores(shared: SharedTable, prepared: pd.DataFrame) -> pd.DataFrame:
    return (prepared - shared.scaler.mean_) / shared.scaler.scale_


class InputWeights(Settings):
    offset: list[float] = key("Added for a patient who has the input, so that the average one gets 0.")
    weights: dict[str, list[float]] = key("Of each z-score, for each output.")


class StandIn(Settings):
    """The predictor is the sum over a patient's inputs of offset + Σ weight · z-score. See `psn.tasks.stack`."""

    inputs: dict[str, InputWeights] = key("By layer, or by `:covariate`.")
    covariances: Annotated[list[list[list[float]]], Field(min_length=1)] = key(
        "Of the inputs' sums, by which lacking inputs are allowed for. Competing risks have one for each cause."
    )
    intercepts: list[float]
    evidence: float = key("The model's z against chance, out of fold.")
    calibration: dict[str, Any]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        widths = {len(row) for own in self.inputs.values() for row in (own.offset, *own.weights.values())}
        sides = {size for matrix in self.covariances for size in (len(matrix), *map(len, matrix))}
        if widths - {len(self.intercepts)} or sides != {len(self.inputs)}:
            raise ValueError("its weights, intercepts and covariances differ in size")
        return self

    @property
    def stacks(self) -> list[Stack]:
        intercepts = np.split(np.array(self.intercepts), len(self.covariances))
        return [
            Stack.of_sum(list(self.inputs), np.reshape(covariance, (len(self.inputs),) * 2), own)
            for covariance, own in zip(self.covariances, intercepts, strict=True)
        ]

    def vote(self, task: Task) -> Vote:
        vote = task.calibrated_vote(self.stacks, self.calibration)
        vote.weights_ = np.ones(1)
        return vote

    def gains(self, has: np.ndarray) -> np.ndarray:
        """Inputs × outputs, for a patient who has these inputs. See `Stack.gains`."""
        return _by_output([stack.gains(has)[0] for stack in self.stacks], len(self.intercepts))

    def coefficients(self, term: str, columns: pd.Index) -> np.ndarray:
        weights, nothing = self.inputs[term].weights, [0.0] * len(self.intercepts)
        return np.array([weights.get(column, nothing) for column in columns.tolist()])

    def scores(self, patients: pd.Index, designs: dict[str, Design]) -> Scores:
        """With a term for each of its inputs. The values are of no use."""
        terms = {term: np.full((len(patients), len(self.intercepts)), np.nan) for term in self.inputs}
        for term in terms.keys() & designs.keys():
            design = designs[term]
            sums = design.values @ self.coefficients(term, design.columns) + self.inputs[term].offset
            terms[term] = placed(patients, design.patients, sums, np.nan)
        return Scores(patients, np.zeros((len(patients), len(self.intercepts))), terms)


@dataclass(eq=False)
class VoterScores:
    """What one voter says of the training patients."""

    spec: VoterSpec
    fitted: Scores
    out_of_fold: list[Scores]


def fit_stand_in(
    task: Task, vote: Vote, outcome: Outcome, voters: Sequence[VoterScores], designs: dict[str, Design]
) -> StandIn:
    """Ridge regressions of each term of the vote on the inputs behind it.

    Trees and kernel machines remember their training patients, so their out-of-fold scores are the target. The same
    regressions share out all out-of-fold scores among the inputs, for a last stack that gives the calibration.
    """
    if not vote.stacks:
        names = [voter.spec.name for voter in voters]
        unfitted = task.stacked_vote(Stack(names, [1] * len(names), 0.5))
        vote = fit_vote(unfitted, outcome, *(voter.out_of_fold for voter in voters))
    patients, form = outcome.patients, outcome.score_form
    outputs = form.expansion.shape[1]
    coefficients: dict[str, np.ndarray] = {}
    out_of_fold: dict[str, np.ndarray] = {}
    for behind, target in _targets(vote.stacks, voters, patients, list(designs)).items():
        tables = {term: designs[term].of(patients) for term in behind}
        found = _regressed(target, tables)
        shares = {term: tables[term] @ own[:, outputs:] for term, own in found.items()}
        # Smoothing mixes in scores that have seen a patient's outcome, so what it takes away is given back.
        rest = np.nan_to_num(target[:, outputs:]) - sum(map(np.nan_to_num, shares.values()))
        rest /= np.maximum(sum(~np.isnan(share) for share in shares.values()), 1)
        for term, own in found.items():
            coefficients[term] = coefficients.get(term, 0) + own[:, :outputs]
            out_of_fold[term] = out_of_fold.get(term, 0) + shares[term] + rest
    total = sum(map(np.nan_to_num, out_of_fold.values()), np.zeros((len(patients), outputs)))
    alone = task.stacked_vote(Stack(["stand-in"], [1], 1, leader=0))
    terms = out_of_fold or {ALL_COVARIATES: total}  # a vote in which nobody beat chance still has its calibration
    last = fit_vote(alone, outcome, [Scores(patients, form.from_latent(total), terms)])
    slopes = _by_output([stack.coefficients for stack in last.stacks], outputs)[0]
    inputs = max((stack.inputs_ for stack in last.stacks), key=len)  # a stack hears all of them, or none
    silent = np.zeros((len(inputs),) * 2)
    is_whole = all(layer in designs for voter in voters for own in voter.spec.sources for layer in layers_of(own.term))
    return StandIn.model_construct(
        inputs={term: _input_weights(designs[term], slopes * coefficients[term], patients) for term in inputs},
        covariances=[list(map(rounded_all, stack.covariance_ if stack.inputs_ else silent)) for stack in last.stacks],
        intercepts=rounded_all(np.concatenate([stack.intercepts_ for stack in last.stacks])),
        evidence=rounded(_evidence(vote.stacks[0], last.stacks[0], is_whole), 3),
        calibration=task.calibration(last, outcome).model_dump(mode="json"),
    )


def _by_output(of_stacks: list[np.ndarray], outputs: int) -> np.ndarray:
    """Each stack's vector as the column of all its outputs."""
    return np.repeat(np.column_stack(of_stacks), outputs // len(of_stacks), axis=1)


def _evidence(whole: Stack, last: Stack, is_whole: bool) -> float:
    """The leading voter's z, unless a layer is left out. That of the vote is too high: it has picked its voters."""
    return whole.evidence_[whole.leader] if is_whole and whole.leader is not None else last.evidence_.max() - _PICKED


def _targets(
    stacks: list[Stack], voters: Sequence[VoterScores], patients: pd.Index, terms: list[str]
) -> dict[tuple[str, ...], np.ndarray]:
    """By the inputs behind them, the weighted sums to fit beside the same sums out of fold. NaN marks who has none."""
    fitted = _weighted(stacks, [voter.fitted.of(patients) for voter in voters])
    unseen = _weighted(stacks, [voter.out_of_fold[0].of(patients) for voter in voters])
    covariates = [term for term in terms if not layers_of(term)]
    found: dict[tuple[str, ...], list[np.ndarray]] = defaultdict(list)
    for at, of_voter in unseen.items():
        spec = voters[at].spec
        is_apart = spec.tags.reads == "blocks" or isinstance(spec, ReferenceSpec)
        for term, values in of_voter.items():
            joins_covariates = term == ALL_COVARIATES or (spec.covariates and not is_apart)
            behind = [*(layers_of(term) or [term]), *(covariates if joins_covariates else [])]
            target = fitted[at][term] if is_apart or spec.tags.is_linear else values
            found[tuple(name for name in behind if name in terms)].append(np.c_[target, values])
    return {
        behind: np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))
        for behind, parts in found.items()
        if behind
    }


def _weighted(stacks: list[Stack], voters: list[Scores]) -> dict[int, dict[str, np.ndarray]]:
    """What each term adds to the predictor, by the position of each voter that has weight."""
    by_stack = [
        stack.centred(voters if len(stacks) == 1 else [voter.output(number) for voter in voters])
        for number, stack in enumerate(stacks)
    ]
    return {
        at: {
            term: np.hstack(
                [stack.coefficients[at] * own[at][term] for stack, own in zip(stacks, by_stack, strict=True)]
            )
            for term in voter.terms
        }
        for at, voter in enumerate(voters)
        if any(stack.coefficients[at] for stack in stacks)
    }


def _regressed(target: np.ndarray, tables: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    rows = np.flatnonzero(~np.isnan(target[:, 0]))
    if not len(rows):
        return {}
    rows = rows[:: len(rows) // _MOST_PATIENTS + 1]
    joined = np.hstack([table[rows] for table in tables.values()])
    X, Y = (Scaler().fit(values).centre(values) for values in (joined, target[rows]))
    ends = np.cumsum([table.shape[1] for table in tables.values()])
    return dict(zip(tables, np.split(ridge(X, Y, _PENALTY * X.shape[1]), ends[:-1]), strict=True))


def _input_weights(design: Design, coefficients: np.ndarray, training: pd.Index) -> InputWeights:
    offset = -(design.values[design.patients.isin(training)].mean(axis=0) @ coefficients)
    decimals = 3 - int(np.floor(np.log10(np.abs(coefficients).max() or 1)))
    weights = dict(zip(design.columns.tolist(), coefficients.round(decimals).tolist(), strict=True))
    return InputWeights.model_construct(offset=offset.round(4).tolist(), weights=weights)
