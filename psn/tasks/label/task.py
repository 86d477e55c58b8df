"""The settings of a label task, and the way to all else that is particular to labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.notes import Note
from psn.settings import key
from psn.tasks.base import HeldOut, Scorer, Task
from psn.tasks.columns import matches
from psn.tasks.label.outcome import Labels, read_labels
from psn.tasks.settings import EvaluationSettings, VoteSettings

if TYPE_CHECKING:
    from psn.tasks.calibration import VoteCalibration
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

    def as_trained(self, outcome: Labels, held_out: HeldOut, where: str) -> tuple[Labels, list[Note]]:
        """Classes are matched in any letter case, and as numbers."""
        classes, labels = (
            held_out.table.filter(regex="^prob_").columns.str.removeprefix("prob_"),
            pd.Series(outcome.label),
        )
        for name in classes:
            labels = labels.mask(matches(labels, name), name)
        is_new = ~labels.isin(classes)
        found = f"{examples(labels[is_new].unique())}, and the model knows {examples(classes)}"
        if is_new.any() and labels[~is_new].nunique() < 2:
            raise InputError(f"{where}: column {self.label!r} holds {found}. Spell the classes as in training.")
        notes = [f"{is_new.sum()} patients have the class {found}. They count as misclassified"] if is_new.any() else []
        return replace(outcome, label=labels.to_numpy(str)), [Note(text, "warning") for text in notes]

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

    def lacking(self, training: Labels, everyone: Labels) -> str:
        classes = np.setdiff1d(everyone.label, training.label)
        return f"all patients of the class {examples(classes)}" if len(classes) else ""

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

    def calibration(self, vote: Any, training: Labels) -> "VoteCalibration":
        from psn.tasks.label.calibration import LabelCalibration

        return LabelCalibration.of(vote)

    def calibrated_vote(self, stacks: Sequence["Stack"], calibration: dict[str, Any]) -> "Vote":
        from psn.tasks.label.calibration import LabelCalibration

        return LabelCalibration(**calibration).vote(stacks[0])

    def mismatch(self, reference: Any, training: Labels) -> str | None:
        if list(reference.classes_) == list(ours := np.unique(training.label)):
            return None
        return f"its classes are {examples(reference.classes_)}, and the study's {examples(ours)}. Spell them alike."

    def scorer(self, tested: Labels, evaluation: EvaluationSettings, seed: int) -> Scorer:
        from psn.tasks.label.scoring import LabelScorer  # or for numba

        return LabelScorer(tested, evaluation.bootstrap, seed)
