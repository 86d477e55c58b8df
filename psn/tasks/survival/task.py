"""The settings of a survival task, and the way to all else that is particular to censored times."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from psn.errors import InputError, examples
from psn.measures.scores import survival_output
from psn.notes import Note
from psn.settings import Settings, Value, key, listed, one_or_more
from psn.tasks.base import HeldOut, Scorer, Task
from psn.tasks.columns import matches
from psn.tasks.horizons import YEAR
from psn.tasks.settings import EvaluationSettings, VoteSettings
from psn.tasks.survival.outcome import Survival
from psn.tasks.survival.reading import first_known, read_survival

if TYPE_CHECKING:
    from psn.tasks.calibration import VoteCalibration
    from psn.tasks.stack import Stack
    from psn.tasks.vote import Vote

_ANOTHER_UNIT = 4  # a factor; months against years are 12


class SubgroupSettings(Settings):
    column: str = key("A clinical column.")
    value: Value = key("Its value in the subgroup.")


class SurvivalTask(Task):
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

    time: str | Annotated[list[str], Field(min_length=1)] = key(
        "The column with the time to the event or to censoring. Of several, the first that is not blank."
    )
    event: str = key("The column that says whether the event happened.")
    event_value: Value | list[Value] | None = key(
        "The value or values that mark an event, for any coding but 0/1, Y/N, true/false, dead/alive or `1:DECEASED`.",
        None,
    )
    censored_value: Value | list[Value] | None = key(
        "The values that mean no event. They are needed if the column holds more than one beside `event_value`.", None
    )
    unit: Literal["days", "months", "years"] | None = key("The unit of `time`. A year is 365 days.", None)
    horizons: Annotated[list[PositiveFloat], one_or_more(PositiveFloat)] = key(
        "Times at which to report survival, in that unit.", []
    )
    subgroup: SubgroupSettings | None = key("The patients among whom low predicted survival is tested.", None)

    @property
    def year(self) -> float | None:
        """The length of a year in the task's unit."""
        return YEAR[self.unit] if self.unit else None

    def resolved(self, evaluation: EvaluationSettings) -> Self:
        if self.horizons or not self.year:
            return self
        return self.model_copy(update={"horizons": [years * self.year for years in evaluation.horizon_years]})

    @property
    def outcome_columns(self) -> list[str]:
        return [*listed(self.time), self.event]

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
        times = [name for name in listed(self.time) if name in present]
        subgroup = self.subgroup if self.subgroup and self.subgroup.column in present else None
        time = times if times and isinstance(self.time, list) else self.time
        return self.model_copy(update={"time": time, "subgroup": subgroup})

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

    def calibrated_vote(self, stack: "Stack", calibration: dict[str, Any]) -> "Vote":
        from psn.tasks.survival.calibration import SurvivalCalibration

        return SurvivalCalibration(**calibration).vote(stack, self.horizons)

    def scorer(self, tested: Survival, evaluation: EvaluationSettings, seed: int) -> Scorer:
        from psn.tasks.survival.scoring import SurvivalScorer  # likewise

        return SurvivalScorer(
            tested, evaluation.bootstrap, seed, self.horizons, self.year or 1, evaluation.rmse, self.unit
        )
