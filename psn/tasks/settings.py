"""The config's `evaluation` and `vote` sections, which all tasks share."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from psn.settings import Name, Names, Settings, key, one_or_more


def _folds(given: Any) -> int | str:
    """A number is never taken for a column's name."""
    if isinstance(given, str) and given.strip() and not given.lstrip("+-").replace(".", "").isdecimal():
        return given
    if str(given).removesuffix(".0").isdecimal() and float(given) >= 2:
        return int(float(given))
    raise ValueError("should be a whole number of 2 or more, or the name of a clinical column")


class EvaluationSettings(Settings):
    mode: Literal["inductive", "transductive", "none"] = key(
        "`transductive` puts test patients in the graph, without their outcomes. `none` only fits.", "inductive"
    )
    folds: Annotated[int | str, BeforeValidator(_folds, json_schema_input_type=Annotated[int, Field(ge=2)] | str)] = (
        key("Outer folds, where there is no split: their number, or a clinical column with each patient's.", 5)
    )
    repeats: PositiveInt = key("How often outer folds are drawn. Scores are the mean over the repeats.", 1)
    bootstrap: NonNegativeInt = key("Resamples for the intervals.", 1000)
    horizon_years: Annotated[list[PositiveFloat], one_or_more(PositiveFloat)] = key(
        "Horizons for tasks that state a `unit` but no `horizons`.", []
    )
    rmse: Literal["ipcw", "published"] = key("`published` is the form in the code of Grimes 2018.", "ipcw")
    permutations: NonNegativeInt = key("Repeats of a genetic search on permuted outcomes.", 0)

    @property
    def fold_column(self) -> str | None:
        return self.folds if isinstance(self.folds, str) else None


class VoteSettings(Settings):
    rule: Literal["soft", "hard", "stacked"] = key(
        "`stacked` adds up evidence with learnt weights, and allows for inputs that a patient lacks. Otherwise risks "
        "are averaged, and labels get the mean of calibrated probabilities (`soft`) or a count of votes (`hard`).",
        "soft",
    )
    folds: Annotated[int, Field(ge=2)] = key("Inner folds, which give the weights.", 5)
    repeats: PositiveInt = key("Repeats of those folds.", 1)
    shrinkage: Annotated[float, Field(ge=0, le=1)] = key(
        "How far the weights move towards equal, or under `stacked` towards the groups' shares.", 0.5
    )
    subsets: dict[Name, Names] = key("Further votes to score, each a list of groups of voters.", {})
