"""What the commands print."""

import json
import logging
from pathlib import Path
from typing import Any

import pandas as pd

from psn.api import Study
from psn.report import summary

log = logging.getLogger("psn")

_MOST_MODELS = 20  # the rest are in metrics.csv and the report
_HEADLINE = [
    "model",
    "c_index",
    "integrated_brier",
    "squared_correlation",
    "mean_absolute_error",
    "search_fitness",
    "search_fitness_permuted",
    "accuracy",
    "balanced_accuracy",
    "mcc",
    "auc",
]


def as_json_text(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def _table(table: pd.DataFrame) -> None:
    cells = table.map(lambda cell: "" if pd.isna(cell) else f"{cell:.3g}" if isinstance(cell, float) else str(cell))
    rows = [list(table.columns), *cells.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print()


def _heading(study: Study) -> None:
    config = study.manifest["config"]
    print(f"{config['title'] or study.path}: {study.manifest['patients']} patients, preset {config['preset']}\n")


def overview(study: Study) -> None:
    _heading(study)
    _table(summary.layer_table(study.manifest))
    _table(summary.network_table(study.manifest))
    for subject, note in summary.notes(study.manifest):
        print(f"{subject}: {note}")
    if "tasks" in study.manifest:
        print(f"\nFitted tasks: {', '.join(study.manifest['tasks'])}. {summary.protocol(study.manifest)}")


def results(study: Study) -> None:
    _heading(study)
    metrics = study.metrics
    for task in metrics["task"].unique():
        scores = summary.score_table(metrics, task).filter(_HEADLINE)
        more = f" (the first {_MOST_MODELS} of {len(scores)} models)" if len(scores) > _MOST_MODELS else ""
        print(f"Task {task}{more}")
        _table(scores[:_MOST_MODELS])
        if "comparisons" in study.manifest["tables"]:
            print(summary.verdict(study.result("comparisons"), task), end="\n\n")
    print(summary.protocol(study.manifest))
    print(f"Tables: {study.path / 'results'}\nReport: {study.path / 'report.html'}")


def predicted(table: pd.DataFrame, output: Path) -> None:
    print(f"Wrote predictions for {len(table)} patients to {output}")
    for flag, count in table["flags"].str.split(";").explode().value_counts().items():
        if flag:
            remedy = " If they were measured on another scale, use --adapt." if flag.startswith("batch_shift") else ""
            log.warning("%d of them are flagged %s.%s", count, flag, remedy)


def neighbours(patient: str, table: pd.DataFrame, k: int, *, as_json: bool) -> None:
    if len(table) < k:
        log.warning("%s has only %d neighbours in this network.", patient, len(table))
    if as_json:
        records = table.astype(object).where(table.notna(), None).to_dict("records")
        as_json_text({"patient": patient, "neighbors": records})
    else:
        _table(table)
