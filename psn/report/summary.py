"""The sentences and small tables that the report and the terminal share."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from psn.store.manifest import Manifest
from psn.tasks.base import Task
from psn.tasks.kinds import MEASURE_NAMES

# By baseline: what the vote has more, and what the baseline is called.
_ADDED = {
    "no_graph": ("the graph", "the vote without it"),
    "no_reference": ("borrowing from other cohorts", "training on this cohort alone"),
}


def protocol(manifest: Manifest) -> str:
    """How the scores were obtained."""
    if manifest.mode == "none":
        return "Fitted only: nothing was scored."
    folds = manifest.outer_folds
    if isinstance(folds, str):
        held_out = f"cross-validation over the folds in the column {folds}"
    elif folds and manifest.outer_repeats > 1:
        held_out = f"{manifest.outer_repeats} repeats of {folds}-fold cross-validation"
    else:
        held_out = f"{folds}-fold cross-validation" if folds else _scored(manifest)
    how = (
        "Transductive: test patients were in the networks, without their outcomes. New ones may fare otherwise."
        if manifest.mode == "transductive"
        else "Inductive: test patients were attached to the networks like new patients."
    )
    return f"Scored on {held_out}, with 95 % bootstrap intervals. {how}"


def _scored(manifest: Manifest) -> str:
    """Not every test patient has every outcome."""
    counts = {name: task.scored_patients for name, task in manifest.fitted_tasks.items()}
    if not counts:
        return f"those of the {manifest.test_patients} test patients whose outcome is known"
    if set(counts.values()) == {manifest.test_patients}:
        return f"{manifest.test_patients} test patients"
    return (
        f"{listed(f'{count} ({name})' for name, count in counts.items())} of the {manifest.test_patients} test patients"
    )


def _with_bounds(row: Any, digits: int = 3) -> str:
    bounds = "" if pd.isna(row.lower) else f" ({row.lower:.2f}–{row.upper:.2f})"
    return "undefined" if pd.isna(row.value) else f"{row.value:.{digits}f}{bounds}"


def score_table(metrics: pd.DataFrame, task: str) -> pd.DataFrame:
    """One task's scores as text, with a row per model and a column per measure."""
    rows = metrics[metrics["task"] == task]
    cells: dict[str, dict[str, str]] = {}
    for row in rows.itertuples():
        cells.setdefault(row.model, {})[row.measure] = _with_bounds(row)
    return pd.DataFrame.from_dict(cells, orient="index").fillna("").rename_axis("model").reset_index()


def verdict(comparisons: pd.DataFrame, task: str, covariates: list[str]) -> str:
    """Whether the omics layers and the graph added anything, and existing scores were beaten, by paired bootstrap."""
    added = _ADDED | ({"clinical": ("omics data", f"the clinical model of {listed(covariates)}")} if covariates else {})
    rows = comparisons[comparisons["task"] == task]
    is_own = rows["baseline"].isin(["clinical", *added])
    return " ".join(filter(None, (_sentence(of, added) for of in (rows[is_own], rows[~is_own]))))


def _sentence(comparisons: pd.DataFrame, added: dict[str, tuple[str, str]]) -> str:
    clauses = []
    for row in comparisons.itertuples():
        if row.baseline in added:
            (subject, base), better, unclear = added[row.baseline], "improved on", "added nothing clear to"
        else:
            subject, base = ("omics data", "chance") if row.baseline == "clinical" else ("the prediction", row.baseline)
            better, unclear = "did better than", "did not clearly beat"
        if pd.isna(row.lower):
            clauses.append(f"whether {subject} {better} {base} cannot be told")
        elif row.lower == row.upper == 0 and row.baseline in added:
            clauses.append(
                f"{subject} changed nothing in {base}" if row.baseline == "clinical" else f"{subject} changed nothing"
            )
        else:
            effect = better if row.lower > 0 else "did worse than" if row.upper < 0 else unclear
            measure = MEASURE_NAMES.get(row.measure, row.measure.upper())
            figures = f"{measure} {row.difference:+.3f}, {row.lower:+.3f} to {row.upper:+.3f}"
            clauses.append(f"{subject} {effect} {base} ({figures})")
    sentence = ", and ".join(clauses)
    return f"{sentence[:1].upper()}{sentence[1:]}." if clauses else ""


