"""What the commands print."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from psn import terminal
from psn.api import Study
from psn.notes import as_sentences
from psn.report import summary
from psn.settings import listed

log = logging.getLogger("psn")

_MOST_MODELS = 20  # the rest are in metrics.csv and the report
_REMARKS = {
    "batch_shift": " Only their ranking is given: probabilities, labels and times are left empty. If they were "
    "measured on another scale, use --adapt.",
    "other_scale": " That input is not used. Give it in the training data's unit, and logged only if those were.",
}


def _table(table: pd.DataFrame) -> None:
    print(terminal.table(list(table), table.to_numpy(object).tolist()))


def _heading(study: Study) -> None:
    manifest = study.manifest
    print(f"{manifest.title or study.path}: {manifest.patients} patients, preset {manifest.preset}\n")


def overview(study: Study) -> None:
    _heading(study)
    _table(summary.layer_table(study.manifest))
    _table(summary.network_table(study.manifest))
    for subject, note in study.manifest.notes():
        print(f"{subject}: {note}")
    _subtypes(study)
    if study.manifest.fit:
        print(f"\nFitted tasks: {', '.join(study.manifest.fitted_tasks)}. {summary.protocol(study.manifest)}")


def _subtypes(study: Study) -> None:
    if study.manifest.subtypes:
        print(f"Subtypes: {as_sentences(study.manifest.subtypes.notes)}", end="\n\n")


def results(study: Study) -> None:
    from psn.report.findings import brief_scores  # not at the top, where `psn info` would wait for matplotlib

    _heading(study)
    for task in study.metrics["task"].unique():
        scores, remark = brief_scores(study, task)
        more = f" (the first {_MOST_MODELS} of {len(scores)} models)" if len(scores) > _MOST_MODELS else ""
        print(f"Task {task}{more}")
        _table(scores[:_MOST_MODELS])
        if remark:
            print(terminal.cell(remark))
        if "comparisons" in study.manifest.tables:
            print(
                summary.verdict(
                    study.result("comparisons"), task, study.manifest.fitted_tasks[task].baseline_covariates
                ),
                *summary.review_sentences(study.results, task),
                *summary.task_notes(study.results, task, "warning"),
                sep="\n",
                end="\n\n",
            )
    _subtypes(study)
    _closing(study)


def comparison(study: Study) -> None:
    from psn.report.grid_summary import ranked_cells, winner

    _heading(study)
    for task in study.result("grid")["task"].unique():
        print(f"Task {task}: the best cells")
        _table(ranked_cells(study.results, task)[:10])
        print(terminal.cell(winner(study, task)), end="\n\n")
    _closing(study)


def _closing(study: Study) -> None:
    print(summary.protocol(study.manifest))
    if named := study.manifest.approximations:
        print(f"Approximate at this size: {'; '.join(named)}.")
    print(f"Tables: {study.path / 'results'}\nReport: {study.path / 'report.html'}")


def card(model_card: dict[str, Any]) -> None:
    for heading, content in model_card.items():
        lines = [f"{name}: {text}" for name, text in content.items()] if isinstance(content, dict) else listed(content)
        for line in lines:
            print(f"{heading.replace('_', ' ').capitalize()}: {terminal.cell(line)}")


def predicted(table: pd.DataFrame, output: Path) -> None:
    print(f"Wrote predictions for {len(table)} patients to {output}")
    for flag, count in table["flags"].str.split(";").explode().value_counts().items():
        if flag:
            log.warning("%d of them are flagged %s.%s", count, flag, _REMARKS.get(flag.partition(":")[0], ""))
    if "subtype" in table and (count := table["subtype"].isna().sum()):
        print(f"{count} of them get no subtype: they are like none, or have no layer that can tell.")
    if "missing_features" in table and len(lacking := table.loc[table["missing_features"] != "", "missing_features"]):
        print(f"{len(lacking)} of them lack features. {terminal.cell(lacking.index[0])} lacks, of {lacking.iloc[0]}.")
