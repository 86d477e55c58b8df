"""The part of a config that says what the cohort is: its tables, its tasks and its split."""

from typing import Annotated, Literal

from pydantic import Field

from psn.networks.settings import NetworkSettings
from psn.readers.settings import Pattern, SourceField, TableSettings
from psn.settings import Name, Names, Plugin, Settings, Value, key
from psn.tasks.kinds import AnyTask
from psn.tasks.settings import EvaluationSettings


class ClinicalSettings(TableSettings):
    group: str | None = key(
        "The column that ties specimens to one person. They stay together in folds, splits and resamples.", None
    )
    covariates: Names = key("The columns that voters may read.", [])
    categorical: Names = key(
        "The covariates and described columns whose numbers are codes, such as sites 1 to 4, and not amounts.", []
    )
    describe: Names = key("Columns to show, colour by and test the subtypes against. No voter reads them.", [])


class PrepareSettings(Settings):
    missing: Literal["impute", "drop"] = key(
        "`impute` takes the training mean, and `drop` removes features with a gap. An empty row means that the "
        "patient lacks the layer.",
        "impute",
    )
    counts: bool | Literal["auto"] = key(
        "The values are raw counts, to be normalised for depth. `auto` looks for 20 features or more of mostly whole "
        "numbers, none negative and some above 100.",
        "auto",
    )
    log: bool | Literal["auto"] = key(
        "Take log2(1 + x). `auto` does for counts, or with no negative value, a maximum above 100, and median "
        "skewness above 1.",
        "auto",
    )
    clip: bool = key(
        "Pull in heavy tails. A feature with a training value over six robust standard deviations from its median is "
        "clipped at three, and any other at six; but never within the training patients' central 96 %.",
        False,
    )
    max_zeros: Annotated[float, Field(gt=0, le=1)] | None = key("Drop features with this share of zeros or more.", None)
    keep: SourceField | None = key("A file of the genes to keep, one a line.", None)
    gene_pattern: Pattern | None = key(
        "A regular expression that finds the gene in a feature's name, such as `^[^.]+`.", None
    )
    reduction: Plugin = key("`none` or a reduction: its name, or a mapping with `name` and options.", {"name": "none"})


class LayerSettings(TableSettings, PrepareSettings, NetworkSettings):
    columns: Names | None = key("The only features to read.", None)
    given_as: Literal["auto", "similarities", "correlations", "distances"] = key(
        "What a precomputed layer's values are. `auto` takes similarities, and stops if they look like distances. "
        "Among `correlations`, a negative one is no edge.",
        "auto",
    )
    batch: Names = key(
        "Columns of the layer or the clinical table that ComBat corrects for, in turn. Replicates are averaged "
        "afterwards.",
        [],
    )
    batch_covariates: Names = key("Columns whose effects ComBat preserves.", [])
    pathways: SourceField | None = key(
        "A GMT file. It adds the network `pathways`, from one network per gene set.", None
    )

    @property
    def is_precomputed(self) -> bool:
        return self.similarity == "precomputed"


class SplitSettings(Settings):
    column: str = key("A clinical column.")
    test: Value = key("Its value for the test patients. Everyone else trains.")


class CohortSettings(Settings):
    title: str | None = key("The report's title.", None)
    clinical: ClinicalSettings | None = key("The table of covariates and outcomes.", None)
    layers: Annotated[dict[Name, LayerSettings], Field(min_length=1)] = key(
        "The omics tables by name, or one h5mu file. A layer may also have any key of `prepare` and `network`."
    )
    tasks: dict[Name, AnyTask] = key("What to predict, by name: a `label`, or a `time` with an `event`.", {})
    split: SplitSettings | None = key("A fixed test set. Without it, outer cross-validation.", None)
    evaluation: EvaluationSettings = key("How the tasks are scored.", EvaluationSettings())

    @property
    def categorical(self) -> list[str]:
        return self.clinical.categorical if self.clinical else []

    @property
    def described(self) -> list[str]:
        """Covariates are shown and tested anyway."""
        listed = self.clinical.describe if self.clinical else []
        return [name for name in dict.fromkeys(listed) if name not in self.all_covariates]

    @property
    def all_covariates(self) -> list[str]:
        """The study's, and those of every task."""
        of_tasks = (name for task in self.tasks for name in self.covariates_of(task))
        return list(dict.fromkeys([*(self.clinical.covariates if self.clinical else []), *of_tasks]))

    def covariates_of(self, task: str) -> list[str]:
        listed = self.tasks[task].covariates
        if listed is None:
            listed = self.clinical.covariates if self.clinical else []
        return list(dict.fromkeys(listed))
