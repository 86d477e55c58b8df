"""What a kind of task has to offer."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from psn.measures.bootstrap import in_chunks, widened
from psn.measures.forecasts import Forecast
from psn.notes import Note
from psn.outcomes import Outcome
from psn.settings import Names, Settings, key
from psn.tasks.settings import EvaluationSettings, VoteSettings

if TYPE_CHECKING:
    from psn.tasks.calibration import VoteCalibration
    from psn.tasks.stack import Stack
    from psn.tasks.vote import Vote

Resampled = dict[str, np.ndarray]  # per measure: its value in the sample, and then in each resample
_FEW = 30  # events, or patients in the smallest class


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
    by: Names = key("Clinical columns within whose levels the task is also scored. Amounts are cut into thirds.", [])
    compare_with: Names = key("Clinical columns with an existing score or classes, each a further baseline.", [])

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

    @property
    def review_columns(self) -> list[str]:
        """The clinical columns that only the scoring reads."""
        return [*self.by, *self.compare_with]

    def read(self, clinical: pd.DataFrame, where: str) -> Outcome:
        """The known outcomes, from a table of text. `where` is what messages call the table."""
        raise NotImplementedError

    def for_columns(self, present: Collection[str]) -> Self:
        """Without what it can do without, and another cohort's table lacks."""
        return self

    def as_trained(self, outcome: Any, held_out: "HeldOut", where: str) -> tuple[Outcome, list[Note]]:
        """Another cohort's outcomes in the terms of the vote that predicts them, and what does not fit those terms."""
        return outcome, []

    def problems(self, training: Any, folds: int) -> Iterator[str]:
        """Why these training outcomes cannot be learnt from in so many folds."""
        raise NotImplementedError

    def lacking(self, training: Any, everyone: Any) -> str:
        """What of `everyone` a fold holds, if that leaves its `training` outcomes without something they need."""
        return "" if len(training.patients) else "all known outcomes"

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

    def calibrated_vote(self, stacks: Sequence["Stack"], calibration: dict[str, Any]) -> "Vote":
        """A vote that can predict, from its fitted `Vote.stacks` and the fields of a `calibration`."""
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
    counts
        How often each patient (columns) is in each resample. Row 0 is the sample itself.
    fewest, fewest_name
        The patients who limit the precision, and what they are called: those with an event, or the smallest class.
    shares
        The measures that are a share of patients or pairs.
    ranking_measure
        The measure that `_ranked` gives. Without one, a task cannot be compared with an existing score.
    """

    outcome: Any
    counts: np.ndarray
    fewest: int
    seed: int
    fewest_name: ClassVar[str] = "patients"
    shares: ClassVar[tuple[str, ...]]
    ranking_measure: ClassVar[str] = ""

    @property
    def has_too_few(self) -> bool:
        """For the intervals to mean much."""
        return bool(self.fewest < _FEW)

    def residuals(self, others: Any) -> np.ndarray:
        """Those of other patients' outcomes, with the columns that these patients' have."""
        return others.residuals if len(others.patients) else self.outcome.residuals[:0]

    def score(self, test_sets: Sequence[HeldOut]) -> Resampled:
        return self._over_repeats(self._resampled, test_sets)

    def score_ranking(self, test_sets: Sequence[HeldOut]) -> Resampled:
        """Of an existing score, whose tables have a column for each of `residuals`, ordered as those."""

        def resampled(folds: Sequence[HeldOut]) -> Resampled:
            ranked = partial(self._ranked, pooled(self.outcome, folds).to_numpy(), folds_of(self.outcome, folds))
            return in_chunks(lambda counts: {self.ranking_measure: ranked(counts)}, self.counts)

        return self._over_repeats(resampled, test_sets)

    def _over_repeats(
        self, measure: Callable[[Sequence[HeldOut]], Resampled], test_sets: Sequence[HeldOut]
    ) -> Resampled:
        """The mean over repeats of the folds. They share the resamples, since they bring no new patients."""
        repeats = [measure(folds) for folds in repeats_of(test_sets)]
        return {
            name: widened(
                np.mean([scores[name] for scores in repeats], axis=0),
                self.fewest,
                self.seed,
                is_share=name.startswith(self.shares),
                is_cross_validated=len(test_sets) > 1,
            )
            for name in repeats[0]
        }

    def _resampled(self, test_sets: Sequence[HeldOut]) -> Resampled:
        raise NotImplementedError

    def _ranked(self, scores: np.ndarray, folds: np.ndarray, counts: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def forecasts(self, test_sets: Sequence[HeldOut]) -> list[Forecast]:
        """The probabilities that get calibration and decision curves. Every model gives the same events."""
        return []

    def adjusted(
        self, test_sets: Sequence[HeldOut], covariates: pd.DataFrame, categorical: list[str]
    ) -> dict[str, pd.DataFrame]:
        """Tables of the prediction's effect beside the covariates, which are text. They may use its ranking only."""
        return {}

    def tables(self, test_sets: Sequence[HeldOut], *, is_vote: bool) -> dict[str, pd.DataFrame]:
        """Further results of one model, by name. `is_vote` is true of the task's prediction."""
        return {}

    def across_models(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Those tables once they hold all models' rows."""
        return tables


def repeats_of(test_sets: Sequence[HeldOut]) -> list[list[HeldOut]]:
    """The test sets of each repeat of the folds. A repeat ends where a patient is held out again."""
    repeats: list[list[HeldOut]] = [[]]
    seen: set[str] = set()
    for held_out in test_sets:
        if not seen.isdisjoint(held_out.table.index):
            repeats.append([])
            seen.clear()
        repeats[-1].append(held_out)
        seen.update(held_out.table.index)
    return repeats


def pooled(outcome: Outcome, test_sets: Sequence[HeldOut]) -> pd.DataFrame:
    """The predictions for the outcome's patients, from whichever test set holds each."""
    return pd.concat([held_out.table for held_out in test_sets]).loc[outcome.patients]


def folds_of(outcome: Outcome, test_sets: Sequence[HeldOut]) -> np.ndarray:
    """For each of the outcome's patients, the number of its test set."""
    numbers = [pd.Series(number, held_out.table.index) for number, held_out in enumerate(test_sets)]
    return pd.concat(numbers)[outcome.patients].to_numpy()
