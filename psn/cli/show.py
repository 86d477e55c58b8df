"""What the commands print."""

import logging
from pathlib import Path

import pandas as pd

from psn.api import Study
from psn.explain import text
from psn.report import summary
from psn.store.contents import approximations, notes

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


def _table(table: pd.DataFrame) -> None:
    print(text.table(list(table), table.to_numpy(object).tolist()))


def _heading(study: Study) -> None:
    config = study.manifest["config"]
    print(f"{config['title'] or study.path}: {study.manifest['patients']} patients, preset {config['preset']}\n")


def overview(study: Study) -> None:
    _heading(study)
    _table(summary.layer_table(study.manifest))
    _table(summary.network_table(study.manifest))
    for subject, note in notes(study.manifest):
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
    _closing(study)


def comparison(study: Study) -> None:
    _heading(study)
    for task in study.result("grid")["task"].unique():
        print(f"Task {task}: the best cells")
        _table(summary.ranked_cells(study.results, task)[:10])
        print(summary.winner(study.results, task), end="\n\n")
    _closing(study)


def _closing(study: Study) -> None:
    print(summary.protocol(study.manifest))
    if named := approximations(study.manifest):
        print(f"Approximate at this size: {'; '.join(named)}.")
    print(f"Tables: {study.path / 'results'}\nReport: {study.path / 'report.html'}")


def predicted(table: pd.DataFrame, output: Path) -> None:
    print(f"Wrote predictions for {len(table)} patients to {output}")
    for flag, count in table["flags"].str.split(";").explode().value_counts().items():
        if flag:
            remedy = " If they were measured on another scale, use --adapt." if flag.startswith("batch_shift") else ""
            log.warning("%d of them are flagged %s.%s", count, flag, remedy)