def review_sentences(results: dict[str, pd.DataFrame], task: str) -> list[str]:
    """Calibration and the adjusted hazard ratio in figures, with no verdict on them, and then the task's remarks."""
    sentences = []
    for event, rows in _rows_of(results, "calibration", task, "event").groupby("event", sort=False):
        found = {row.measure: row for row in rows.itertuples()}
        if pd.notna(found["observed"].value):
            sentences.append(
                f"{event[:1].upper()}{event[1:]}: {found['expected'].value:.0%} expected and "
                f"{found['observed'].value:.0%} observed, a ratio of "
                f"{_with_bounds(found['observed_over_expected'], 2)}; calibration slope "
                f"{_with_bounds(found['slope'], 2)}."
            )
            usual, stratified = found["observed_over_expected"], found.get("observed_over_expected_stratified")
            if stratified and abs(stratified.value - usual.value) > 0.03 * usual.value:
                sentences.append(
                    f"Allowing for follow-up that differs by risk, the ratio is {_with_bounds(stratified, 2)}."
                )
    ratios = _rows_of(results, "hazard_ratios", task, "adjusted_for").drop_duplicates("adjusted_for")
    clauses = [
        f"{_with_bounds(row, 2)} " + (f"adjusted for {row.adjusted_for}" if row.adjusted_for else "unadjusted")
        for row in ratios.rename(columns={"hazard_ratio": "value"}).itertuples()
    ]
    sentences += [f"Hazard ratio per standard deviation of the risk: {', and '.join(clauses)}."] if clauses else []
    return sentences + task_notes(results, task, "remark")


def task_notes(results: dict[str, pd.DataFrame], task: str, level: str) -> list[str]:
    """As sentences. Those about no task in particular have the task's name empty."""
    notes = _rows_of(results, "notes", task, "level", "text")
    return [f"{text[:1].upper()}{text[1:]}." for text in notes.loc[notes["level"] == level, "text"]]


def _rows_of(results: dict[str, pd.DataFrame], name: str, task: str, *columns: str) -> pd.DataFrame:
    table = results.get(name, pd.DataFrame(columns=["task", *columns]))
    return table[table["task"] == task]


def level_table(scores: pd.DataFrame, kind: type[Task]) -> pd.DataFrame:
    """A row for each subgroup or fold, with each model's headline score or, if that is withheld, its ranking's."""
    levels = list(scores.columns[1 : scores.columns.get_loc("measure")])
    defined = scores.loc[(scores["model"] == "vote") & scores["value"].notna(), "measure"].tolist()
    measure = kind.headline if kind.headline in defined or not defined else defined[0]
    rows = []
    for names, level in scores[scores["measure"] == measure].groupby(levels, sort=False):
        cells = {f"{row.model}: {measure}": _with_bounds(row) for row in level.itertuples()}
        remark = "too few for the intervals to mean much" if level["too_few"].any() else ""
        rows.append(dict(zip(levels, names, strict=True)) | {"patients": level["patients"].max(), **cells, "": remark})
    return pd.DataFrame(rows)


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def headline_cells(results: dict[str, pd.DataFrame], task: str) -> tuple[pd.DataFrame, list[str]]:
    """A task's cells with their headline measure, and the axes along which they differ."""
    grid = results["grid"]
    cells = grid[(grid["task"] == task) & grid["measure"].isin(MEASURE_NAMES)]
    axes = grid.loc[:, "sources":"model"].columns
    return cells, [axis for axis in axes if cells.loc[cells[axis] != "", axis].nunique() > 1] or ["model"]


def ranked_cells(results: dict[str, pd.DataFrame], task: str) -> pd.DataFrame:
    cells, axes = headline_cells(results, task)
    cells = cells.sort_values("value", ascending=False, kind="stable")
    scores = [
        f"failed: {cell.error}" if cell.error else _with_bounds(cell) + (" selected" if cell.selected else "")
        for cell in cells.itertuples()
    ]
    return cells[axes].assign(**{cells["measure"].iloc[0]: scores})


def winner(results: dict[str, pd.DataFrame], task: str) -> str:
    for best in results.get("grid_winners", pd.DataFrame()).itertuples():
        if best.task == task:
            luck = "" if pd.isna(best.optimism) else f", by about {max(best.optimism, 0):.3f}"
            return (
                f"The best {MEASURE_NAMES[best.measure]}, {best.selected_value:.3f}, was selected among {best.cells} "
                f"cells on these same patients, so it is too high{luck}. Confirm it on other patients."
            )
    return "No cell has a score."


def network_table(manifest: Manifest) -> pd.DataFrame:
    rows = []
    for name, network in manifest.all_networks.items():
        size = network.size
        neighbours = f"{size.fewest_neighbours}–{size.most_neighbours}"
        rows.append([name, size.nodes, size.edges, neighbours, ", ".join(network.features)])
    return pd.DataFrame(rows, columns=["network", "nodes", "edges", "neighbours", "features"])


def layer_table(manifest: Manifest) -> pd.DataFrame:
    rows = [[name, layer.patients, layer.features] for name, layer in manifest.layers.items()]
    return pd.DataFrame(rows, columns=["layer", "patients", "features"])
