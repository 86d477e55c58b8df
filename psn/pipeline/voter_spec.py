"""What a voter is before it is fitted."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from psn import registry
from psn.config.schema import FUSED
from psn.models.tags import ModelTags, tags_of
from psn.stored import Stored
from psn.tasks.scores import ALL_COVARIATES, layer_term


class Source(NamedTuple):
    """One input of a voter: a layer, a network or one featurizer's columns on it, or the covariates.

    Attributes
    ----------
    name
        Blank for the covariates.
    term
        The layers behind it, as `Scores.terms` names them.
    through
        If set, patients reach the network by their edges in this other one.
    """

    name: str
    term: str
    network: str = ""
    featurizer: str = ""
    through: str = ""


@dataclass
class VoterSpec(Stored):
    """A model and what it reads: layers, features of networks, or networks themselves; and covariates."""

    name: str
    model: str
    options: dict[str, Any]
    layers: list[str]
    networks: list[str]
    features: list[str]
    covariates: list[str]
    most_patients: int | None
    source: str  # of a plugin's code, so that editing it invalidates cached fits
    layers_behind: dict[str, list[str]] = field(default_factory=dict)  # each network
    features_from: str | None = None

    @property
    def sources(self) -> list[Source]:
        """In the order in which the voter takes its inputs."""
        found = [Source(layer, layer) for layer in self.layers]
        for network in self.networks:
            behind = self.layers_behind.get(network, [network])
            origin, through = (
                self.features_from or network,
                network if self.features_from not in (None, network) else "",
            )
            if self.features:
                found += [
                    Source(f"{network}.{name}", layer_term(behind), origin, name, through) for name in self.features
                ]
            elif network == FUSED and self.tags.reads == "blocks":  # so that each layer's part of it stays apart
                found += [Source(network, layer, network, through=layer) for layer in behind]
            else:
                found.append(Source(network, layer_term(behind), network))
        return [*found, Source("", ALL_COVARIATES)] if self.covariates else found

    @property
    def input_names(self) -> list[str]:
        return [source.name for source in self.sources]

    def covariate_of(self, columns: pd.Index) -> pd.Index:
        """The covariate behind each encoded column, which is named like `age` or `stage=4`."""
        longest_first = sorted(self.covariates, key=len, reverse=True)
        return columns.map(lambda column: next(name for name in longest_first if f"{column}=".startswith(f"{name}=")))

    @property
    def estimator(self) -> type:
        return registry.find("model", self.model)

    @property
    def tags(self) -> ModelTags:
        return tags_of(self.estimator)

    @property
    def searches(self) -> bool:
        return self.tags.searches(self.options)
