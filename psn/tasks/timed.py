"""The settings that all tasks with a time and an event share."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat

from psn.settings import Value, key, listed, one_or_more
from psn.tasks.base import Task
from psn.tasks.horizons import YEAR
from psn.tasks.settings import EvaluationSettings


class TimedTask(Task):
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

    def for_columns(self, present: Collection[str]) -> Self:
        times = [name for name in listed(self.time) if name in present]
        return self.model_copy(update={"time": times}) if times and isinstance(self.time, list) else self
