"""What a config may say. docs/generate.py turns this into the JSON schema and the reference."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from psn.networks.settings import FusionSettings, NetworkSettings
from psn.outcomes import Kind
from psn.readers.settings import Pattern, SourceField, TableSettings
from psn.settings import Settings, key


def _name(name: str) -> str:
    if not name.replace("_", "a").replace("-", "a").isalnum():
        raise ValueError("a name may hold letters, digits, '_' and '-' only")
    return name


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) or value is None else [value]


def _plugin(value: Any) -> Any:
    """A bare name is short for a mapping with that name and no options."""
    if isinstance(value, dict) and "name" not in value:
        raise ValueError("give a `name` beside the options")
    return {"name": value} if isinstance(value, str) else value


def _levels(given: Any) -> Any:
    """A list is short for a mapping whose names are made from the values."""
    if not given:
        raise ValueError("give at least one value")
    if isinstance(given, dict) and "name" not in given:
        return given
    levels = {_level_name(value): value for value in _listed(given)}
    if len(levels) < len(_listed(given)):
        raise ValueError("two values are alike. Drop one, or write a mapping from a name to each")
    return levels


def _level_name(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(
            _level_name(item) if option in ("name", "method") else f"{option}={_level_name(item)}"
            for option, item in value.items()
        )
    return "+".join(map(str, value)) if isinstance(value, list) else str(value)


def _one_or_more(written: Any) -> BeforeValidator:
    return BeforeValidator(_listed, json_schema_input_type=written | list[written])


def _axis(written: Any) -> BeforeValidator:
    return BeforeValidator(_levels, json_schema_input_type=written | list[written] | dict[str, written])


_WrittenPlugin = str | dict[str, Any]
Name = Annotated[str, AfterValidator(_name)]
Names = Annotated[list[str], _one_or_more(str | int)]
Value = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value, str | float | bool)
]
Plugin = Annotated[dict[str, Any], BeforeValidator(_plugin, _WrittenPlugin)]
Choice = Literal["all", "each"] | Names


class ClinicalSettings(TableSettings):
    group: str | None = key(
        "The column that ties specimens to one person. They stay together in folds, splits and resamples.", None
    )
    covariates: Names = key("The columns that voters may read.", [])


class PrepareSettings(Settings):
    missing: Literal["impute", "drop"] = key(
        "`impute` takes the training mean, and `drop` removes features with a gap. An empty row means that the "
        "patient lacks the layer.",
        "impute",
    )
    log: bool | Literal["auto"] = key(
        "Take log2(1 + x). `auto` does with no negative value, a maximum above 100, and median skewness above 1.",
        "auto",
    )
    max_zeros: Annotated[float, Field(gt=0, le=1)] | None = key("Drop features with this share of zeros or more.", None)
    keep: SourceField | None = key("A file of the genes to keep, one a line.", None)
    gene_pattern: Pattern | None = key(
        "A regular expression that finds the gene in a feature's name, such as `^[^.]+`.", None
    )
    reduction: Plugin = key("`none` or a reduction: its name, or a mapping with `name` and options.", {"name": "none"})


class LayerSettings(TableSettings, PrepareSettings, NetworkSettings):
    columns: Names | None = key("The only features to read.", None)
    batch: Names = key(
        "Columns of the layer or the clinical table that ComBat corrects for, in turn. Replicates are averaged "
        "afterwards.",
        [],
    )
    batch_covariates: Names = key("Columns whose effects ComBat preserves.", [])
    pathways: SourceField | None = key(
        "A GMT file. It adds the network `pathways`, from one network per gene set.", None
    )


class SubgroupSettings(Settings):
    column: str = key("A clinical column.")
    value: Value = key("Its value in the subgroup.")


class TaskSettings(Settings):
    label: str | None = key(
        "A column with two classes or more. Each needs as many training patients as `vote.folds`.", None
    )
    time: str | None = key("The column with the time to the event or to censoring.", None)
    event: str | None = key("The column that says whether the event happened.", None)
    event_value: Value | None = key(
        "The value that marks an event, for any coding but 0/1, Y/N, true/false, dead/alive or `1:DECEASED`.", None
    )
    unit: Literal["days", "months", "years"] | None = key("The unit of `time`. A year is 365 days.", None)
    horizons: Annotated[list[PositiveFloat], _one_or_more(PositiveFloat)] = key(
        "Times at which to report survival, in that unit.", []
    )
    subgroup: SubgroupSettings | None = key("The patients among whom low predicted survival is tested.", None)
    covariates: Names | None = key("Replaces the study's list for this task.", None)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        of_survival = [self.time, self.event, self.event_value, self.unit, self.horizons, self.subgroup]
        if any(of_survival) if self.label else not all(of_survival[:2]):
            raise ValueError("give either `label` alone, or `time` and `event`")
        return self

    @property
    def kind(self) -> Kind:
        return "label" if self.label else "survival"

    @property
    def year(self) -> float | None:
        """The length of a year in the task's unit."""
        return {"days": 365.0, "months": 12.0, "years": 1.0, None: None}[self.unit]

    @property
    def columns(self) -> list[str]:
        return [column for column in (self.label, self.time, self.event) if column]


