"""What goes into the report, section by section."""

import json
from collections.abc import Callable
from typing import Any

import pandas as pd

from psn.explain.cohort_checks import associations
from psn.report import findings, grid_figures, grid_summary, network_figures, review_figures, summary, task_figures
from psn.report.explorer import explorer_data, shown_rows
from psn.report.kinds import renderer_of
from psn.report.methods import study_methods
from psn.report.model_texts import voter_inputs, voter_model
from psn.report.samples import sample_section
from psn.report.scored import Scored, fitted_task, is_withheld, rows_of, task_entry, why_untestable
from psn.report.steps_run import StepsRun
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
_TESTS_OF_RISK_GROUPS = {"low_survival": ["chi_square", "p", "p_adjusted"], "incidence_by_risk": ["gray_p"]}
# Figures by the table that they need.
_Drawings = dict[str, Callable[[Any, str], Any]]
_OF_USE: _Drawings = {"decision_curves": review_figures.decision_curves}
_OF_REASONS: _Drawings = {"layers": task_figures.layer_worth, "importance": task_figures.importance}
_OF_VOTE: _Drawings = {"weights": task_figures.vote_weights}


def sections(study: Contents) -> dict[str, Any]:
    manifest, rows, steps = study.manifest, shown_rows(study), StepsRun(study)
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
        "tasks": {task: task_section(study, task) | {"voters": _voters(steps, task)} for task in manifest.fitted_tasks},
        "grids": {task: _grid(study, task) for task in compared},
        "layers": summary.layer_table(manifest),
        "coverage": _coverage(study),
        "notes": summary.data_notes(manifest),
        "samples": sample_section(study),
        "associations": associations(clinical),
        "shown": len(rows),
        "explorer": explorer_data(study),
        "network_sizes": summary.network_table(manifest),
        "networks": {name: _network(study, name, clinical) for name in manifest.networks},
        "methods": study_methods(steps),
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
    is_scored, renderer = fitted_task(study, task).scored_patients > 0, renderer_of(study, task)
    of_kind = renderer.RANKING_FIGURES if is_withheld(study, task) else renderer.FIGURES

    def of_tables(drawings: _Drawings) -> list[Any]:
        return [draw(study, task) for name, draw in drawings.items() if len(rows_of(study.results, name, task))]

    has_voters = is_scored and isinstance(study, Contents)  # a validation's models are all in the main comparison
    return {
        "sentences": findings.plain_summary(study, task),
        "comparison": task_figures.main_comparison(study, task) if is_scored else None,
        "warnings": summary.task_notes(study.results, task, "warning"),
        "review": summary.review_sentences(study.results, task),
        "figures": [draw(study, task) for draw in of_kind if is_scored] + of_tables(_OF_USE),
        "reasons": findings.reasons(study, task),
        "reason_figures": of_tables(_OF_REASONS),
        "shared_model": findings.shared_model(study, task),
        "model_figures": ([task_figures.models(study, task)] if has_voters else []) + of_tables(_OF_VOTE),
        "scores": findings.named_scores(study, task),
        "tables": {name: _table(study, task, name) for name in _TABLES if len(rows_of(study.results, name, task))},
    }


def _table(study: Scored, task: str, name: str) -> dict[str, Any]:
    rows, remark = rows_of(study.results, name, task).drop(columns="task"), ""
    if name in ("subgroups", "folds"):
        rows = summary.level_table(rows, TASKS[task_entry(study, task).kind])
    elif name == "enrichment":
        rows = rows.sort_values("p_ease", kind="stable")
        remark = "These p-values take genes as independent, which they are not. Use them to rank the sets."
    elif name in _TESTS_OF_RISK_GROUPS and (reason := why_untestable(study, task)):
        rows = rows.drop(columns=_TESTS_OF_RISK_GROUPS[name], errors="ignore")
        remark = f"There is no p-value, since {reason}."
    return {"title": _TABLES[name], "rows": rows, "remark": remark}


def _voters(steps: StepsRun, task: str) -> pd.DataFrame:
    rows = [[spec.name, voter_model(spec), voter_inputs(spec)] for spec in steps.voters(task)]
    return pd.DataFrame(rows, columns=["voter", "model", "reads"])


def _grid(study: Contents, task: str) -> dict[str, Any]:
    cells, axes = grid_summary.headline_cells(study.results, task)
    tables = {"grid": grid_summary.ranked_cells(study.results, task)}
    for name in {"grid_differences", "grid_tests"} & study.results.keys():
        # The tests' p takes cells as independent, though all share their patients.
        rows = rows_of(study.results, name, task).drop(columns=["task", "measure", "note", "p"], errors="ignore")
        tables[name] = rows.sort_values("axis", key=lambda axis: axis.map(axis.value_counts()), kind="stable")
    is_scored = cells["value"].notna().any()
    return {
        "winner": grid_summary.winner(study, task),
        "best": grid_figures.best_pipelines(study, task) if is_scored else None,
        "figures": [grid_figures.grid(study, task, axis) for axis in axes if is_scored],
        "tables": tables,
    }


def _network(study: Contents, name: str, clinical: pd.DataFrame) -> dict[str, Any]:
    modules = network_figures.module_table(study, name, clinical)
    of_tasks = [(draw, task) for task in study.manifest.tasks for draw in renderer_of(study, task).MODULE_FIGURES]
    figures = [network_figures.degrees(study, name), network_figures.heat_map(study, name)]
    if len(modules):
        figures += [draw(study, task, name) for draw, task in of_tasks[:3]]
    return {"figures": figures, "modules": modules}
