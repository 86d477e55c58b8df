"""What a kind of task has to offer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from psn.measures.bootstrap import widened
from psn.outcomes import Outcome
from psn.settings import Names, Settings, key
from psn.tasks.settings import EvaluationSettings, VoteSettings

if TYPE_CHECKING:
    from psn.tasks.calibration import VoteCalibration
    from psn.tasks.stack import Stack
    from psn.tasks.vote import Vote

Resampled = dict[str, np.ndarray]  # per measure: its value in the sample, and then in each resample


class Task(Settings):
    """One task of a config. A subclass adds its kind's keys, and knows all that is particular to that kind.

    Attributes
    ----------
    written_as, suited_models
        For messages: the keys that make a task of this kind, and the models that can predict it.
    headline, headline_name
        The measure by which votes and pipelines are compared. Higher is better.
    brief_measures
        Those that the terminal shows.
    """

    kind: ClassVar[str]
    written_as: ClassVar[str]
    suited_models: ClassVar[str]
    headline: ClassVar[str]
    headline_name: ClassVar[str]
    brief_measures: ClassVar[tuple[str, ...]]

    covariates: Names | None = key("Replaces the study's list for this task.", None)

    def resolved(self, evaluation: EvaluationSettings) -> Self:
        """With what it takes from the study's settings."""
        return self

    @property
    def outcome_columns(self) -> list[str]:
        """The clinical columns that hold the outcome. No voter may read them."""
        raise NotImplementedError

    @property
    def columns(self) -> list[str]:
        """All clinical columns that `read` needs."""
        return self.outcome_columns

    def read(self, clinical: pd.DataFrame, where: str) -> Outcome:
        """The known outcomes, from a table of text. `where` is what messages call the table."""
        raise NotImplementedError

    def problems(self, training: Any, folds: int) -> Iterator[str]:
        """Why these training outcomes cannot be learnt from in so many folds."""
        raise NotImplementedError

    @classmethod
    def suits(cls, model: type) -> bool:
        """Whether that class of estimator predicts this kind of outcome."""
        raise NotImplementedError

    @property
    def model_options(self) -> dict[str, Any]:
        """What a model may ask of the task, through `ModelTags.task_options`."""
        return {}

    def vote(self, settings: VoteSettings, alone: type | None) -> "Vote":
        """An unfitted mean of the voters. `alone` is the class of its only voter, if that is scored by itself."""
        raise NotImplementedError

    def stacked_vote(self, stack: "Stack") -> "Vote":
        raise NotImplementedError

    def calibration(self, vote: Any, training: Any) -> "VoteCalibration":
        """The last step of a fitted stacked vote, without any one patient's outcome."""
        raise NotImplementedError

    def calibrated_vote(self, stack: "Stack", calibration: dict[str, Any]) -> "Vote":
        """A vote that can predict, from a fitted stack and the fields of a `calibration`."""
        raise NotImplementedError

    def mismatch(self, reference: Any, training: Any) -> str | None:
        """Why another cohort's vote of this kind does not predict these outcomes, if it does not."""
        return None

    def scorer(self, tested: Any, evaluation: EvaluationSettings, seed: int) -> "Scorer":
        """For the test patients' outcomes."""
        raise NotImplementedError


@dataclass
class HeldOut:
    """One model's predictions for one test set, and the vote that made them."""

    table: pd.DataFrame
    vote: Any = None
    is_supported: bool = True  # whether any voter could score any of these patients
    is_shifted: bool = False  # then only the ranking in `table` may be reported


class Scorer:
    """The test patients' outcomes and their resamples. All models share them, so that differences are paired.

    Attributes
    ----------
    fewest
        The patients who limit the precision: those with an event, or the smallest class.
    shares
        The measures that are a share of patients or pairs.
    """

    fewest: int
    seed: int
    shares: ClassVar[tuple[str, ...]]

    def score(self, test_sets: Sequence[HeldOut]) -> Resampled:
        return {
            name: widened(
                scores,
                self.fewest,
                self.seed,
                is_share=name.startswith(self.shares),
                is_cross_validated=len(test_sets) > 1,
            )
            for name, scores in self._resampled(test_sets).items()
        }

    def _resampled(self, test_sets: Sequence[HeldOut]) -> Resampled:
        raise NotImplementedError

    def tables(self, test_sets: Sequence[HeldOut], *, is_vote: bool) -> dict[str, pd.DataFrame]:
        """Further results of one model, by name. `is_vote` is true of the task's prediction."""
        return {}

    def across_models(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Those tables once they hold all models' rows."""
        return tables


def pooled(outcome: Outcome, test_sets: Sequence[HeldOut]) -> pd.DataFrame:
    """The predictions for the outcome's patients, from whichever test set holds each."""
    return pd.concat([held_out.table for held_out in test_sets]).loc[outcome.patients]


def folds_of(outcome: Outcome, test_sets: Sequence[HeldOut]) -> np.ndarray:
    """For each of the outcome's patients, the number of its test set."""
    numbers = [pd.Series(number, held_out.table.index) for number, held_out in enumerate(test_sets)]
    return pd.concat(numbers)[outcome.patients].to_numpy()
