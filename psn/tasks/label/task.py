"""The settings of a label task, and the way to all else that is particular to labels."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from psn.errors import examples
from psn.settings import key
from psn.tasks.base import Scorer, Task
from psn.tasks.label.outcome import Labels, read_labels
from psn.tasks.settings import EvaluationSettings, VoteSettings

if TYPE_CHECKING:
    from psn.tasks.stack import Stack
    from psn.tasks.vote import Vote


class LabelTask(Task):
    kind = "label"
    written_as = "`label` alone"
    suited_models = "a scikit-learn classifier"
    headline = "balanced_accuracy"
    headline_name = "balanced accuracy"
    brief_measures = ("accuracy", "balanced_accuracy", "mcc", "auc")

    label: str = key("A column with two classes or more. Each needs as many training patients as `vote.folds`.")

    @property
    def outcome_columns(self) -> list[str]:
        return [self.label]

    def read(self, clinical: pd.DataFrame, where: str) -> Labels:
        return read_labels(clinical[self.label], where)

    def problems(self, training: Labels, folds: int) -> Iterator[str]:
        classes, sizes = np.unique(training.label, return_counts=True)
        if len(classes) < 2:
            yield f"it needs two classes, and its training patients have {examples(classes) or 'none'}."
        elif sizes.min() < folds and training.looks_continuous:
            yield (
                f"column {self.label!r} holds {len(classes)} different numbers, so it looks continuous. To predict "
                "the number, write `value` in place of `label`. If they are classes, merge the rare ones."
            )
        elif sizes.min() < folds:
            yield (
                f"class {str(classes[sizes.argmin()])!r} has {sizes.min()} training patients, too few for {folds} "
                "folds. Merge it with another class, leave its labels empty, or lower `vote: {folds}`."
            )

    @classmethod
    def suits(cls, model: type) -> bool:
        from sklearn.base import ClassifierMixin  # building networks does not wait for scikit-learn

        return issubclass(model, ClassifierMixin)

    def vote(self, settings: VoteSettings, alone: type | None) -> "Vote":
        from psn.tasks.label.vote import HardVote, SoftVote  # nor does reading a config for SciPy's optimisers

        rule = HardVote if settings.rule == "hard" else SoftVote
        return rule(shrinkage=settings.shrinkage, unconditional=alone is not None)

    def stacked_vote(self, stack: "Stack") -> "Vote":
        from psn.tasks.label.stacked_vote import StackedLabelVote

        return StackedLabelVote(stack)

    def scorer(self, tested: Labels, evaluation: EvaluationSettings, seed: int) -> Scorer:
        from psn.tasks.label.scoring import LabelScorer  # or for numba

        return LabelScorer(tested, evaluation.bootstrap, seed)
