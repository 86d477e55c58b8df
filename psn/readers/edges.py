"""Each form in which similarities may come, as labelled entries: a matrix, an edge list or another library's graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psn.errors import InputError, examples
from psn.graph import is_foreign_graph, nodes_and_links
from psn.networks.pairs import Similarities
from psn.readers import listings
from psn.readers.cells import fold, spell, to_numbers
from psn.readers.delimited import decimal_mark, plain_suffix
from psn.readers.formats import BINARY_SUFFIXES, load_binary, read_grid
from psn.readers.layers import LayerFile
from psn.readers.listings import edge_ends
from psn.readers.settings import TableSettings, is_path

_WEIGHTS = ("weight", "similarity", "correlation", "distance", "value", "score")


@dataclass
class Entries:
    """The values as they were given. `links` holds zeros too, but no gaps."""

    rows: list[str]
    columns: list[str]
    links: sparse.coo_array
    is_matrix: bool
    heading: str = ""  # of an edge list's weights

    def example(self, wanted: np.ndarray) -> str:
        """The first of some entries, in words."""
        at = wanted.argmax()
        first, second = self.rows[self.links.row[at]], self.columns[self.links.col[at]]
        return f"{self.links.data[at]:g} for {first!r} and {second!r}"


def read_entries(table: TableSettings, role: str, where: str) -> Entries:
    source = table.path
    if isinstance(source, np.ndarray) or sparse.issparse(source):
        raise InputError(f"{where} is a matrix without patient IDs. Give psn.Similarities(matrix, ids) in its place.")
    if isinstance(source, Similarities):
        return _of_matrix(source.index, source.columns, source.weights)
    if is_foreign_graph(source) or hasattr(source, "adjacency"):
        nodes, links = nodes_and_links(source)
        names = list(map(spell, nodes))
        return Entries(names, names, links, is_matrix=False)
    if (edges := _edge_list(table, where)) is not None:
        return _of_edges(edges, table, where)
    return _of_matrix(*LayerFile(table, role).matrix())


def _of_matrix(rows: Sequence[Any], columns: Sequence[Any], values: Any) -> Entries:
    if sparse.issparse(values):
        links = sparse.coo_array(values, dtype=float)
        known = ~np.isnan(links.data)
        entries: tuple[Any, Any] = links.data[known], (links.row[known], links.col[known])
    else:
        values = np.asarray(values, float)
        known = ~np.isnan(values)
        entries = values[known], np.nonzero(known)
    links = sparse.coo_array(entries, (len(rows), len(columns)))
    return Entries(list(map(spell, rows)), list(map(spell, columns)), links, is_matrix=True)


def _edge_list(table: TableSettings, where: str) -> pd.DataFrame | None:
    """None for a table of another layout."""
    source = table.path
    if is_path(source) and Path(source).is_file():
        if plain_suffix(path := Path(source)) == ".parquet":
            source = load_binary(path)
        else:
            if plain_suffix(path) not in BINARY_SUFFIXES:
                listing = listings.of_file(path, table.encoding, edge_ends)
            else:
                listing = listings.of_grid(read_grid(table, where, as_text=False), edge_ends)
            return listing and pd.DataFrame(list(listing.rows(range(len(listing.header)))), columns=listing.header)
    return source if isinstance(source, pd.DataFrame) and edge_ends(list(map(str, source.columns))) else None


def _of_edges(edges: pd.DataFrame, table: TableSettings, where: str) -> Entries:
    header = list(map(str, edges.columns))
    ends = edge_ends(header)
    codes, distinct = pd.factorize(np.concatenate([edges.iloc[:, at].to_numpy(object) for at in ends]))
    spelled, names = pd.factorize(np.array(list(map(spell, distinct)), object))
    if (codes < 0).any() or "" in names:
        raise InputError(f"{where}: an edge lacks its {header[ends[0]]} or its {header[ends[1]]}. Delete that row.")
    others = {fold(name): at for at, name in enumerate(header) if name and at not in ends}
    wanted = [fold(table.value_column)] if table.value_column else _WEIGHTS
    heading = next((name for name in wanted if name in others), "")
    if heading:
        weights = _weights(edges.iloc[:, others[heading]], table, where)
    elif others or table.value_column:
        raise InputError(
            f"{where} has the columns {examples(header, 10)}, and no {wanted[0]!r}. Name the column of weights with "
            "`value_column`."
        )
    else:
        weights = np.ones(len(edges))
    known = ~np.isnan(weights)
    places = tuple(spelled[codes].reshape(2, -1)[:, known])
    links = sparse.coo_array((weights[known], places), (len(names),) * 2)
    return Entries(list(names), list(names), links, is_matrix=False, heading=heading)


def _weights(cells: pd.Series, table: TableSettings, where: str) -> np.ndarray:
    try:
        return cells.to_numpy(float, na_value=np.nan)
    except ValueError:  # gaps, decimal commas or words
        text = list(map(spell, cells))
    weights, is_word = to_numbers(text, decimal_mark([text], "", where) if table.decimal == "auto" else table.decimal)
    if is_word.any():
        raise InputError(
            f"{where}: the weight of edge {is_word.argmax() + 1} is {text[is_word.argmax()]!r}, which is not a number. "
            "Correct it, or delete that row."
        )
    return weights
