"""What a config may say. docs/config.md explains each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from psn.networks.settings import FusionSettings, NetworkSettings
from psn.outcomes import Kind
from psn.readers.settings import Pattern, SourceField, TableSettings
from psn.settings import Settings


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


Name = Annotated[str, AfterValidator(_name)]
Names = Annotated[list[str], BeforeValidator(_listed)]
Value = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)]
Plugin = Annotated[dict[str, Any], BeforeValidator(_plugin)]
Choice = Literal["all", "each"] | Names


class ClinicalSettings(TableSettings):
    group: str | None = None
    covariates: Names = Field(default=[])


class PrepareSettings(Settings):
    missing: Literal["impute", "drop"] = "impute"
    log: bool | Literal["auto"] = "auto"
    max_zeros: Annotated[float, Field(gt=0, le=1)] | None = None
    keep: SourceField | None = None
    gene_pattern: Pattern | None = None
    reduction: Plugin = Field(default={"name": "none"})


class LayerSettings(TableSettings, PrepareSettings, NetworkSettings):
    columns: Names | None = None
    batch: Names = Field(default=[])
    batch_covariates: Names = Field(default=[])
    pathways: SourceField | None = None


class SubgroupSettings(Settings):
    column: str
    value: Value


class TaskSettings(Settings):
    label: str | None = None
    time: str | None = None
    event: str | None = None
    event_value: Value | None = None
    unit: Literal["days", "months", "years"] | None = None
    horizons: Annotated[list[PositiveFloat], BeforeValidator(_listed)] = Field(default=[])
    subgroup: SubgroupSettings | None = None
    covariates: Names | None = None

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
    column: str
    test: Value


class EvaluationSettings(Settings):
    mode: Literal["inductive", "transductive", "none"] = "inductive"
    folds: Annotated[int, Field(ge=2)] = 5
    bootstrap: NonNegativeInt = 1000
    horizon_years: Annotated[list[PositiveFloat], BeforeValidator(_listed)] = Field(default=[])
    rmse: Literal["ipcw", "published"] = "ipcw"
    permutations: NonNegativeInt = 0


class PathwaySettings(Settings):
    top: PositiveInt = 10
    min_features: Annotated[int, Field(ge=3)] = 5


class EnrichmentSettings(Settings):
    gene_sets: Annotated[list[SourceField], BeforeValidator(_listed)] = Field(default=[])
    unions: dict[Name, Names] = Field(default={})


class VoterSettings(Settings):
    """A group of voters: every model on every combination of inputs that `each` spans."""

    models: Annotated[list[Plugin], BeforeValidator(_listed), Field(min_length=1)]
    layers: Choice = Field(default=[])
    networks: Choice = Field(default=[])
    features: Choice = Field(default=[])
    covariates: bool = False
    vote: bool = True
    most_patients: Annotated[int, Field(ge=10)] | None = None
    like: str | None = None


class VoteSettings(Settings):
    rule: Literal["soft", "hard"] = "soft"
    folds: Annotated[int, Field(ge=2)] = 5
    repeats: PositiveInt = 1
    shrinkage: Annotated[float, Field(ge=0, le=1)] = 0.5
    subsets: dict[Name, Names] = Field(default={})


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
            _level_name(item) if key in ("name", "method") else f"{key}={_level_name(item)}"
            for key, item in value.items()
        )
    return "+".join(map(str, value)) if isinstance(value, list) else str(value)


Levels = BeforeValidator(_levels)
Inputs = Annotated[Names, Field(min_length=1)]


class CompareSettings(Settings):
    """The grid of `psn compare`. Each axis is a list of values, or a mapping from a name to each."""

    sources: Annotated[dict[str, Inputs], Levels] = Field(default={"each": ["each"], "all": ["all"]})
    reduction: Annotated[dict[str, Plugin], Levels] | None = None
    network: Annotated[dict[str, NetworkSettings], Levels] | None = None
    fusion: Annotated[dict[str, Literal["vote"] | FusionSettings], Levels] | None = None
    features: Annotated[dict[str, Inputs], Levels] = Field(
        default={name: [name] for name in ("classical", "topological", "integrated", "each")}
    )
    models: Annotated[dict[str, Plugin], Levels] = Field(default={name: {"name": name} for name in ("cox", "logistic")})
    covariates: bool = False


class Config(Settings):
    title: str | None = None
    clinical: ClinicalSettings | None = None
    layers: Annotated[dict[Name, LayerSettings], Field(min_length=1)]
    tasks: dict[Name, TaskSettings] = Field(default={})
    split: SplitSettings | None = None
    evaluation: EvaluationSettings = EvaluationSettings()
    preset: str = "default"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    prepare: PrepareSettings = PrepareSettings()
    network: NetworkSettings = NetworkSettings()
    fusion: FusionSettings = FusionSettings()
    features: dict[Name, Annotated[dict[str, Any], BeforeValidator(lambda on: {} if on in (None, True) else on)]] = (
        Field(default={})
    )
    voters: dict[Name, VoterSettings] = Field(default={})
    vote: VoteSettings = VoteSettings()
    log_skewed_covariates: bool = False
    enrichment: EnrichmentSettings = EnrichmentSettings()
    pathways: PathwaySettings = PathwaySettings()
    compare: CompareSettings = CompareSettings()

    @property
    def has_pathways(self) -> bool:
        return any(layer.pathways for layer in self.layers.values())

    def horizons_of(self, task: str) -> list[float]:
        own = self.tasks[task]
        return own.horizons or [years * own.year for years in self.evaluation.horizon_years if own.year]

    def covariates_of(self, task: str) -> list[str]:
        own = self.tasks[task].covariates
        return list(dict.fromkeys(own if own is not None else self.clinical.covariates if self.clinical else []))
