"""The settings of a task with competing risks, and the way to all else that is particular to them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd
from pydantic import Field, PositiveFloat

from psn.measures.scores import survival_output
from psn.settings import Value, key, listed, one_or_more
from psn.tasks.base import Scorer
from psn.tasks.competing.outcome import Competing
from psn.tasks.competing.reading import read_competing
from psn.tasks.settings import EvaluationSettings, VoteSettings
from psn.tasks.survival.reading import first_known
from psn.tasks.timed import TimedTask

if TYPE_CHECKING:
    from psn.tasks.calibration import VoteCalibration
    from psn.tasks.stack import Stack
    from psn.tasks.vote import Vote


class CompetingTask(TimedTask):
    kind = "competing"
    written_as = "`time`, `event`, `event_value` and `competing`"
    suited_models = "for competing risks one with `outputs` set to 'risk'"
    headline = "c_index"
    headline_name = "C-index"
    brief_measures = ("c_index", "integrated_brier")

    event: str = key("The column that says which event came first, if any.")
    event_value: Value | list[Value] = key("The value or values that mark the event to predict.")
    censored_value: Value | list[Value] | None = key(
        "The values that mean no event of any kind, unless they are 0 or a word such as `alive` or `censored`.", None
    )
    horizons: Annotated[list[PositiveFloat], one_or_more(PositiveFloat)] = key(
        "Times at which to report the cumulative incidence, in that unit. The risk ranks it at the first.", []
    )
    competing: Annotated[list[Value], one_or_more(str | float), Field(min_length=1)] = key(
        "The values that mark an event after which the predicted one cannot happen. They count as one cause."
    )

    def read(self, clinical: pd.DataFrame, where: str) -> Competing:
        codes = listed(self.event_value), self.competing, listed(self.censored_value)
        return read_competing(first_known(clinical[listed(self.time)]), clinical[self.event], *codes, where)

    def problems(self, training: Competing, folds: int) -> Iterator[str]:
        if not (training.cause == 1).any():
            yield f"none of its {len(training.patients)} training patients has the event."

    def lacking(self, training: Competing, everyone: Competing) -> str:
        return "" if (training.cause == 1).any() else "all events"

    @classmethod
    def suits(cls, model: type) -> bool:
        """A model of times would impute when the event would have come in a patient in whom it never can."""
        from psn.models.tags import tags_of  # building networks does not wait for scikit-learn

        return survival_output(model) == "risk" and not tags_of(model).selects

    @property
    def model_options(self) -> dict[str, Any]:
        return {"horizons": self.horizons, "year": self.year}

    def vote(self, settings: VoteSettings, alone: type | None) -> "Vote":
        from psn.tasks.competing.vote import CompetingVote  # nor does reading a config for numba

        return CompetingVote(self.horizons, shrinkage=settings.shrinkage, unconditional=alone is not None)

    def stacked_vote(self, stack: "Stack") -> "Vote":
        from psn.tasks.competing.stacked_vote import StackedCompetingVote

        return StackedCompetingVote(stack, self.horizons)

    def calibration(self, vote: Any, training: Competing) -> "VoteCalibration":
        from psn.tasks.competing.calibration import CompetingCalibration

        return CompetingCalibration.of(vote, training)

    def calibrated_vote(self, stacks: Sequence["Stack"], calibration: dict[str, Any]) -> "Vote":
        from psn.tasks.competing.calibration import CompetingCalibration

        return CompetingCalibration(**calibration).vote(stacks, self.horizons)

    def scorer(self, tested: Competing, evaluation: EvaluationSettings, seed: int) -> Scorer:
        from psn.tasks.competing.scoring import CompetingScorer  # likewise

        return CompetingScorer(tested, evaluation.bootstrap, seed, self.horizons, self.unit)
