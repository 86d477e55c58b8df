"""What goes into the report, section by section."""

import json
from collections.abc import Callable
from typing import Any

import pandas as pd

from psn.explain.cohort_checks import associations
from psn.report import grid_figures, network_figures, review_figures, summary, task_figures
from psn.report.explorer import explorer_data, shown_rows
from psn.report.kinds import renderer_of
from psn.report.methods import methods_paragraph
from psn.report.samples import sample_section
from psn.report.task_figures import Scored
from psn.results.contents import Contents
from psn.tasks.kinds import TASKS

MOST_ROWS = 40
_TABLES = {
    "flow": "Patients",
    "subgroups": "Scores within subgroups",
    "folds": "Scores in each fold",
    "calibration": "Calibration",
    "hazard_ratios": "Hazard ratios",
    "layers": "What each input is worth",
    "presence": "Having a layer, against the outcome",
    "importance": "Important features",
    "low_survival": "Low predicted survival",
    "incidence_by_risk": "Incidence by thirds of the risk",
    "pathways": "Pathways",
    "selected_features": "Selected features",
    "signature": "The signature's features, one by one",
    "enrichment": "Enrichment",
}
_OF_TABLES: dict[str, Callable[[Any, str], Any]] = {
    "decision_curves": review_figures.decision_curves,
    "layers": task_figures.layer_worth,
    "importance": task_figures.importance,
    "weights": task_figures.vote_weights,
}


def sections(study: Contents) -> dict[str, Any]:
    manifest, rows = study.manifest, shown_rows(study)
    censored = [
        column
        for name, task in manifest.tasks.items()
        for column in renderer_of(study, name).censored_columns(task.settings)
    ]
    clinical = study.clinical.drop(columns=censored)
    compared = study.results["grid"]["task"].unique() if manifest.comparison else []
    return {
        "manifest": manifest,
        "protocol": summary.protocol(manifest),
        "tasks": {task: task_section(study, task) for task in manifest.fitted_tasks},
        "grids": {task: _grid(study, task) for task in compared},
        "layers": summary.layer_table(manifest),
        "coverage": _coverage(study),
        "notes": list(manifest.notes()),
        "samples": sample_section(study),
        "associations": associations(clinical),
        "shown": len(rows),
        "explorer": explorer_data(study),
        "network_sizes": summary.network_table(manifest),
        "networks": {name: _network(study, name, clinical) for name in manifest.networks},
        "methods": methods_paragraph(manifest),
        "config": json.dumps(manifest.config, indent=2, ensure_ascii=False),
        "most_rows": MOST_ROWS,
    }


def _coverage(study: Contents) -> pd.DataFrame:
    """How many patients have each combination of layers."""
    ids = study.clinical.index
    has = pd.DataFrame({name: ids.isin(study.layer(name).dropna(how="all").index) for name in study.manifest.layers})
    rows = [[", ".join(has.columns[list(held)]) or "none", count] for held, count in has.value_counts().items()]
    return pd.DataFrame(rows, columns=["layers that they have", "patients"])


def task_section(study: Scored, task: str) -> dict[str, Any]:
    """Of a study or a validation. It shows whichever tables there are."""
    is_scored, kind = (
        task_figures.fitted_task(study, task).scored_patients > 0,
        task_figures.task_entry(study, task).kind,
    )
    renderer = renderer_of(study, task)
    of_kind = renderer.RANKING_FIGURES if task_figures.is_withheld(study, task) else renderer.FIGURES
    drawn: list[Callable[[Any, str], Any]] = [task_figures.models, *of_kind] if is_scored else []
    drawn += [draw for name, draw in _OF_TABLES.items() if review_figures.has_rows(study, name, task)]
    tables = {}
    for name, title in _TABLES.items():
        if name in study.results and len(rows := study.results[name].query("task == @task").drop(columns="task")):
            rows = summary.level_table(rows, TASKS[kind]) if name in ("subgroups", "folds") else rows
            tables[title] = name, rows.sort_values("p_ease", kind="stable") if name == "enrichment" else rows
    return {
        "sentences": plain_summary(study, task),
        "warnings": summary.task_notes(study.results, task, "warning"),
        "review": summary.review_sentences(study.results, task),
        "scores": summary.score_table(study.metrics, task),
        "figures": [draw(study, task) for draw in drawn],
        "tables": tables,
    }


def plain_summary(study: Scored, task: str) -> str:
    """What was predicted, how well, and against the baselines."""
    entry, fitted = task_figures.task_entry(study, task), task_figures.fitted_task(study, task)
    renderer = renderer_of(study, task)
    opening = f"Predicts {renderer.target(entry.settings)}, learnt from {fitted.training_patients} patients."
    if not fitted.scored_patients:
        return f"{opening} It was not scored."
    metrics, kind = study.metrics, TASKS[entry.kind]
    rows = metrics[(metrics["task"] == task) & (metrics["measure"] == kind.headline)].set_index("model")
    value, lower, upper = rows.loc["vote", ["value", "lower", "upper"]]
    if task_figures.is_withheld(study, task):
        opening += " The test patients are a shifted batch, so only their ranking is scored."
        if pd.isna(value):
            return opening
    if pd.isna(value):
        return f"{opening} The held-out patients' outcomes do not allow a score."
    covariates = fitted.baseline_covariates if "clinical" in rows.index else []
    bounds = "" if pd.isna(lower) else f", 95 % interval {lower:.2f}–{upper:.2f}"
    return (
        f"{opening} Among {fitted.scored_patients} patients it had not seen, it {renderer.meaning(value)} "
        f"({kind.headline_name} {value:.2f}{bounds}). "
        + (f"The clinical variables alone reached {rows.loc['clinical', 'value']:.2f}. " if covariates else "")
        + summary.verdict(study.result("comparisons"), task, covariates)
    )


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
    of_tasks = [(draw, task) for task in study.manifest.tasks for draw in renderer_of(study, task).MODULE_FIGURES]
    figures = [network_figures.degrees(study, name), network_figures.heat_map(study, name)]
    if len(modules):
        figures += [draw(study, task, name) for draw, task in of_tasks[:3]]
    return {"figures": figures, "modules": modules}
