"""A network with its nodes' attributes, or the whole graph, in other tools' formats."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psn.errors import InputError
from psn.files import replacing, write_table
from psn.results.contents import Contents


def export(study: Contents, output: Path, network: str | None, features: str | None, attached: bool) -> None:
    suffix = output.suffix.lower()
    if suffix == ".h5mu":
        _write_mudata(study, output)
    elif (network is None) == (features is None):
        raise InputError("Give either --network NAME or --features NAME, or a name in .h5mu for the whole graph.")
    elif features:
        write_table(study.features(features, attached=attached).reset_index(), output)
    elif suffix in (".graphml", ".cyjs", ".json"):
        _write_graph(study, network, attached, output)
    else:
        write_table(study.edges(network, attached=attached), output, also=".graphml or .cyjs")


def node_attributes(study: Contents, network: str | None) -> pd.DataFrame:
    """Clinical columns (as numbers where all are), module, subtype, centrality percentiles and predictions."""
    sheets, table = study.sheets(network), study.clinical
    numbers = table.apply(pd.to_numeric, errors="coerce")
    table = table.assign(**{name: column for name, column in numbers.items() if column.count() == table[name].count()})
    columns = {"psn.is_node": sheets.people["is_node"], "psn.module": sheets.network["module"]}
    if sheets.subtypes:
        columns |= {"psn.subtype": sheets.subtypes["subtype"], "psn.confidence": sheets.subtypes["confidence"]}
    columns |= {f"psn.percentile.{name}": values for name, values in sheets.network["percentiles"].items()}
    for task, sheet in sheets.predictions.items():
        columns |= {f"psn.{task}_{name}": values for name, values in sheet["columns"].items()}
    return table.assign(**columns)


def _without_dots(table: pd.DataFrame) -> pd.DataFrame:
    """Cytoscape.js takes a dot in a name for a step into a nested object."""
    names = {name: name for name in table if "." not in name}
    for dotted in table.columns.difference(list(names)):
        name = dotted.replace(".", "_")
        while name in names.values():
            name += "_"
        names[dotted] = name
    return table.rename(columns=names)


def _write_graph(study: Contents, network: str | None, attached: bool, output: Path) -> None:
    import networkx

    edges, graph = study.edges(network, attached=attached), networkx.Graph()
    nodes = study.network(network).patients.union(edges["source"].unique())
    attributes, is_graphml = node_attributes(study, network).loc[nodes], output.suffix.lower() == ".graphml"
    for patient, row in (attributes if is_graphml else _without_dots(attributes)).to_dict("index").items():
        # Cytoscape keeps these three names for itself.
        known = {
            f"{key}_clinical" if key in ("id", "name", "value") else key: value
            for key, value in row.items()
            if pd.notna(value)
        }
        graph.add_node(patient, **known)
    graph.add_weighted_edges_from(edges.itertuples(index=False))
    with replacing(output) as aside:
        if is_graphml:
            networkx.write_graphml(graph, aside)
        else:
            aside.write_text(json.dumps(networkx.cytoscape_data(graph), allow_nan=False), "utf-8")


def _write_mudata(study: Contents, output: Path) -> None:
    """Layers in `X`, networks in `obsp` and their features in `obsm`. Test patients have no edges there."""
    try:
        import anndata
        import mudata
    except ImportError:
        raise InputError("Writing .h5mu needs mudata. Install psn with its `h5` extra.") from None

    def plain(table: pd.DataFrame) -> pd.DataFrame:
        text = table.select_dtypes(exclude=["number", "bool"])
        categories = {
            name: pd.Categorical(cells, pd.Index(cells.dropna().unique(), object)) for name, cells in text.items()
        }
        return (
            table.assign(**categories)
            .set_axis(table.index.astype(object))
            .rename(columns=lambda name: name.replace("/", "|"))
        )

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # mudata's, about its future and about features that layers share
        layers: dict[str, Any] = {}
        for name in study.manifest.layers:
            table = study.layer(name)
            if study.manifest.layer_settings[name]["similarity"] in ("gower", "precomputed"):
                layers[name] = anndata.AnnData(obs=plain(table))
            else:
                layers[name] = anndata.AnnData(
                    table.to_numpy(), plain(table[[]]), pd.DataFrame(index=table.columns.astype(object))
                )
        data = mudata.MuData(layers)
        ids = data.obs_names
        data.obs = plain(node_attributes(study, None).reindex(ids))
        for name, entry in study.manifest.all_networks.items():
            graph = study.network(name)
            links, at = sparse.coo_array(graph.adjacency), ids.get_indexer(graph.patients)
            data.obsp[name] = sparse.csr_matrix((links.data, (at[links.row], at[links.col])), (len(ids), len(ids)))
            for key in entry.features:
                table = study.features(f"{name}.{key}").reindex(ids)
                data.obsm[f"{name}.{key}"] = np.ascontiguousarray(table)
                data.uns[f"{name}.{key}.columns"] = table.columns.to_numpy(object)
        with replacing(output) as aside:
            data.write(aside)
