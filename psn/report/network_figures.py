"""Figures and tables of one network and its modules."""

import numpy as np
import pandas as pd

from psn.explain.cohort_checks import as_amounts
from psn.graph import as_dense, submatrix
from psn.networks.scale_free import scale_free_fit
from psn.report.drawing import Chart, canvas, colour, colour_bar
from psn.results.contents import Contents

_HEAT_MAP_PATIENTS = 400


def degrees(study: Contents, network: str | None = None) -> Chart:
    """The distribution of weighted degrees, with WGCNA's scale-free index and slope."""
    degree = study.network(network).degree
    index, slope = scale_free_fit(degree)
    if not np.isfinite(index):
        degree = degree.round(9)
    title = f"Scale-free index {index:.2f}, slope {slope:+.2f}" if np.isfinite(index) else "Degrees"
    figure, axes = canvas(title, "weighted degree", "patients")
    counts, edges = np.histogram(degree, 20)
    axes.stairs(counts, edges, fill=True, color=colour(0))
    axes.locator_params(nbins=5)
    caption = f"The sum of each patient's edge weights, for the {len(degree)} nodes of the network."
    if np.isfinite(index):
        caption += " A scale-free network has an index near 1 and a negative slope."
    return figure.described(caption, pd.DataFrame({"from": edges[:-1], "to": edges[1:], "patients": counts}))


def _modules(study: Contents, network: str | None) -> pd.Series:
    """Of the nodes; 0 is none."""
    sheets = study.sheets(network)
    return pd.Series(sheets.network["module"], sheets.people["ids"])[study.network(network).patients]


def heat_map(study: Contents, network: str | None = None) -> Chart:
    """Edge weights, with the patients ordered by module. A large network is sampled."""
    graph, modules = study.network(network), _modules(study, network).to_numpy()
    shown = np.sort(np.random.default_rng(0).permutation(len(graph))[:_HEAT_MAP_PATIENTS])
    order = np.argsort(modules[shown], kind="stable")
    weights = as_dense(submatrix(graph.adjacency, shown))[np.ix_(order, order)]
    title = "Edge weights" + (f", {len(shown)} sampled patients" if len(shown) < len(graph) else "")
    label = "patients, by module" if modules.any() else "patients"
    figure, axes = canvas(title, label, label, 3.1, 0.7, 3.1)
    top = np.quantile(weights[weights > 0], 0.98) if weights.any() else 1
    colour_bar(figure, axes.imshow(weights, cmap="Blues", vmin=0, vmax=top, interpolation="none"), "weight")
    names, starts, sizes = np.unique(modules[shown][order], return_index=True, return_counts=True)
    labels = [str(name or "") if size > len(shown) / 25 else "" for name, size in zip(names, sizes, strict=True)]
    axes.set_xticks(starts + sizes / 2, labels)
    axes.set_yticks(starts + sizes / 2, labels)
    ids, (rows, columns) = graph.patients[shown][order], np.nonzero(np.triu(weights))
    rounded = [float(f"{weight:.3g}") for weight in weights[rows, columns]]  # a dense network has 80,000 of them
    caption = (
        f"The weights of the edges between {len(shown)} of the {len(graph)} nodes. White is no edge, and the heaviest "
        "2 % share the darkest colour."
    )
    return figure.described(caption, pd.DataFrame({"source": ids[rows], "target": ids[columns], "weight": rounded}))


def module_table(study: Contents, network: str, clinical: pd.DataFrame) -> pd.DataFrame:
    """Per module, the median of each numeric column and the commonest value of any other."""
    modules = _modules(study, network)
    modules = modules[modules > 0]
    table = modules.groupby(modules).size().rename_axis("module").to_frame("patients")
    for name, column in clinical.loc[modules.index].items():
        if (numbers := as_amounts(column)) is not None:
            table[f"{name} (median)"] = numbers.groupby(modules).median()
        else:
            shares = column.groupby(modules).value_counts(normalize=True).groupby(level=0).head(1)
            table[f"{name} (commonest)"] = pd.Series(
                {module: f"{value}: {share:.0%}" for (module, value), share in shares.items()}
            )
    return table.reset_index()