class SplitSettings(Settings):
    column: str = key("A clinical column.")
    test: Value = key("Its value for the test patients. Everyone else trains.")


class EvaluationSettings(Settings):
    mode: Literal["inductive", "transductive", "none"] = key(
        "`transductive` puts test patients in the graph, without their outcomes. `none` only fits.", "inductive"
    )
    folds: Annotated[int, Field(ge=2)] = key("Outer folds, where there is no split.", 5)
    bootstrap: NonNegativeInt = key("Resamples for the intervals.", 1000)
    horizon_years: Annotated[list[PositiveFloat], _one_or_more(PositiveFloat)] = key(
        "Horizons for tasks that state a `unit` but no `horizons`.", []
    )
    rmse: Literal["ipcw", "published"] = key("`published` is the form in the code of Grimes 2018.", "ipcw")
    permutations: NonNegativeInt = key("Repeats of a genetic search on permuted outcomes.", 0)


class PathwaySettings(Settings):
    top: PositiveInt = key("How many gene sets' networks are fused.", 10)
    min_features: Annotated[int, Field(ge=3)] = key("The fewest features that a gene set needs in the layer.", 5)


class EnrichmentSettings(Settings):
    gene_sets: Annotated[list[SourceField], _one_or_more(str)] = key(
        "GMT files to test the selected features against.", []
    )
    unions: dict[Name, Names] = key("Lists of voters whose selections are also tested together.", {})


class VoterSettings(Settings):
    """A group of voters: every model on every combination of inputs that `each` spans."""

    models: Annotated[list[Plugin], _one_or_more(_WrittenPlugin), Field(min_length=1)] = key(
        "Names, or mappings with `name`, options and `as` (the name in the results). A task takes those that suit it."
    )
    layers: Choice = key("`each` alone, `all` joined, or names to join.", [])
    networks: Choice = key(
        "Likewise. `each` and `all` cover the layers' own; there are also `fused` and `pathways`.", []
    )
    features: Choice = key("Likewise, of those networks. `centrality.load` is one centrality.", [])
    covariates: bool = key("Add the task's covariates. Linear models leave them unpenalised.", False)
    vote: bool = key("`false` scores the group but keeps it out of the vote.", True)
    most_patients: Annotated[int, Field(ge=10)] | None = key("Train on a random sample of at most so many.", None)
    like: str | None = key("Take another group's `models` and `covariates`.", None)


class VoteSettings(Settings):
    rule: Literal["soft", "hard"] = key(
        "For labels: the mean of calibrated probabilities, or a count of votes.", "soft"
    )
    folds: Annotated[int, Field(ge=2)] = key("Inner folds, which give the weights.", 5)
    repeats: PositiveInt = key("Repeats of those folds.", 1)
    shrinkage: Annotated[float, Field(ge=0, le=1)] = key("How far the weights move towards equal.", 0.5)
    subsets: dict[Name, Names] = key("Further votes to score, each a list of groups of voters.", {})


Inputs = Annotated[Names, Field(min_length=1)]


