"""The settings of a continuous task, and the way to all else that is particular to values."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from psn.errors import examples
from psn.measures.scores import survival_output
from psn.settings import key
from psn.tasks.base import Scorer, Task
from psn.tasks.settings import EvaluationSettings, VoteSettings
from psn.tasks.value.outcome import Values, read_values

if TYPE_CHECKING:
    from psn.tasks.calibration import VoteCalibration
    from psn.tasks.stack import Stack
    from psn.tasks.vote import Vote


class ValueTask(Task):
    kind = "value"
    written_as = "`value` alone"
    suited_models = "a scikit-learn regressor"
    headline = "r2"
    headline_name = "R²"
    brief_measures = ("r2", "mean_absolute_error", "spearman", "coverage")

    value: str = key("A column of numbers, such as a drug response. Take logarithms first if they are skewed.")

    @property
    def outcome_columns(self) -> list[str]:
        return [self.value]

    def read(self, clinical: pd.DataFrame, where: str) -> Values:
        return read_values(clinical[self.value], where)

    def problems(self, training: Values, folds: int) -> Iterator[str]:
        if len(training.value) < 2 * folds:
            yield f"it has {len(training.value)} training patients, too few for {folds} folds."
        elif len(distinct := np.unique(training.value)) < 3:
            yield (
                f"its training patients have no values but {examples(distinct.tolist())}. "
                "If these are classes, give the column as `label`."
            )

    @classmethod
    def suits(cls, model: type) -> bool:
        from sklearn.base import RegressorMixin  # building networks does not wait for scikit-learn

        return issubclass(model, RegressorMixin) and survival_output(model) is None

    def vote(self, settings: VoteSettings, alone: type | None) -> "Vote":
        from psn.tasks.value.vote import MeanVote  # nor does reading a config for SciPy's optimisers

        return MeanVote(shrinkage=settings.shrinkage, unconditional=alone is not None)

    def stacked_vote(self, stack: "Stack") -> "Vote":
        from psn.tasks.value.stacked_vote import StackedValueVote

        return StackedValueVote(stack)

    def calibration(self, vote: Any, training: Values) -> "VoteCalibration":
        from psn.tasks.value.calibration import ValueCalibration

        return ValueCalibration.of(vote)

    def calibrated_vote(self, stacks: Sequence["Stack"], calibration: dict[str, Any]) -> "Vote":
        from psn.tasks.value.calibration import ValueCalibration

        return ValueCalibration(**calibration).vote(stacks[0])

    def scorer(self, tested: Values, evaluation: EvaluationSettings, seed: int) -> Scorer:
        from psn.tasks.value.scoring import ValueScorer  # or for numba

        return ValueScorer(tested, evaluation.bootstrap, seed)
