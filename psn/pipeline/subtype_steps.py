"""The steps that find subtypes, assign patients to them and describe them."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from psn.explain.enrichment import enrichment
from psn.networks.inference import LayerNetwork, Network
from psn.networks.precomputed import LinkedProfiles, are_coordinates, is_dense
from psn.networks.settings import NetworkSettings
from psn.notes import Note
from psn.outcomes import Outcome
from psn.pipeline.fitting import fit_network
from psn.prepare.layer import Profiles
from psn.readers.genes import genes_of
from psn.subtypes.assigner import SubtypeAssigner
from psn.subtypes.discovery import Subtypes, find_subtypes
from psn.subtypes.markers import marker_scores, marker_table
from psn.subtypes.relevance import relevance_tables
from psn.subtypes.settings import SubtypeSettings
from psn.subtypes.space import GIVEN_GRAPH, GIVEN_KERNEL, LayerSpace
from psn.subtypes.verdicts import relevance_notes, structure_notes

Tables = dict[str, pd.DataFrame]
_AXES = 10  # of a precomputed layer


def discover(
    settings: dict[str, Any], seed: int, names: list[str], behind: list[str], network: Network, *inputs: Any
) -> Subtypes:
    """`inputs` are each layer's own network, and then each layer's profiles."""
    networks: tuple[LayerNetwork, ...] = inputs[: len(names)]
    layers = _by_name(names, inputs[len(names) :])
    layers = {name: _leading(table) for name, table in layers.items()}
    spaces = {
        name: _given_space(profiles) if isinstance(profiles, LinkedProfiles) else space_of(own)
        for name, own, profiles in zip(names, networks, inputs[len(names) :], strict=True)
    }
    return find_subtypes(network.graph_, layers, spaces, behind, SubtypeSettings(**settings), seed)


def network_of_sample(settings: NetworkSettings, profiles: Profiles) -> Network:
    """A sample of a sparse graph's patients has few of their edges, so it is linked by its coordinates instead."""
    if isinstance(profiles, LinkedProfiles) and not is_dense(profiles.similarities.weights):
        settings = settings.model_copy(update={"similarity": "euclidean", "standardize": False})
        profiles = Profiles(_leading(profiles.values))
    return fit_network(settings, profiles)


def space_of(network: LayerNetwork) -> LayerSpace:
    """Whatever the settings say, Gower's similarity scales its variables, and Jaccard's counts every call alike."""
    measure = network.measure_
    return LayerSpace(measure, measure == "gower" or (measure != "jaccard" and network.similarity_.standardize))


def _leading(table: pd.DataFrame) -> pd.DataFrame:
    """A large graph's coordinates all vary alike, so principal components would not find the first ones."""
    return table.iloc[:, :_AXES] if are_coordinates(table.columns) else table


def _given_space(profiles: LinkedProfiles) -> LayerSpace:
    """A kernel spreads its weight as if evenly over half of all pairs, or more."""
    weights = profiles.similarities.weights
    pairs = weights.data.sum() ** 2 / (weights.data @ weights.data)
    return LayerSpace(GIVEN_KERNEL if 2 * pairs > weights.shape[0] * weights.shape[1] else GIVEN_GRAPH, False)


def _by_name(names: list[str], layers: tuple[Profiles, ...]) -> Tables:
    return {name: profiles.values for name, profiles in zip(names, layers, strict=True)}


def assigner_of(found: Subtypes) -> SubtypeAssigner:
    return found.assigner


def everyone(found: Subtypes, patients: pd.Index, assigned: pd.DataFrame) -> pd.DataFrame:
    """The subtypes of the graph's patients, and those that the test patients were `assigned`."""
    return found.members.reindex(patients).fillna(assigned.reindex(patients))


def markers(found: Subtypes, names: list[str], *layers: Profiles) -> pd.DataFrame:
    of_features = {name: table for name, table in _by_name(names, layers).items() if not are_coordinates(table.columns)}
    return marker_table(of_features, found.members["subtype"])


def heat_map(found: Subtypes, listed: pd.DataFrame, names: list[str], *layers: Profiles) -> pd.DataFrame:
    return marker_scores(_by_name(names, layers), found.members["subtype"], listed)


def enriched(
    listed: pd.DataFrame, gene_sets: dict[str, list[str]], patterns: dict[str, str | None], *layers: Profiles
) -> Tables:
    """Each subtype's high markers and its low ones, against all features of their layer."""
    features = {name: table.columns for name, table in _by_name(list(patterns), layers).items()}

    def tables() -> Iterator[pd.DataFrame]:
        for (subtype, layer, is_high), rows in listed.groupby(["subtype", "layer", listed["effect"] > 0]):
            genes, candidates = (genes_of(own, patterns[layer]) for own in (rows["feature"], features[layer]))
            if len(table := enrichment(genes, candidates, gene_sets)):
                front = {"subtype": subtype, "layer": layer, "markers": "high" if is_high else "low"}
                yield table.assign(**front)[[*front, *table]]

    found = list(tables()) if gene_sets else []
    return {"subtype_enrichment": pd.concat(found, ignore_index=True)} if found else {}


def relevance(
    members: pd.DataFrame, outcomes: dict[str, Outcome], clinical: pd.DataFrame, options: dict[str, Any]
) -> Tables:
    return relevance_tables(members["subtype"], outcomes, clinical, **options)


def results(members: pd.DataFrame, found: Subtypes, listed: pd.DataFrame, *others: Tables) -> Tables:
    tables = found.tables | {"subtype_markers": listed} | {name: own[name] for own in others for name in own}
    return {"subtypes": members} | {name: table for name, table in tables.items() if len(table)}


def notes(
    members: pd.DataFrame, found: Subtypes, tested: Tables, technical: list[str], is_fixed: bool, sampled: int
) -> list[Note]:
    said = [
        *structure_notes(
            members["subtype"], found.p, found.tables["subtype_evidence"], found.untested, found.gap, is_fixed=is_fixed
        )
    ]
    if lacking := int(members["subtype"].isna().sum()):
        said.append(Note(f"{lacking} patient(s) have no usable layer or are like no subtype, and have none"))
    if sampled:
        said.append(
            Note(f"subtypes are found among {sampled} sampled patients, and the rest are assigned", "approximate")
        )
    return [*said, *relevance_notes(tested, technical)]
