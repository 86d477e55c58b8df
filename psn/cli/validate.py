"""`psn validate`: its arguments, and what it prints."""

from pathlib import Path

import psn
from psn import terminal
from psn.errors import InputError
from psn.report import summary
from psn.report.findings import brief_scores
from psn.report.validation import Validation, replaceable


def validate_into(
    output: Path,
    store: Path,
    layers: dict[str, Path],
    clinical: Path,
    adapt: bool,
    renamed: list[str],
    by: list[str],
    compare_with: list[str],
) -> None:
    columns: dict[str, str] = {}
    for given in renamed:
        stored, _, theirs = given.partition("=")
        if not stored or not theirs or stored in columns:
            raise InputError(f"--column {given}: write STORED=THEIRS, once for each column.")
        columns[stored] = theirs
    if {file.resolve() for file in replaceable(output)} & {file.resolve() for file in [*layers.values(), clinical]}:
        raise InputError(f"{output} holds an input file that the results would replace. Choose another folder.")
    found = psn.open(store).validate(layers, clinical, adapt=adapt, columns=columns, by=by, compare_with=compare_with)
    found.write(output)
    _show(found)
    print(f"Tables: {output}\nReport: {output / 'report.html'}")


def _show(found: Validation) -> None:
    for name, task in found.tasks.items():
        scores, remark = brief_scores(found, name)
        print(f"Task {name}: {task.scored_patients} of {len(found.predictions)} patients scored")
        print(terminal.table(list(scores), scores.to_numpy(object).tolist()))
        verdict = summary.verdict(found.result("comparisons"), name, task.baseline_covariates)
        sentences = filter(None, [remark, verdict, *summary.review_sentences(found.results, name)])
        print(*map(terminal.cell, sentences), sep="\n", end="\n\n")
