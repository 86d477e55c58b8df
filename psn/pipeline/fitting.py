"""Fitting each part to the graph's patients. Each function is one step of a plan."""

from typing import Any

import numpy as np
import pandas as pd

from psn import registry
from psn.errors import InputError
from psn.networks.fusion import MeanFusion, SimilarityNetworkFusion
from psn.networks.inference import LayerNetwork, Network
from psn.networks.pairs import Similarities
from psn.networks.precomputed import LinkedProfiles, PrecomputedNetwork
from psn.networks.settings import FusionSettings, NetworkSettings
from psn.notes import Note
from psn.outcomes import Outcome
from psn.pipeline.coordinates import PreparedSimilarities
from psn.prepare.batches import BatchCorrection
from psn.prepare.depth import DepthNormalization
from psn.prepare.layer import PreparedLayer, Profiles
from psn.prepare.reduction import REDUCTIONS, Reduction
from psn.tasks.vote import Vote


def rows_of(table: pd.DataFrame, patients: pd.Index) -> pd.DataFrame:
    kept = table.index.isin(patients)
    return table if kept.all() else table[kept]


def fit_depth(name: str, features: list[str] | None, table: pd.DataFrame) -> DepthNormalization:
    return DepthNormalization(name, features).fit(table)


def fit_layer(name: str, options: dict[str, Any], table: pd.DataFrame) -> PreparedLayer:
    layer = PreparedLayer(name, **options).fit(table)
    if not layer.kept_.any():
        raise InputError(
            f"{name}: no feature is left ({'; '.join(map(str, layer.notes_))}). Check the file and the filters."
        )
    return layer


def fit_similarities(name: str, are_distances: bool, seed: int, given: Similarities) -> PreparedSimilarities:
    return PreparedSimilarities(name, are_distances).fit(given, seed)


def fit_batches(name: str, factors: list[str], covariates: list[str], *inputs: Any) -> BatchCorrection:
    return BatchCorrection(name, factors, covariates).fit(*inputs)


def fit_covariates(columns: list[str], categorical: list[str], log_skewed: bool, table: pd.DataFrame) -> PreparedLayer:
    return PreparedLayer("covariates", log="auto" if log_skewed else False, mixed=True).fit(table[columns], categorical)


def fit_reduction(plugin: dict[str, Any], profiles: Profiles, outcome: Outcome | None) -> Reduction:
    table, y = profiles.values, np.empty(0)
    if outcome is not None:
        outcome = outcome.among(table.index)
        table, y = table.loc[outcome.patients], outcome.y
    reduction = REDUCTIONS[plugin["name"]](**{key: value for key, value in plugin.items() if key != "name"})
    kept = reduction.fit(table, y).transform(table[:1]).shape[1]
    if not kept:
        raise InputError(
            f"the {plugin['name']} reduction keeps none of {table.shape[1]} features. "
            "Use a looser setting, such as `top: 0.1`."
        )
    reduction.notes_ = [*reduction.notes_] or [Note(f"{plugin['name']} reduces {table.shape[1]} features to {kept}")]
    return reduction


def fit_network(settings: NetworkSettings, profiles: Profiles) -> Network:
    if isinstance(profiles, LinkedProfiles):
        return PrecomputedNetwork().fit(profiles, settings)
    return LayerNetwork().fit(profiles, settings)


def fit_fusion(settings: FusionSettings, thin_to: int | None, *networks: Network) -> Network:
    graphs = [network.graph_ for network in networks]
    if settings.method == "mean":
        return MeanFusion().fit(graphs)
    return SimilarityNetworkFusion(**settings.snf.model_dump(), thin_to=thin_to).fit(graphs)


def fit_learnt_fusion(layers: list[str], vote: Vote, *networks: Network) -> Network:
    """A layer without weight keeps a trace of it, so that a patient who has no other still has neighbours."""
    learnt = np.array([vote.layer_weights.get(layer, 0) for layer in layers])
    weights = np.maximum(learnt / (learnt.sum() or 1), 1e-3)
    fusion = MeanFusion().fit([network.graph_ for network in networks], list(weights / weights.sum()))
    shares = ", ".join(f"{layer} {weight:.0%}" for layer, weight in zip(layers, fusion.weights_, strict=True))
    fusion.notes_ = [Note(f"mean of the layers' networks, weighted as the vote has learnt: {shares}")]
    return fusion


def fit_featurizer(name: str, options: dict[str, Any], source: str, seed: int, network: Network) -> Any:
    """Fit a featurizer to a network. `source`, a hash of a plugin's code, is unused but for the step's key."""
    return registry.create("featurizer", name, options, seed).fit(network.graph_)


def column_of(column: str, featurizer: Any) -> str:
    """The name of the one column to pick. The featurizer is an argument so that each network has its own step."""
    return column
