"""Sheets: what is shown of a set of patients, as plain arrays with a row per patient.

They are made once, when a study runs, so that a look-up maps a few files and needs NumPy alone.
"""

import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psn.graph import Edges, as_sparse
from psn.outcomes import Outcome, placed

Sheet = dict[str, Any]


def _text(cells: Any) -> np.ndarray:
    return pd.Series(cells, dtype=object).fillna("").to_numpy(str)


def people_sheet(facts: pd.DataFrame, groups: np.ndarray, nodes: pd.Index, outcomes: dict[str, Outcome]) -> Sheet:
    ids = facts.index
    tasks = {task: outcome.columns(ids) for task, outcome in outcomes.items()}
    columns = {name: _text(column) for name, column in facts.loc[:, ~facts.columns.duplicated()].items()}
    return {"ids": _text(ids), "groups": groups, "is_node": ids.isin(nodes), "facts": columns, "outcomes": tasks}


def layer_sheet(ids: pd.Index, network: Any, *profiles: Any) -> Sheet:
    """The rows that the layer's similarity compares, and that measure without its nodes."""
    table = pd.concat([group.values for group in profiles if len(group.values)] or [profiles[0].values])
    table = table[network.is_varied(table.to_numpy())]
    measure = copy.copy(network.similarity_)
    rows, measure.nodes_ = measure.embed(table.to_numpy()).astype(np.float32, order="C"), None
    return {
        "measure": measure,
        "features": _text(table.columns),
        "rows": rows,
        "at": table.index.get_indexer(ids),
    }


def network_sheet(
    ids: pd.Index, cohort: pd.Index, centrality: Any, modularity: Any, exact: bool, *groups: Edges
) -> Sheet:
    """Each patient's edges, heaviest first, to positions in the `cohort`; its module; its centrality percentiles."""
    graph = groups[0].graph
    patients = groups[0].patients.append([edges.patients for edges in groups[1:]])
    links = sparse.vstack([as_sparse(edges.weights) for edges in groups], format="coo")
    row, target = ids.get_indexer(patients)[links.row], cohort.get_indexer(graph.patients)[links.col]
    order = np.lexsort([target, -links.data, row])
    sheet = {
        "held": ids.isin(patients),
        "starts": np.searchsorted(row[order], np.arange(len(ids) + 1)),
        "targets": target[order].astype(np.int32),
        "weights": links.data[order],
        "module": np.zeros(len(ids), int),
        "percentiles": {},
    }
    are_nodes = [edges.weights is graph.adjacency for edges in groups]
    if modularity is not None and modularity.values_.shape[1]:
        first = modularity.values_.filter(regex=f"^{modularity.values_.columns[0].rpartition('_')[0]}_").to_numpy()
        shares = np.vstack(
            [
                first if are_own else np.nan_to_num(edges.mean_of(first))
                for edges, are_own in zip(groups, are_nodes, strict=True)
            ]
        )
        sheet["module"] = placed(ids, patients, (1 + shares.argmax(axis=1)) * shares.any(axis=1), 0)
    if centrality is not None:
        extend = centrality.as_nodes if exact else centrality.from_own_edges
        tables = [
            centrality.values_ if are_own else extend(edges) for edges, are_own in zip(groups, are_nodes, strict=True)
        ]
        values = np.vstack([table.to_numpy() for table in tables])
        sheet["percentiles"] = {
            name: placed(ids, patients, _percentiles(column, nodes.to_numpy()), np.nan)
            for column, (name, nodes) in zip(values.T, centrality.values_.items(), strict=True)
        }
    return sheet


def _percentiles(values: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """The share of nodes with a lower value, ties counting half."""
    ranks = sum(np.searchsorted(np.sort(nodes), values, side) for side in ("left", "right"))
    return np.where(np.isnan(values), np.nan, 50 * ranks / len(nodes))


def prediction_sheet(ids: pd.Index, voters: list[str], bases: list[tuple[str, pd.Index]], *predictions: Any) -> Sheet:
    """One task's vote for everyone. Each basis says how a prediction was made and for whom; the first one counts."""
    tables, shares, opinions, thresholds, curves = [], [], [], [], []
    for (basis, who), prediction in zip(bases, predictions, strict=True):
        rows = prediction.columns.index.isin(who)
        tables.append(prediction.columns[rows].assign(basis=basis))
        shares.append(prediction.shares[rows])
        opinions.append(prediction.opinions[rows])
        # Each fold has its own vote, and the store keeps none of them.
        thresholds.append(pd.DataFrame(prediction.vote.thresholds, tables[-1].index))
        if rows.any() and (drawn := prediction.vote.curves(prediction.columns[rows])) is not None:
            curves.append({name: np.reshape(drawn[name].to_numpy(), (rows.sum(), -1)) for name in drawn.columns[1:]})
    table = pd.concat([table for table in tables if len(table)])
    first = ~table.index.duplicated()
    table, patients = table[first].reindex(ids), table.index[first]
    return {
        "columns": {
            name: column.to_numpy(float) if pd.api.types.is_numeric_dtype(column) else _text(column)
            for name, column in table.items()
        },
        "voters": voters,
        "shares": placed(ids, patients, np.vstack(shares)[first], 0),
        "opinions": placed(ids, patients, np.vstack(opinions)[first], np.nan),
        "thresholds": {
            name: placed(ids, patients, column.to_numpy(float)[first], np.nan)
            for name, column in pd.concat(thresholds).items()
        },
        "curves": {
            name: placed(ids, patients, np.vstack([part[name] for part in curves])[first], np.nan).astype(np.float32)
            for name in (curves[0] if curves else ())
        },
    }


def subtype_sheet(members: pd.DataFrame) -> Sheet:
    """Subtype 0 is none."""
    return {"subtype": members["subtype"].fillna(0).to_numpy(int), "confidence": members["confidence"].to_numpy(float)}


def flag_sheet(ids: pd.Index, predictions: pd.DataFrame) -> np.ndarray:
    return _text(predictions.reindex(index=ids, columns=["flags"])["flags"])


def reasons_sheet(ids: pd.Index, *reasons: Any) -> Sheet:
    """One task's reasons for everyone. The first that holds a patient counts."""
    patients = reasons[0].patients.append([group.patients for group in reasons[1:]])
    first, groups = ~patients.duplicated(), [group.page_columns() for group in reasons]
    sheet = {}
    for name, column in groups[0].items():
        gap = column.dtype.type()  # blank or 0, which the page skips
        width = max(group[name].shape[1] for group in groups)
        rows = [
            np.pad(group[name], [(0, 0), (0, width - group[name].shape[1])], constant_values=gap) for group in groups
        ]
        sheet[name] = placed(ids, patients[first], np.vstack(rows)[first], gap)
    return sheet | {"inputs": list(reasons[0].inputs)}
