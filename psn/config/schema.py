"""What a config may say. docs/generate.py turns this into the JSON schema and the reference."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from psn.networks.settings import FusionSettings, NetworkSettings
from psn.readers.cohort_settings import CohortSettings, PrepareSettings
from psn.readers.settings import SourceField
from psn.settings import Name, Names, Plugin, Settings, WrittenPlugin, key, listed, one_or_more
from psn.subtypes.settings import SubtypeSettings
from psn.tasks.settings import VoteSettings

FUSED, PATHWAYS = "fused", "pathways"  # the networks that belong to no layer


def _levels(given: Any) -> Any:
    """A list is short for a mapping whose names are made from the values."""
    if not given:
        raise ValueError("give at least one value")
    if isinstance(given, dict) and "name" not in given:
        return given
    levels = {_level_name(value): value for value in listed(given)}
    if len(levels) < len(listed(given)):
        raise ValueError("two values are alike. Drop one, or write a mapping from a name to each")
    return levels


def _level_name(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(
            _level_name(item) if option in ("name", "method") else f"{option}={_level_name(item)}"
            for option, item in value.items()
        )
    return "+".join(map(str, value)) if isinstance(value, list) else str(value)


def _axis(written: Any) -> BeforeValidator:
    return BeforeValidator(_levels, json_schema_input_type=written | list[written] | dict[str, written])


Choice = Literal["all", "each"] | Names


class PathwaySettings(Settings):
    top: PositiveInt = key("How many gene sets' networks are fused.", 10)
    min_features: Annotated[int, Field(ge=3)] = key("The fewest features that a gene set needs in the layer.", 5)


class EnrichmentSettings(Settings):
    gene_sets: Annotated[list[SourceField], one_or_more(str)] = key(
        "GMT files to test the selected features against.", []
    )
    unions: dict[Name, Names] = key("Lists of voters whose selections are also tested together.", {})


class VoterSettings(Settings):
    """A group of voters: every model on every combination of inputs that `each` spans."""

    models: Annotated[list[Plugin], one_or_more(WrittenPlugin), Field(min_length=1)] = key(
        "Names, or mappings with `name`, options and `as` (the name in the results). A task takes those that suit it."
    )
    layers: Choice = key("`each` alone, `all` joined, or names to join.", [])
    networks: Choice = key(
        "Likewise. `each` and `all` cover the layers' own; there are also `fused` and `pathways`.", []
    )
    features: Choice = key("Likewise, of those networks. `centrality.load` is one centrality.", [])
    features_from: Literal["fused"] | None = key(
        "Take the fused network's features, averaged over a patient's neighbours in each of `networks`.", None
    )
    covariates: bool = key("Add the task's covariates. Linear models leave them unpenalised.", False)
    vote: bool = key("`false` scores the group but keeps it out of the vote.", True)
    share: PositiveFloat = key("The group's starting share of a stacked vote, relative to the others'.", 1.0)
    most_patients: Annotated[int, Field(ge=10)] | None = key("Train on a random sample of at most so many.", None)
    like: str | None = key("Take another group's `models` and `covariates`.", None)


class ReferenceSettings(Settings):
    path: Path = key("Another cohort's store or model file. A reference without options may be just its path.")
    layers: dict[str, str] = key("For a layer that has another name there, `THEIRS: OURS`.", {})
    shared_patients: Names | None = key(
        "The IDs of the patients who are in both cohorts, which a model file cannot tell. For a store, the list "
        "replaces the comparison of IDs.",
        None,
    )

    @classmethod
    def _expand(cls, section: Any) -> Any:
        return section if isinstance(section, dict | cls) else {"path": section}


Inputs = Annotated[Names, Field(min_length=1)]


class CompareSettings(Settings):
    """The grid of `psn compare`. Each axis is a list of values, or a mapping from a name to each."""

    sources: Annotated[dict[str, Inputs], _axis(str | list[str])] = key(
        "Layers, or lists of layers to combine. `each` is every layer alone, and `all` all together.",
        {"each": ["each"], "all": ["all"]},
    )
    reduction: Annotated[dict[str, Plugin], _axis(WrittenPlugin)] | None = key(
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
    models: Annotated[dict[str, Plugin], _axis(WrittenPlugin)] = key(
        "Models, as under `voters`.", {name: {"name": name} for name in ("cox", "logistic", "ridge")}
    )
    covariates: bool = key("Give every voter the task's covariates.", False)


class Config(CohortSettings):
    preset: str = key("The config that this one is laid over; `none` starts from nothing.", "default")
    seed: Annotated[int, Field(ge=0, lt=2**32)] = key("The seed of everything random.", 0)
    prepare: PrepareSettings = key("What is done to every layer.", PrepareSettings())
    network: NetworkSettings = key("How every layer becomes a network.", NetworkSettings())
    fusion: FusionSettings = key("How the layers' networks become the network `fused`.", FusionSettings())
    subtypes: SubtypeSettings = key(
        "How subtypes are found. A number or `false` is short for `clusters`.", SubtypeSettings()
    )
    features: dict[Name, Annotated[dict[str, Any], BeforeValidator(lambda on: {} if on in (None, True) else on)]] = key(
        "Featurizers with their options, or a list of the only ones to use. `false` removes one of the preset's.", {}
    )
    voters: dict[Name, VoterSettings] = key("Groups of voters by name. `false` removes one of the preset's.", {})
    references: dict[Name, ReferenceSettings] = key(
        "Other cohorts' models by name. Each votes on the tasks that have the same name there.", {}
    )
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
