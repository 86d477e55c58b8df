"""The settings of a survival task, and the way to all else that is particular to censored times."""

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.measures.scores import survival_output
from psn.notes import Note
from psn.settings import Settings, Value, key, listed
from psn.tasks.base import HeldOut, Scorer
from psn.tasks.columns import matches
from psn.tasks.settings import EvaluationSettings, VoteSettings
from psn.tasks.survival.outcome import Survival
from psn.tasks.survival.reading import first_known, read_survival
from psn.tasks.timed import TimedTask

if TYPE_CHECKING:
    from psn.tasks.calibration import VoteCalibration
    from psn.tasks.stack import Stack
    from psn.tasks.vote import Vote

_ANOTHER_UNIT = 4  # a factor; months against years are 12


class SubgroupSettings(Settings):
    column: str = key("A clinical column.")
    value: Value = key("Its value in the subgroup.")


class SurvivalTask(TimedTask):
    kind = "survival"
    written_as = "`time` and `event`"
    suited_models = "a survival model with the class attribute `outputs` set to 'risk' or 'time'"
    headline = "c_index"
    headline_name = "C-index"
    brief_measures = (
        "c_index",
        "integrated_brier",
        "squared_correlation",
        "mean_absolute_error",
        "search_fitness",
        "search_fitness_permuted",
    )

    subgroup: SubgroupSettings | None = key("The patients among whom low predicted survival is tested.", None)

    @property
    def columns(self) -> list[str]:
        return [*self.outcome_columns, self.subgroup.column] if self.subgroup else self.outcome_columns

    def read(self, clinical: pd.DataFrame, where: str) -> Survival:
        times = first_known(clinical[listed(self.time)])
        outcome = read_survival(times, clinical[self.event], self.event_value, where, self.censored_value)
        if self.subgroup:
            column = clinical.loc[outcome.patients, self.subgroup.column]
            outcome.subgroup = np.where(column.isna(), -1, matches(column, self.subgroup.value)).astype(np.int8)
            if not (outcome.subgroup == 1).any():
                raise InputError(
                    f"{where}: column {column.name!r} holds {examples(column.dropna().unique())}, and never the "
                    f"subgroup's value {self.subgroup.value!r}."
                )
        return outcome

    def for_columns(self, present: Collection[str]) -> Self:
        subgroup = self.subgroup if self.subgroup and self.subgroup.column in present else None
        return super().for_columns(present).model_copy(update={"subgroup": subgroup})

    def as_trained(self, outcome: Survival, held_out: HeldOut, where: str) -> tuple[Survival, list[Note]]:
        """Looks for times in another unit. A follow-up that is merely longer or shorter has its events when due."""
        end, theirs = held_out.vote.baseline_.times[-1], outcome.time.max()
        expected = np.sum(1 - held_out.vote.survival(held_out.table.loc[outcome.patients], [theirs]))
        are_late = theirs > _ANOTHER_UNIT * end and np.sum(outcome.time[outcome.event] > end) > outcome.event.sum() / 2
        are_early = theirs < end / _ANOTHER_UNIT and outcome.event.sum() > 2 * expected + 3
        text = (
            f"the times seem to be in another unit: they reach {theirs:g}, and those of training reached {end:g}"
            f"{f' {self.unit}' if self.unit else ''}. If so, convert them: until then only the C-indices and hazard "
            "ratios hold"
        )
        return outcome, [Note(text, "warning")] if are_late or are_early else []

    def problems(self, training: Survival, folds: int) -> Iterator[str]:
        if not training.event.any():
            yield f"none of its {len(training.patients)} training patients has an event."

    def lacking(self, training: Survival, everyone: Survival) -> str:
        return "" if training.event.any() else "all events"

    @classmethod
    def suits(cls, model: type) -> bool:
        return survival_output(model) is not None

    @property
    def model_options(self) -> dict[str, Any]:
        return {"horizons": self.horizons, "year": self.year}

    def vote(self, settings: VoteSettings, alone: type | None) -> "Vote":
        from psn.tasks.survival.vote import SurvivalVote  # reading a config does not wait for numba

        return SurvivalVote(
            shrinkage=settings.shrinkage,
            unconditional=alone is not None,
            horizons=self.horizons,
            own_time=alone is not None and survival_output(alone) == "time",
        )

    def stacked_vote(self, stack: "Stack") -> "Vote":
        from psn.tasks.survival.stacked_vote import StackedSurvivalVote

        return StackedSurvivalVote(stack, self.horizons)

    def calibration(self, vote: Any, training: Survival) -> "VoteCalibration":
        from psn.tasks.survival.calibration import SurvivalCalibration

        return SurvivalCalibration.of(vote, training)

    def calibrated_vote(self, stacks: Sequence["Stack"], calibration: dict[str, Any]) -> "Vote":
        from psn.tasks.survival.calibration import SurvivalCalibration

        return SurvivalCalibration(**calibration).vote(stacks[0], self.horizons)

    def scorer(self, tested: Survival, evaluation: EvaluationSettings, seed: int) -> Scorer:
        from psn.tasks.survival.scoring import SurvivalScorer  # likewise

        return SurvivalScorer(
            tested, evaluation.bootstrap, seed, self.horizons, self.year or 1, evaluation.rmse, self.unit
        )
