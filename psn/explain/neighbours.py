"""A patient's ranked neighbours."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from psn.graph import Edges, as_dense


def edges_of(patient: str, *groups: Edges) -> pd.Series | None:
    """The patient's weight to every node, from the first group that holds it."""
    for edges in groups:
        if patient in edges.patients:
            row = as_dense(edges.weights[[edges.patients.get_loc(patient)]])[0]
            return pd.Series(row, edges.graph.patients)
    return None


def ranked_neighbours(
    weights: pd.Series, k: int, by_layer: Mapping[str, pd.Series | None], facts: pd.DataFrame
) -> pd.DataFrame:
    """The `k` heaviest edges, with their weight in each layer and the neighbours' clinical columns."""
    nearest = weights.iloc[np.argsort(-weights.to_numpy(), kind="stable")[:k]]
    nearest = nearest[nearest > 0]
    table = pd.DataFrame({"similarity": nearest})
    for layer, own in by_layer.items():
        table[f"similarity_{layer}"] = np.nan if own is None else own.reindex(nearest.index)
    facts = facts.loc[nearest.index, ~facts.columns.duplicated()]
    facts = facts.rename(columns={name: f"{name}_clinical" for name in [*table, "sample_id"]})
    return pd.concat([table, facts], axis=1).reset_index()