class CompareSettings(Settings):
    """The grid of `psn compare`. Each axis is a list of values, or a mapping from a name to each."""

    sources: Annotated[dict[str, Inputs], _axis(str | list[str])] = key(
        "Layers, or lists of layers to combine. `each` is every layer alone, and `all` all together.",
        {"each": ["each"], "all": ["all"]},
    )
    reduction: Annotated[dict[str, Plugin], _axis(_WrittenPlugin)] | None = key(
        "Reductions, as under `prepare`. By default the layers' own.", None
    )
    network: Annotated[dict[str, NetworkSettings], _axis(NetworkSettings)] | None = key(
        "Changes to the `network` settings. By default none.", None
    )
    fusion: Annotated[dict[str, Literal["vote"] | FusionSettings], _axis(Literal["vote"] | FusionSettings)] | None = (
        key(
            "How several layers combine: a `vote` of their voters, or a fusion. By default `vote` and the study's "
            "fusion.",
            None,
        )
    )
    features: Annotated[dict[str, Inputs], _axis(str | list[str])] = key(
        "Featurizers, single centralities, `classical` (the layers' columns), or lists of these to vote. "
        "`topological` is all featurizers, and `integrated` adds `classical`. `each` and `each_centrality` are "
        "one level for each.",
        {name: [name] for name in ("classical", "topological", "integrated", "each")},
    )
    models: Annotated[dict[str, Plugin], _axis(_WrittenPlugin)] = key(
        "Models, as under `voters`.", {name: {"name": name} for name in ("cox", "logistic")}
    )
    covariates: bool = key("Give every voter the task's covariates.", False)


class Config(Settings):
    title: str | None = key("The report's title.", None)
    clinical: ClinicalSettings | None = key("The table of covariates and outcomes.", None)
    layers: Annotated[dict[Name, LayerSettings], Field(min_length=1)] = key(
        "The omics tables by name, or one h5mu file. A layer may also have any key of `prepare` and `network`."
    )
    tasks: dict[Name, TaskSettings] = key("What to predict, by name: a `label`, or a `time` with an `event`.", {})
    split: SplitSettings | None = key("A fixed test set. Without it, outer cross-validation.", None)
    evaluation: EvaluationSettings = key("How the tasks are scored.", EvaluationSettings())
    preset: str = key("The config that this one is laid over; `none` starts from nothing.", "default")
    seed: Annotated[int, Field(ge=0, lt=2**32)] = key("The seed of everything random.", 0)
    prepare: PrepareSettings = key("What is done to every layer.", PrepareSettings())
    network: NetworkSettings = key("How every layer becomes a network.", NetworkSettings())
    fusion: FusionSettings = key("How the layers' networks become the network `fused`.", FusionSettings())
    features: dict[Name, Annotated[dict[str, Any], BeforeValidator(lambda on: {} if on in (None, True) else on)]] = key(
        "Featurizers with their options, or a list of the only ones to use. `false` removes one of the preset's.", {}
    )
    voters: dict[Name, VoterSettings] = key("Groups of voters by name. `false` removes one of the preset's.", {})
    vote: VoteSettings = key("How voters are weighted.", VoteSettings())
    log_skewed_covariates: bool = key("Take log2(1 + x) of non-negative covariates with skewness above 1.", False)
    enrichment: EnrichmentSettings = key("Gene sets for the features that models select.", EnrichmentSettings())
    pathways: PathwaySettings = key("For layers that have `pathways`.", PathwaySettings())
    compare: CompareSettings = key(
        "The grid of `psn compare`. Each axis is a list of levels, or a mapping from a name to each.", CompareSettings()
    )

    @property
    def has_pathways(self) -> bool:
        return any(layer.pathways for layer in self.layers.values())

    def horizons_of(self, task: str) -> list[float]:
        own = self.tasks[task]
        return own.horizons or [years * own.year for years in self.evaluation.horizon_years if own.year]

    def covariates_of(self, task: str) -> list[str]:
        own = self.tasks[task].covariates
        return list(dict.fromkeys(own if own is not None else self.clinical.covariates if self.clinical else []))
