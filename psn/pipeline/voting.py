"""Fitting voters and votes, and applying a vote to patients whom it has not seen. Each function is one step."""

import copy
from collections.abc import Sequence

import numpy as np
import pandas as pd

from psn.outcomes import Outcome
from psn.pipeline.predictions import Prediction, predicted, vote_on
from psn.pipeline.reference_voter import ReferenceSpec, ReferenceVoter
from psn.pipeline.similarity_voter import SimilarityVoter
from psn.pipeline.voter import Input, Voter
from psn.pipeline.voter_spec import VoterSpec
from psn.tasks.base import HeldOut, Resampled
from psn.tasks.scores import Scores
from psn.tasks.vote import Vote


def fit_voter(spec: VoterSpec, seed: int, outcome: Outcome, folds: np.ndarray | None, *inputs: Input) -> Voter:
    if isinstance(spec, ReferenceSpec):
        return ReferenceVoter(spec, seed, outcome, folds, *inputs)
    return (SimilarityVoter if spec.tags.reads == "blocks" else Voter)(spec, seed, outcome, folds, *inputs)


def out_of_fold(voter: Voter) -> list[Scores]:
    return voter.out_of_fold


def score_fold(spec: VoterSpec, seed: int, outcome: Outcome, held_out: pd.Index, *inputs: Input) -> Scores:
    """One fold of a voter whose inputs read outcomes, and so were rebuilt without the held-out ones."""
    return fit_voter(spec, seed, outcome, None, *inputs).scores(*inputs, among=held_out)


def join_folds(outcome: Outcome, repeats: int, *scores: Scores) -> list[Scores]:
    """For each repeat, its folds' scores as one. A fold that holds a whole class out has none to give."""
    form, folds = outcome.score_form, len(scores) // repeats
    nothing = np.empty((0, *form.shape))
    nobody = Scores(outcome.patients[:0], nothing, dict.fromkeys(scores[0].terms, form.to_latent(nothing)))
    usable = [fold if fold.values.shape[1:] == form.shape else nobody for fold in scores]
    return [Scores.joined(usable[start : start + folds]).of(outcome.patients) for start in range(0, len(usable), folds)]


def fit_vote(unfitted: Vote, outcome: Outcome, *out_of_fold: list[Scores]) -> Vote:
    """Repeats of the folds count as further patients."""
    vote, repeats = copy.deepcopy(unfitted), len(out_of_fold[0]) if out_of_fold else 1
    return vote.fit([vote.reads(Scores.joined(scores)) for scores in out_of_fold], np.tile(outcome.y, repeats))


def held_out(vote: Vote, test: pd.Index, shifted: pd.Index | None, *scores: Scores) -> HeldOut:
    is_supported, is_shifted = any(len(voter.patients) for voter in scores), shifted is not None and len(shifted) > 0
    return HeldOut(predicted(vote, test, scores)[1], vote, is_supported, is_shifted)


def trusted(measures: Resampled, test_sets: Sequence[HeldOut]) -> Resampled:
    """Of a shifted test set, all measures but those of its ranking are undefined."""
    if not any(held_out.is_shifted for held_out in test_sets):
        return measures
    kept = test_sets[0].vote.ranking_measures
    return {
        name: values if name.startswith(kept) else np.full(len(values), np.nan) for name, values in measures.items()
    }


def out_of_fold_prediction(vote: Vote, outcome: Outcome, *out_of_fold: list[Scores]) -> Prediction:
    """For training patients: the vote over scores from models that were fitted without them."""
    return vote_on(vote, None, pd.DataFrame(index=outcome.patients), *(repeats[0] for repeats in out_of_fold))
