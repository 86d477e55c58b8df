"""Pathway networks, as netDx has them: one per gene set, of which the most predictive are kept and fused."""

from typing import Self

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.graph import Edges
from psn.networks.fusion import MeanFusion
from psn.networks.inference import LayerNetwork, Network
from psn.networks.settings import NetworkSettings
from psn.notes import Note
from psn.outcomes import Outcome
from psn.prepare.layer import Profiles
from psn.readers.genes import genes_of
from psn.stored import Stored


class Pathway(Stored):
    """The network of one gene set in one layer. It reads no outcome."""

    def __init__(
        self, layer: str, name: str, profiles: Profiles, columns: np.ndarray, settings: NetworkSettings
    ) -> None:
        self.layer, self.name, self.columns = layer, name, columns
        self.network = LayerNetwork().fit(self.cut(profiles), settings)

    def cut(self, profiles: Profiles) -> Profiles:
        return Profiles(profiles.values.iloc[:, self.columns].dropna(how="all"))


def pathways_of(
    layer: str,
    gene_sets: dict[str, list[str]],
    pattern: str | None,
    fewest: int,
    settings: NetworkSettings,
    profiles: Profiles,
) -> list[Pathway]:
    genes = pd.Index(genes_of(profiles.values.columns, pattern))
    members = {name: np.flatnonzero(genes.isin(listed)) for name, listed in gene_sets.items()}
    found = [
        Pathway(layer, name, profiles, columns, settings) for name, columns in members.items() if len(columns) >= fewest
    ]
    if not found:
        raise InputError(
            f"no gene set has {fewest} features in the layer, whose genes are {examples(genes, 3)}. Check that both "
            "use the same kind of names, or set the layer's `gene_pattern`."
        )
    return found


class SelectedPathways(Network):
    """The mean of the `top` networks in which a training patient's neighbours best foretell its outcome.

    That leave-one-out score is a C-index, or the mean AUC over the classes.
    """

    def fit(self, top: int, outcome: Outcome, *by_layer: list[Pathway]) -> Self:
        candidates = [pathway for pathways in by_layer for pathway in pathways]
        scores = np.array([_foretelling(pathway.network.graph_.own_edges(), outcome) for pathway in candidates])
        order = np.argsort(-scores, kind="stable")
        self.layers = [pathways[0].layer for pathways in by_layer]
        self.chosen = [candidates[at] for at in order[:top]]
        rows = [(candidates[at].layer, candidates[at].name, len(candidates[at].columns), scores[at]) for at in order]
        self.ranking_ = pd.DataFrame(rows, columns=["layer", "gene_set", "features", "training_score"])
        self.ranking_["selected"] = np.arange(len(rows)) < top
        self.fusion = MeanFusion().fit([pathway.network.graph_ for pathway in self.chosen])
        self.graph_ = self.fusion.graph_
        self.notes_ = [Note(f"mean of the best {len(self.chosen)} of {len(rows)} gene sets")]
        return self

    def attach(self, *profiles: Profiles) -> Edges:
        of_layer = dict(zip(self.layers, profiles, strict=True))
        return self.fusion.attach(
            *(pathway.network.attach(pathway.cut(of_layer[pathway.layer])) for pathway in self.chosen)
        )


def _foretelling(edges: Edges, outcome: Outcome) -> float:
    """Patients whom the network does not hold get the score 0, so that all networks are judged on everyone."""
    residuals = outcome.residuals
    node = edges.patients.get_indexer(outcome.patients)
    at_nodes = np.zeros((len(edges.patients) + 1, residuals.shape[1]))  # the spare row takes the absent
    at_nodes[node] = residuals
    foretold = np.r_[np.nan_to_num(edges.mean_of(at_nodes[:-1])), np.zeros((1, residuals.shape[1]))][node]
    return outcome.concordance(foretold)


def select_pathways(top: int, outcome: Outcome, *by_layer: list[Pathway]) -> SelectedPathways:
    return SelectedPathways().fit(top, outcome, *by_layer)
