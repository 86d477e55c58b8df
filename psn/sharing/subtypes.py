"""The subtypes of a shared model: centroids in its own features."""

from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from psn.results.contents import Contents
from psn.settings import Settings, key
from psn.sharing.tables import SharedTable
from psn.subtypes.assigner import SubtypeAssigner
from psn.subtypes.space import LayerSpace
from psn.tasks.calibration import FEWEST_BEHIND, rounded, rounded_all


class LayerCentroids(Settings):
    measure: str
    standardize: bool
    centroids: list[list[float]] = key("For each subtype, a value for every feature.")

    def space(self, shared: SharedTable) -> LayerSpace:
        space = LayerSpace(self.measure, self.standardize)
        space.scaler_, space.known_share_ = shared.scaler, max(1 - shared.gap_share, 0.01)
        return space


class SharedSubtypes(Settings):
    """The fields of `SubtypeAssigner`."""

    shares: Annotated[list[PositiveFloat], Field(min_length=1)]
    layers: dict[str, LayerCentroids]
    means: list[list[float]]
    covariance: list[list[float]]
    stretch: float

    @classmethod
    def of(cls, study: Contents, tables: dict[str, SharedTable]) -> Self | None:
        """Fitted anew to the store's nodes, since a shared table has fewer features and prepares them otherwise."""
        if not study.manifest.subtypes:
            return None
        stored, nodes = study.store.load(study.manifest.subtypes.assigner), study.store.load(study.manifest.nodes)
        members = study.subtypes["subtype"].reindex(nodes).dropna().astype(int)
        layers, prepared = {}, {}
        for name in (name for name in stored.spaces if name in tables):
            table = tables[name].prepared(name, study.layer(name)).values
            holders = members[members.index.isin(table.index)]
            if len(hidden := holders[holders.groupby(holders).transform("size") >= FEWEST_BEHIND]):
                space, prepared[name] = stored.spaces[name], table.loc[hidden.index]
                layers[name] = LayerCentroids(measure=space.measure, standardize=space.standardize, centroids=[])
        if not layers:
            return None
        assigner = SubtypeAssigner({name: own.space(tables[name]) for name, own in layers.items()})
        assigner.fit(prepared, members)
        for name, own in layers.items():
            own.centroids = [rounded_all(row, 3) for row in assigner.centroids_[name].to_numpy()]
        return cls(
            shares=rounded_all(assigner.shares_),
            layers=layers,
            means=[rounded_all(row, 6) for row in assigner.means_],
            covariance=[rounded_all(row, 6) for row in assigner.covariance_],
            stretch=rounded(assigner.stretch_, 2),
        )

    def assigner(self, tables: dict[str, SharedTable]) -> SubtypeAssigner:
        assigner = SubtypeAssigner({name: own.space(tables[name]) for name, own in self.layers.items()})
        numbers, width = pd.RangeIndex(1, len(self.shares) + 1), len(self.layers) * (len(self.shares) - 1)
        assigner.centroids_ = {
            name: pd.DataFrame(own.centroids, numbers, tables[name].names) for name, own in self.layers.items()
        }
        assigner.shares_, assigner.stretch_ = np.array(self.shares), self.stretch
        assigner.means_ = np.reshape(self.means, (len(numbers), width))
        assigner.covariance_ = np.reshape(self.covariance, (width, width))
        return assigner
