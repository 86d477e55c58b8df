"""What the weighted votes of all kinds of task share.

A vote is fitted on its voters' out-of-fold scores, each an array of patients (× classes) with NaN
where the voter cannot score one. With repeated folds the patients are repeated. Everything is
frozen then, so a patient's result never depends on the others in its batch. Without a voter that has
weight, a patient gets the cohort's average and the flag ``unsupported``.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from psn.measures.likelihoods import Loss
from psn.scaling import reciprocal
from psn.stored import Stored
from psn.tasks.scores import Scores, layers_of
from psn.tasks.stack import Stack


def shrunk_weights(skill: np.ndarray, shrinkage: float) -> np.ndarray:
    """In proportion to the skill above chance, moved towards equal among the voters that have any."""
    skill = np.where(skill > 1e-12, skill, 0)
    if not skill.any():
        return skill
    return (1 - shrinkage) * skill / skill.sum() + shrinkage * (skill > 0) / np.count_nonzero(skill)


class Pull(NamedTuple):
    """How one term of one voter enters each patient's score: times what, along which outputs, and with how much."""

    multiplier: np.ndarray
    direction: np.ndarray
    amount: np.ndarray


class Vote(Stored):
    """`performance_` and `weights_` have one entry per voter.

    Parameters
    ----------
    shrinkage
        How far the weights move towards equal.
    unconditional
        Give every voter the same weight, whatever its skill. This is how one voter is scored alone.
    """

    ranking_columns: ClassVar[tuple[str, ...]]  # those that hold for a shifted batch
    ranking_measures: ClassVar[tuple[str, ...]]  # how the names of the measures that need no others begin
    performance_: np.ndarray
    weights_: np.ndarray

    def __init__(self, *, shrinkage: float = 0.5, unconditional: bool = False) -> None:
        self.shrinkage = shrinkage
        self.unconditional = unconditional

    def _weigh(self, skill: np.ndarray, shrinkage: float) -> None:
        self.weights_ = shrunk_weights(np.ones_like(skill) if self.unconditional else skill, shrinkage)

    def reads(self, scores: Scores) -> Any:
        """What `fit`, `predict` and `explain` take of each voter."""
        return scores.values

    def fit(self, voters: Sequence[Any], y: np.ndarray) -> Self:
        raise NotImplementedError

    def predict(self, voters: Sequence[Any], n: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        """The prediction columns of `n` patients, and a mask of patients for each flag."""
        raise NotImplementedError

    def ranking_only(self, voters: Sequence[Any], predicted: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
        """The columns of `predict`, with all but the ranking left empty in these rows."""
        withheld = [name for name in predicted if name not in self.ranking_columns]
        return predicted.assign(**{name: predicted[name].mask(rows) for name in withheld})

    def explain(self, voters: Sequence[Any], predicted: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Per patient (rows) each voter's share, and its standardised risk or its support for the predicted label."""
        opinions = self._opinions(voters, predicted)
        return self._shares(opinions).T, opinions.T

    def direction(self, predicted: pd.DataFrame) -> np.ndarray:
        """For each patient (rows), the mix of latent scores that its reasons explain."""
        return np.ones((len(predicted), 1))

    def pulls(self, voters: Sequence[Scores], predicted: pd.DataFrame) -> list[dict[str, Pull]]:
        """By voter and term. Their amounts add up to the score that is explained."""
        shares, direction = self.explain(list(map(self.reads, voters)), predicted)[0], self.direction(predicted)
        found = []
        for at, voter in enumerate(voters):
            centre, scale = self._standardisation(at)
            amounts = {term: np.einsum("pk,pk->p", values, direction) for term, values in voter.terms.items()}
            # What a voter adds for everyone is shared out over the terms that a patient has.
            count = np.maximum(sum(~np.isnan(amount) for amount in amounts.values()), 1)
            constant = (self._total(voter, amounts) - sum(map(np.nan_to_num, amounts.values())) - centre) / count
            multiplier = shares[:, at] * scale
            found.append(
                {
                    term: Pull(multiplier, direction, np.nan_to_num(multiplier * (amount + constant)))
                    for term, amount in amounts.items()
                }
            )
        return found

    def _standardisation(self, voter: int) -> tuple[float, float]:
        """What is taken from a voter's latent score, and what the rest is multiplied by."""
        return 0, 1

    def _total(self, voter: Scores, amounts: dict[str, np.ndarray]) -> np.ndarray:
        return np.sum([np.nan_to_num(amount) for amount in amounts.values()], axis=0)

    @property
    def stacks(self) -> list[Stack]:
        """Those that weigh the voters, each for an equal part of the outputs. A mean of the voters has none."""
        return []

    @property
    def layer_weights(self) -> dict[str, float]:
        """How much each layer counts, if the vote has learnt that."""
        return {}

    @property
    def thresholds(self) -> dict[str, float]:
        """What each class's probability is held against, if this kind of task has classes."""
        return {}

    def curves(self, predicted: pd.DataFrame) -> pd.DataFrame | None:
        """From the columns that `predict` gave, each patient's curve over time, if this kind of task has one."""
        return None

    def _opinions(self, voters: Sequence[Any], predicted: pd.DataFrame) -> np.ndarray:
        raise NotImplementedError

    def _adding_up(self, own: np.ndarray, voters: Sequence[Scores], predicted: pd.DataFrame) -> np.ndarray:
        """Opinions scaled so that their shares add up to the score. A voter without weight gives its `own`."""
        amounts = np.zeros(own.shape)
        for row, pulls in zip(amounts, self.pulls(voters, predicted), strict=True):
            row += sum(pull.amount for pull in pulls.values())
        own[np.isnan(own) & (amounts != 0)] = 0
        shares = self._shares(own)
        return np.where(shares > 0, amounts * reciprocal(shares), own)

    def _shares(self, scores: np.ndarray) -> np.ndarray:
        """The weights, renormalised over the voters that score each patient."""
        weights = self.weights_[:, None] * scored(scores)
        return weights * reciprocal(weights.sum(axis=0))

    def _mean(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted mean, and the patients for whom there is none."""
        shares = self._shares(scores)
        return np.einsum("vp,vp...->p...", shares, np.nan_to_num(scores)), shares.sum(axis=0) == 0


class Stacking(Vote):
    """What a kind's stacked vote shares with the others'. See `psn.tasks.stack`."""

    stack: Stack

    def reads(self, scores: Scores) -> Scores:
        return scores

    @property
    def stacks(self) -> list[Stack]:
        return [self.stack]

    def _fit_stack(
        self, voters: Sequence[Scores], loss: Loss, outputs: int, patients: int, tails: float | None = None
    ) -> None:
        weights = self.stack.fit(voters, loss, outputs, patients, tails).weights_
        self.weights_ = weights * reciprocal(weights.sum())

    def pulls(self, voters: Sequence[Scores], predicted: pd.DataFrame) -> list[dict[str, Pull]]:
        direction = self.direction(predicted)
        gains = self.stack.apply(voters, *direction.shape).gains
        return [
            {
                term: Pull(
                    coefficient * gains[term],
                    direction,
                    coefficient * gains[term] * (np.nan_to_num(values) * direction).sum(axis=1),
                )
                for term, values in terms.items()
                if coefficient
            }
            for coefficient, terms in zip(self.stack.coefficients, self.stack.centred(voters), strict=True)
        ]

    @property
    def layer_weights(self) -> dict[str, float]:
        return {term: spread for term, spread in self.stack.input_spreads.items() if layers_of(term) == [term]}


def scored(scores: np.ndarray) -> np.ndarray:
    """Which patients (columns) each voter (rows) could score."""
    return ~np.isnan(scores if scores.ndim == 2 else scores[:, :, 0])
