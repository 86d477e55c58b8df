"""The measures of held-out labels."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from psn.measures.bootstrap import in_chunks, resample_counts
from psn.measures.classification import label_scores
from psn.measures.concordance import concordance
from psn.measures.forecasts import Forecast
from psn.tasks.base import HeldOut, Resampled, Scorer, folds_of, pooled
from psn.tasks.label.outcome import Labels


class LabelScorer(Scorer):
    shares = ("balanced_accuracy", "auc")
    fewest_name = "patients in the smallest class"
    ranking_measure = "auc"

    def __init__(self, outcome: Labels, resamples: int, seed: int) -> None:
        self.outcome, self.counts = outcome, resample_counts(len(outcome.patients), resamples, seed, outcome.group)
        self.fewest, self.seed = min(np.bincount(outcome.strata), default=0), seed

    def _resampled(self, test_sets: Sequence[HeldOut]) -> Resampled:
        table, truth = pooled(self.outcome, test_sets), self.outcome.label
        classes = [column.removeprefix("prob_") for column in table if column.startswith("prob_")]
        codes = pd.Index([*classes, *sorted(set(truth) - set(classes))])
        probabilities = table[[f"prob_{name}" for name in classes]].fillna(0).to_numpy()
        measure = partial(label_scores, codes.get_indexer(truth), codes.get_indexer(table["label"]), probabilities)
        return in_chunks(partial(measure, folds=folds_of(self.outcome, test_sets)), self.counts)

    def residuals(self, others: Labels) -> np.ndarray:
        members = others.label[:, None] == np.unique(self.outcome.label)
        return members - members.sum(axis=0) / max(len(members), 1)

    def _ranked(self, scores: np.ndarray, folds: np.ndarray, counts: np.ndarray) -> np.ndarray:
        tied, classes = np.zeros(len(scores)), np.unique(self.outcome.label)
        pairs = zip(classes, scores.T, strict=True)
        areas = [concordance(tied, self.outcome.label == name, column, counts, folds=folds) for name, column in pairs]
        return np.mean(areas, axis=0)

    def forecasts(self, test_sets: Sequence[HeldOut]) -> list[Forecast]:
        """Each class against the rest. Even of two classes both are given, since either may be the one to treat."""
        table = pooled(self.outcome, test_sets).filter(regex="^prob_").fillna(0)
        classes = table.columns.str.removeprefix("prob_")
        return [
            Forecast(f"class {name}", probability, self.outcome.label == name)
            for name, probability in zip(classes, table.to_numpy(float).T, strict=True)
        ]
