"""The sentences and small tables that the report and the terminal share."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from psn.notes import Note
from psn.report.scored import Scored, is_withheld, rows_of, why_untestable
from psn.report.wording import capitalised, listed, measure_of, with_bounds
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
    intervals = ", with 95 % bootstrap intervals" if manifest.config["evaluation"]["bootstrap"] else ""
    return f"Scored on {held_out}{intervals}. {how}"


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


def score_table(study: Scored, task: str) -> pd.DataFrame:
    """One task's scores as text, with a row per model and a column per measure."""
    rows, cells = rows_of(study.results, "metrics", task, "model", "measure"), {}
    is_p = rows["measure"].str.contains("log10_p")
    if is_p.any() and why_untestable(study, task):
        rows = rows[~is_p]
    is_shifted = is_withheld(study, task)
    for model, scores in rows.groupby("model", sort=False):
        gap = "withheld" if is_shifted and has_ranking_only(scores) else "undefined"
        cells[model] = {
            row.measure: with_bounds(row, _digits(row), "undefined" if measure_of(row.measure).is_ranking else gap)
            for row in scores.itertuples()
        }
    return pd.DataFrame.from_dict(cells, orient="index").fillna("").rename_axis("model").reset_index()


def _digits(row: Any) -> int:
    """An error in a small unit would round to zero."""
    size = np.fmax.reduce(np.abs([row.value, row.lower, row.upper]))
    return 2 - int(np.floor(np.log10(size))) if measure_of(row.measure).is_error and 1e-12 < size < 0.01 else 3


def has_ranking_only(scores: pd.DataFrame) -> bool:
    """Whether one model's rows of measures are those of a shifted batch."""
    others = [row.value for row in scores.itertuples() if not measure_of(row.measure).is_ranking]
    return bool(others) and bool(pd.isna(others).all())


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
    return f"{capitalised(sentence)}." if clauses else ""


def review_sentences(results: dict[str, pd.DataFrame], task: str) -> list[str]:
    """Calibration and the adjusted hazard ratio in figures, with no verdict on them, and then the task's remarks."""
    sentences = []
    for event, rows in rows_of(results, "calibration", task, "event").groupby("event", sort=False):
        found = {row.measure: row for row in rows.itertuples()}
        if pd.notna(found["observed"].value):
            sentences.append(
                f"{capitalised(event)}: {found['expected'].value:.0%} expected and "
                f"{found['observed'].value:.0%} observed, a ratio of "
                f"{with_bounds(found['observed_over_expected'], 2)}; calibration slope "
                f"{with_bounds(found['slope'], 2)}."
            )
            usual, stratified = found["observed_over_expected"], found.get("observed_over_expected_stratified")
            if stratified and abs(stratified.value - usual.value) > 0.03 * usual.value:
                sentences.append(
                    f"Allowing for follow-up that differs by risk, the ratio is {with_bounds(stratified, 2)}."
                )
    ratios = rows_of(results, "hazard_ratios", task, "adjusted_for").drop_duplicates("adjusted_for")
    clauses = [
        f"{with_bounds(row, 2)} " + (f"adjusted for {row.adjusted_for}" if row.adjusted_for else "unadjusted")
        for row in ratios.rename(columns={"hazard_ratio": "value"}).itertuples()
    ]
    sentences += [f"Hazard ratio per standard deviation of the risk: {', and '.join(clauses)}."] if clauses else []
    return sentences + task_notes(results, task, "remark")


def task_notes(results: dict[str, pd.DataFrame], task: str, *levels: str) -> list[str]:
    """As sentences. Those about no task in particular have the task's name empty."""
    notes = rows_of(results, "notes", task, "level", "text")
    return [f"{capitalised(text)}." for text in notes.loc[notes["level"].isin(levels), "text"]]


def level_table(scores: pd.DataFrame, kind: type[Task]) -> pd.DataFrame:
    """A row for each subgroup or fold, with each model's headline score or, if that is withheld, its ranking's."""
    levels = list(scores.columns[1 : scores.columns.get_loc("measure")])
    defined = scores.loc[(scores["model"] == "vote") & scores["value"].notna(), "measure"].tolist()
    measure = kind.headline if kind.headline in defined or not defined else defined[0]
    rows = []
    for names, level in scores[scores["measure"] == measure].groupby(levels, sort=False):
        cells = {f"{row.model}: {measure}": with_bounds(row) for row in level.itertuples()}
        remark = "too few for the intervals to mean much" if level["too_few"].any() else ""
        rows.append(dict(zip(levels, names, strict=True)) | {"patients": level["patients"].max(), **cells, "": remark})
    return pd.DataFrame(rows)


def data_notes(manifest: Manifest) -> list[tuple[str, Note]]:
    """A layer is prepared before its similarity is chosen, so its note cannot know that this one fills no gap."""
    notes = list(manifest.notes())
    unfilled = {name for name, note in notes if note.text in ("jaccard similarity", "gower similarity")}
    words = " and are imputed", ", and the network compares patients on the features known for both"
    return [(name, replace(note, text=note.text.replace(*words)) if name in unfilled else note) for name, note in notes]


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
