"""What goes into the report, section by section."""

import json
from typing import Any

import pandas as pd

from psn.explain.cohort_checks import associations, suspect_samples
from psn.report import grid_figures, network_figures, summary, task_figures
from psn.report.explorer import explorer_data, shown_rows
from psn.report.methods import methods_paragraph
from psn.store.contents import Contents, notes

_MOST_ROWS = 40
_TABLES = {
    "low_survival": "Low predicted survival",
    "pathways": "Pathways",
    "selected_features": "Selected features",
    "signature": "The signature's features, one by one",
    "enrichment": "Enrichment",
}


def sections(study: Contents) -> dict[str, Any]:
    manifest, rows, sheets = study.manifest, shown_rows(study), study.sheets()
    times = {task["time"] for task in manifest["config"]["tasks"].values()}  # censored, so no plain variable
    clinical = study.clinical.drop(columns=times, errors="ignore")
    compared = study.results["grid"]["task"].unique() if "comparison" in manifest else []
    return {
        "manifest": manifest,
        "protocol": summary.protocol(manifest),
        "tasks": {task: _task(study, task) for task in manifest.get("tasks", {})},
        "grids": {task: _grid(study, task) for task in compared},
        "layers": summary.layer_table(manifest),
        "coverage": _coverage(study),
        "notes": list(notes(manifest)),
        "suspects": suspect_samples(sheets.people["ids"], sheets.layers, rows),
        "associations": associations(clinical),
        "shown": len(rows),
        "explorer": explorer_data(study),
        "network_sizes": summary.network_table(manifest),
        "networks": {name: _network(study, name, clinical) for name in manifest["networks"]},
        "methods": methods_paragraph(manifest),
        "config": json.dumps(manifest["config"], indent=2, ensure_ascii=False),
        "most_rows": _MOST_ROWS,
    }


def _coverage(study: Contents) -> pd.DataFrame:
    """How many patients have each combination of layers."""
    ids = study.clinical.index
    has = pd.DataFrame({name: ids.isin(study.layer(name).dropna(how="all").index) for name in study.manifest["layers"]})
    rows = [[", ".join(has.columns[list(own)]) or "none", count] for own, count in has.value_counts().items()]
    return pd.DataFrame(rows, columns=["layers that they have", "patients"])


def _task(study: Contents, task: str) -> dict[str, Any]:
    entry, figures = study.manifest["tasks"][task], task_figures
    own = (
        [figures.roc, figures.confusion] if entry["kind"] == "label" else [figures.kaplan_meier, figures.predicted_time]
    )
    drawn = [figures.models, *own, figures.calibration] if entry["scored_patients"] else []
    tables = {}
    for name, title in _TABLES.items():
        if name in study.results and len(rows := study.results[name].query("task == @task").drop(columns="task")):
            tables[title] = name, rows.sort_values("p_ease", kind="stable") if name == "enrichment" else rows
    return {
        "sentences": summary.plain_summary(study.manifest, study.results, task),
        "scores": summary.score_table(study.metrics, task),
        "figures": [draw(study, task) for draw in [*drawn, figures.vote_weights]],
        "tables": tables,
    }


def _grid(study: Contents, task: str) -> dict[str, Any]:
    axes, tables = summary.headline_cells(study.results, task)[1], {"grid": summary.ranked_cells(study.results, task)}
    for name in {"grid_differences", "grid_tests"} & study.results.keys():
        rows = study.results[name].query("task == @task").drop(columns=["task", "measure", "note"], errors="ignore")
        tables[name] = rows.sort_values("axis", key=lambda axis: axis.map(axis.value_counts()), kind="stable")
    return {
        "winner": summary.winner(study.results, task),
        "figures": [grid_figures.grid(study, task, axis) for axis in axes],
        "tables": tables,
    }


def _network(study: Contents, name: str, clinical: pd.DataFrame) -> dict[str, Any]:
    modules = network_figures.module_table(study, name, clinical)
    timed = [task for task, own in study.manifest["config"]["tasks"].items() if own["time"] and len(modules)]
    figures = [network_figures.degrees(study, name), network_figures.heat_map(study, name)]
    return {
        "figures": figures + [network_figures.module_survival(study, task, name) for task in timed[:3]],
        "modules": modules,
    }
