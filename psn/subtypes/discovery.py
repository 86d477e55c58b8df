"""From a network and its layers to subtypes: whether there are any, how many, and who is in which."""

from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.graph import PatientGraph, submatrix
from psn.measures.agreement import cross_table, kappa
from psn.subtypes.assigner import FEWEST, SubtypeAssigner
from psn.subtypes.consensus import Consensus, Partition
from psn.subtypes.settings import SubtypeSettings
from psn.subtypes.space import GIVEN, GIVEN_GRAPH, Layer, LayerSpace
from psn.subtypes.structure import Structure, structure_test

LEVEL = 0.05
GAP = 3.5  # the separation of the two halves of a flat distribution, which no cut through one hump exceeds
_GRAPH_GAP = 10  # the same in a sparse graph's coordinates, which crowd the ends of a continuum
STABLE = 0.7
FEWEST_TO_CHOOSE = 20  # patients
_VERY_STABLE, _FEW = 0.9, 5
_SMALLEST = 5  # patients in a subtype that psn chooses
_MOST_TESTED = 1000


@dataclass(eq=False)
class Subtypes:
    """`members` has `subtype` and `confidence`. `p` is the test's against one cloud, and NaN if none was possible.

    The `untested` layers are precomputed, and take no part in that test. `gap` is the separation that counts as one.
    """

    members: pd.DataFrame
    assigner: SubtypeAssigner
    p: float
    tables: dict[str, pd.DataFrame]
    untested: list[str]
    gap: float


