"""Figures of a study's subtypes."""

import numpy as np
from matplotlib import colormaps

from psn.errors import InputError, suggestion
from psn.report.curve_figures import Group, curve_figure
from psn.report.drawing import GREY, Chart, canvas, colour, colour_bar, labelled_rows, legend, line_style
from psn.report.kinds import renderer_of
from psn.report.scored import Scored, known_outcomes, rows_of
from psn.report.wording import p_text
from psn.results.contents import Contents


def subtype_evidence(study: Contents) -> Chart:
    """Stability, silhouette and eigengap for each number of subtypes."""
    table = study.result("subtype_evidence")
    figure, axes = canvas("Evidence for each number", "number of subtypes", "value")
    for at, name in enumerate(("stability", "silhouette", "eigengap")):
        axes.plot(table["clusters"], table[name], "os^"[at] + "-", ms=4, color=colour(at), label=name)
    for chosen in table.loc[table["chosen"], "clusters"]:
        axes.axvline(chosen, color=GREY, lw=0.8, ls="--", label="used")
    axes.set_xticks(table["clusters"])
    axes.set_ylim(min(table["silhouette"].min(), 0), 1.03)
    legend(figure)
    caption = (
        "For each number of subtypes: the agreement between resamples and their consensus (stability), how well the "
        "patients fit their own subtype (silhouette), and the gap in the network's spectrum. Higher is better."
    )
    return figure.described(caption, table)


def subtype_nesting(study: Contents) -> Chart:
    """Each row is a partition. Bands carry patients from one to the next, and the study's subtypes are in colour."""
    table, used = study.result("subtype_nesting"), study.subtypes["subtype"].max()
    figure, axes = canvas("How the partitions nest", "patients", "number of subtypes")
    levels = [1, *table["clusters"].unique()]
    total = table.loc[table["clusters"] == levels[1], "patients"].sum()
    starts = {1: 0.0}
    axes.barh(0, total, 0.3, color=colour(0) if used == 1 else GREY)
    for row, (clusters, flows) in enumerate(table.groupby("clusters"), 1):
        sizes = flows.groupby("subtype")["patients"].sum()
        pull = (flows["parent"].map(starts) * flows["patients"]).groupby(flows["subtype"]).sum() / sizes
        sizes = sizes[pull.sort_values(kind="stable").index]  # each below its parents
        lefts = sizes.cumsum() - sizes
        above, below = dict(starts), lefts.to_dict()
        flows = flows.assign(source=flows["parent"].map(starts), target=flows["subtype"].map(lefts))
        for flow in flows.sort_values(["source", "target"]).itertuples():
            edges = np.array([above[flow.parent], below[flow.subtype]])
            shade = GREY if flow.parent % 2 else "#3d444d"  # so that neighbouring bands differ
            axes.fill_betweenx([row - 0.85, row - 0.15], edges, edges + flow.patients, fc=shade, alpha=0.3, lw=0)
            above[flow.parent] += flow.patients
            below[flow.subtype] += flow.patients
        colours = [colour(subtype - 1) if clusters == used else GREY for subtype in sizes.index]
        axes.barh(row, sizes, 0.3, lefts, color=colours, edgecolor="white", lw=1.5)
        starts = lefts.to_dict()
    axes.set_yticks(range(len(levels)), levels)
    axes.invert_yaxis()
    caption = (
        "Each row divides the same patients into so many groups, and bands follow them from one row to the next. The "
        "row in colour is the one that is used."
    )
    return figure.described(caption, table)


def subtype_support(study: Contents) -> Chart:
    """How well each layer alone gives the subtypes."""
    table = study.result("subtype_layers")
    figure, axes = labelled_rows("Each layer's support", "Cohen's kappa, from that layer alone", table["layer"], 0.3)
    axes.barh(range(len(table)), table["support"], 0.6, color=colour(0))
    axes.set_xlim(min(table["support"].min(), 0), 1)
    return figure.described("How well each layer alone gives the subtypes: 0 is chance, and 1 is exact.", table)


def subtype_markers(study: Contents) -> Chart:
    """A heat map of each subtype's strongest markers."""
    study.result("subtype_markers")
    assert study.manifest.subtypes
    scores = study.store.load(study.manifest.subtypes.heat_map)
    names, starts, sizes = np.unique(study.subtypes["subtype"][scores.index], return_index=True, return_counts=True)
    figure, axes = labelled_rows("Markers", "patients, by subtype", scores.columns, 0.14, points=7, width=6)
    shades = colormaps["RdBu_r"].with_extremes(bad="#c4c9cf")
    image = axes.imshow(scores.T, cmap=shades, vmin=-2.5, vmax=2.5, aspect="auto", interpolation="none")
    colour_bar(figure, image, "z-score")
    for name, start, size in zip(names, starts - 0.5, sizes, strict=True):
        axes.axvline(start, color="black", lw=0.8)
        axes.barh(len(scores.columns), size, 0.8, start, color=colour(int(name) - 1))
    axes.set_xticks(starts + sizes / 2, [str(name) for name in names])
    axes.set(xlim=(-0.5, len(scores) - 0.5), ylim=(len(scores.columns) + 0.4, -0.5))
    caption = (
        f"Each subtype's strongest markers (rows) in {len(scores)} patients (columns); grey is not measured. The "
        "subtypes were found from these same features, so the picture describes them and proves nothing."
    )
    data = scores.round(2).rename_axis("sample_id")
    data.insert(0, "subtype", study.subtypes["subtype"][scores.index], allow_duplicates=True)
    return figure.described(caption, data.reset_index(allow_duplicates=True))


def subtype_curves(study: Scored, task: str) -> Chart:
    """The task's outcome over time in each subtype."""
    table = study.result("subtype_curves")
    if not len(rows := table[table["task"] == task]):
        raise InputError(
            f"The subtypes have no curves for the task {task!r}. {suggestion(task, table['task'].unique())}"
        )
    kind, outcomes = renderer_of(study, task).curves(study, task), known_outcomes(study, task)
    assert kind
    members = (study.subtypes if isinstance(study, Contents) else study.predictions)["subtype"].reindex(outcomes.index)
    groups = [
        Group(
            f"subtype {subtype}",
            curve,
            kind.censoring_times(outcomes[members.isin([subtype])]),
            line_style(subtype - 1, rows["subtype"].max()),
        )
        for subtype, curve in rows.groupby("subtype")
    ]
    test = next(rows_of(study.results, "subtype_outcomes", task).itertuples())
    about = f"of {test.patients} patients by subtype, which was assigned without their outcomes."
    found = "" if np.isnan(test.p) else p_text(test.p)
    about += found and f" They are compared by a {test.test} test ({found}, not corrected for other tasks)."
    return curve_figure(f"{task} by subtype", kind, groups, about, found)
