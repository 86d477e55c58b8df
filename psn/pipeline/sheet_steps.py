"""The steps that make a network's sheets, for the cohort and for new patients alike."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psn.engine.steps import Step
from psn.explain import sheets
from psn.networks.inference import Network
from psn.networks.precomputed import PrecomputedNetwork
from psn.pipeline.parts import Part, Patients


def network_sheet(
    ids: Step, cohort: Step, network: Part, features: dict[str, Step], groups: list[Patients], *, exact: bool = False
) -> Step:
    """For the patients in `groups`, whose IDs are `ids`. Their edges lead to positions in the `cohort`."""
    shown = features.get("centrality"), features.get("modularity"), exact
    return Step(sheets.network_sheet, ids, cohort, *shown, *(group.through(network) for group in groups), keep=True)


def layer_sheet(ids: Step, network: Part, groups: list[Patients]) -> Step:
    """Of one layer's own network: the rows that it compares."""
    (layer,) = network.inputs
    return Step(_layer_sheet, ids, network.fitted, *(group.through(layer) for group in groups), keep=True)


def _layer_sheet(ids: pd.Index, network: Network, *groups: Any) -> sheets.Sheet:
    """A precomputed layer's has each patient's similarities, to the nodes whose `column` it gives."""
    if not isinstance(network, PrecomputedNetwork):
        return sheets.layer_sheet(ids, network, *groups)
    patients = groups[0].values.index.append([group.values.index for group in groups[1:]])
    links = sparse.vstack([group.similarities.weights for group in groups], format="csr")
    return {
        "at": patients.get_indexer(ids),
        "column": groups[0].similarities.columns.get_indexer(ids),
        "starts": links.indptr,
        "targets": links.indices,
        "similarities": links.data.astype(np.float32),
    }