def too_many(clusters: int, patients: int) -> str | None:
    """Why so many subtypes cannot be had, if they cannot."""
    if clusters <= (most := max(patients // FEWEST, 1)):
        return None
    return (
        f"{clusters} subtypes need {FEWEST * clusters} patients or more, and the network links {patients}. "
        f"Ask for at most {most}, or for `auto`."
    )


def find_subtypes(
    graph: PatientGraph,
    layers: dict[str, pd.DataFrame],
    spaces: dict[str, LayerSpace],
    behind: list[str],
    settings: SubtypeSettings,
    seed: int,
) -> Subtypes:
    """Divide the graph's linked patients, and assign all others who have a layer.

    Parameters
    ----------
    layers, spaces
        Each prepared layer, and how its rows are compared.
    behind
        The layers that the graph was made of.
    """
    everyone = graph.patients.append([table.index for table in layers.values()]).unique().sort_values()
    if len(linked := np.flatnonzero(graph.degree)):
        graph = PatientGraph(graph.patients[linked], submatrix(graph.adjacency, linked))
    fixed = 0 if settings.clusters == "auto" else int(settings.clusters)
    if problem := too_many(fixed, len(linked)):
        raise InputError(problem)
    tables = {name: table.loc[graph.patients.intersection(table.index, sort=False)] for name, table in layers.items()}
    tables = {name: table for name, table in tables.items() if len(table) >= FEWEST}
    spaces = {name: spaces[name].fit(table.to_numpy()) for name, table in tables.items()}
    inputs = [
        Layer(graph.patients.isin(table.index), table.to_numpy(), spaces[name])
        for name, table in tables.items()
        if name in behind
    ]
    numbers = {*range(2, min(settings.max_clusters, len(linked) // _SMALLEST) + 1), *([fixed] if fixed > 1 else [])}
    structure, partitions = Structure(np.nan, {}, np.zeros(len(inputs))), {}
    if len(linked) >= FEWEST_TO_CHOOSE:
        tested = np.random.default_rng(seed).permutation(len(graph)) < _MOST_TESTED
        structure = _tested([layer.among(tested) for layer in inputs], seed)
    if numbers and (fixed > 1 or len(linked) >= FEWEST_TO_CHOOSE):
        consensus = Consensus(graph, inputs, structure.of_layers, max(numbers), seed)
        partitions = {k: consensus.partition(k) for k in sorted(numbers)}
    untested = [name for name, space in spaces.items() if name in behind and space.measure in GIVEN]
    gap = _GRAPH_GAP if any(spaces[name].measure == GIVEN_GRAPH for name in untested) else GAP
    chosen = fixed or (_chosen(partitions) if structure.p <= LEVEL else _parted(partitions, gap) if untested else 1)
    labels = {1: np.zeros(len(graph), int)} | {k: _by_size(found.labels) for k, found in partitions.items()}
    subtypes = pd.Series(labels[chosen] + 1, graph.patients)
    assigner = SubtypeAssigner(spaces).fit(tables, subtypes)
    others = everyone.difference(graph.patients)
    assigned = assigner.assign(layers, others, may_refuse=False).dropna()
    if len(assigned):  # the numbers follow the sizes among everyone
        labels[chosen] = _by_size(np.r_[labels[chosen], assigned["subtype"].to_numpy(int) - 1])[: len(graph)]
        subtypes = pd.Series(labels[chosen] + 1, graph.patients)
        assigned = assigner.fit(tables, subtypes).assign(layers, others, may_refuse=False).dropna()
    confidence = assigner.left_out()[np.arange(len(graph)), labels[chosen]]
    members = pd.DataFrame({"subtype": subtypes.astype(float), "confidence": confidence})
    found = {
        "subtype_evidence": _evidence(partitions, structure, chosen),
        "subtype_nesting": _nesting(labels),
        "subtype_layers": _support(assigner, tables, subtypes),
    }
    return Subtypes(
        pd.concat([members, assigned]) if len(assigned) else members, assigner, structure.p, found, untested, gap
    )


def _tested(layers: list[Layer], seed: int) -> Structure:
    """No null cloud can be drawn for a precomputed layer. It counts as being as clustered as the others are."""
    has_features = np.array([layer.space.measure not in GIVEN for layer in layers])
    if not has_features.any():
        return Structure(np.nan, {}, np.zeros(len(layers)))
    found = structure_test(list(compress(layers, has_features)), seed)
    of_layers = np.full(len(layers), found.of_layers.mean())
    of_layers[has_features] = found.of_layers
    return found._replace(of_layers=of_layers)


def _parted(partitions: dict[int, Partition], gap: float) -> int:
    """Without a test: the most subtypes that are very stable, and all parted by a gap."""
    parted = (k for k, found in partitions.items() if found.separation >= gap and found.stability >= _VERY_STABLE)
    return max((k for k in parted if np.bincount(partitions[k].labels).min() >= _SMALLEST), default=1)


def _chosen(partitions: dict[int, Partition]) -> int:
    """The stable number with the best silhouette; or a larger, very stable one whose subtypes all have gaps between.

    The silhouette alone would stop at the coarsest level of nested subtypes. Among large numbers it hardly varies, so
    these have to be very stable too.
    """
    allowed = {
        k: found
        for k, found in partitions.items()
        if np.bincount(found.labels).min() >= _SMALLEST and (k <= _FEW or found.stability >= _VERY_STABLE)
    }
    if not allowed:
        return 1
    enough = min(STABLE, max(found.stability for found in allowed.values()))
    best = max((k for k, found in allowed.items() if found.stability >= enough), key=lambda k: allowed[k].silhouette)
    parted = (k for k, found in allowed.items() if found.separation >= GAP and found.stability >= _VERY_STABLE)
    return max([best, *parted])


def _by_size(labels: np.ndarray) -> np.ndarray:
    """The largest first, and of equal ones that whose first patient comes first."""
    _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    return np.argsort(np.lexsort([first, -sizes]))[labels]


def _evidence(partitions: dict[int, Partition], structure: Structure, chosen: int) -> pd.DataFrame:
    rows = [
        [k, k == chosen, np.bincount(found.labels).min(), *found[1:], structure.excess.get(k, np.nan)]
        for k, found in partitions.items()
    ]
    return pd.DataFrame(rows, columns=["clusters", "chosen", "smallest", *Partition._fields[1:], "excess"])


def _nesting(labels: dict[int, np.ndarray]) -> pd.DataFrame:
    """How many patients of each subtype come from each subtype of the next coarser partition."""
    rows = [
        [fine, subtype + 1, coarse, parent + 1, count]
        for coarse, fine in pairwise(labels)
        for (subtype, parent), count in np.ndenumerate(cross_table(labels[fine], labels[coarse]))
        if count
    ]
    return pd.DataFrame(rows, columns=["clusters", "subtype", "parent_clusters", "parent", "patients"])


def _support(assigner: SubtypeAssigner, layers: dict[str, pd.DataFrame], subtypes: pd.Series) -> pd.DataFrame:
    """How well each layer alone gives its patients their subtypes, as Cohen's kappa."""
    rows = []
    for name, table in layers.items() if subtypes.max() > 1 else ():
        held = subtypes.index.isin(table.index)
        rows.append(
            [name, held.sum(), kappa(assigner.left_out(name).argmax(axis=1)[held], subtypes.to_numpy()[held] - 1)]
        )
    return pd.DataFrame(rows, columns=["layer", "patients", "support"])
