"""Fitting a vote to its voters' out-of-fold scores, and applying it to patients whom it has not seen."""

import copy

import numpy as np
import pandas as pd

from psn.outcomes import Outcome
from psn.pipeline.predictions import Prediction, vote_on
from psn.pipeline.voter import Scores
from psn.tasks.base import HeldOut
from psn.tasks.vote import Vote


def fit_vote(unfitted: Vote, outcome: Outcome, *out_of_fold: np.ndarray) -> Vote:
    """Repeats of the folds count as further patients."""
    repeats = len(out_of_fold[0]) if out_of_fold else 1
    return copy.copy(unfitted).fit([np.concatenate(scores) for scores in out_of_fold], np.tile(outcome.y, repeats))


def held_out(vote: Vote, test: pd.Index, *scores: Scores) -> HeldOut:
    table = vote.predict([voter.of(test) for voter in scores], len(test))[0]
    return HeldOut(table.set_axis(test), vote, any(len(voter.patients) for voter in scores))


def out_of_fold_prediction(vote: Vote, outcome: Outcome, *out_of_fold: np.ndarray) -> Prediction:
    """For training patients: the vote over scores from models that were fitted without them."""
    first_repeat = (Scores(outcome.patients, scores[0]) for scores in out_of_fold)
    return vote_on(vote, pd.DataFrame(index=outcome.patients), *first_repeat)
