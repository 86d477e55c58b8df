"""From a config to a finished store."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from joblib import cpu_count

from psn.errors import InputError, Problems
from psn.files import write_table
from psn.progress import progress_bars
from psn.store.contents import Contents, notes
from psn.store.folder import Store
from psn.study.cohort import read_cohort
from psn.study.config import load_config
from psn.study.runner import StudyPlan
from psn.workspace import Workspace

log = logging.getLogger("psn")

# What each command adds to the networks. It outlasts the other commands while config and data stay the same.
_PARTS = {"results": ("tasks", "trained_on", "flags", "predictor", "results"), "comparison": ("comparison",)}
Command = Literal["build", "run", "compare"]


def launch(
    command: Command,
    source: str | Path | Mapping[str, Any],
    store: Store,
    *,
    report: bool,
    preset: str | None = None,
    tasks: Sequence[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}. Leave it out to use every core.")
    problems, jobs = Problems(), jobs or cpu_count()
    config, fault = load_config(source, preset, problems)
    plan = StudyPlan(config, fault, read_cohort(config, problems), [tasks] if isinstance(tasks, str) else tasks)
    comparison = None
    if command == "compare":
        from psn.study.compare import Comparison

        with problems:
            comparison = Comparison(plan, problems, jobs)
    plan.check(problems, jobs, fit=command == "run")
    if command == "run" and not config.tasks:
        log.warning("The config has no tasks, so only the networks are built.")
    with store.writing():
        with progress_bars(progress) as bars:
            space = Workspace(jobs, bars, store.checkpoints, scheduler)
            manifest = plan.execute(store, space)
            manifest |= _carried_over(
                store, manifest, replaces="comparison" if comparison else "results" * bool(plan.rosters)
            )
            if comparison:
                manifest["comparison"] = comparison.execute(store, space)
        if manifest.keys() & _PARTS:
            _stage_results(Contents(store, manifest), report)
        store.publish(manifest)
    for subject, note in notes(manifest):
        if note.startswith("warning: "):
            log.warning("%s: %s.", subject, note.removeprefix("warning: "))


def _carried_over(store: Store, manifest: dict[str, Any], replaces: str) -> dict[str, Any]:
    """Only `psn run` may drop another command's results, and then it says so."""
    earlier = store.manifest() if store.has_manifest else {}
    kept: dict[str, Any] = {}

    def basis(own: dict[str, Any], part: str) -> list[Any]:
        config = own["config"] | ({"compare": None} if part == "results" else {})
        return [config, own["covariates"], own["outcomes"], own["layers"]]

    for part in (own for own in _PARTS if own in earlier and own != replaces):
        if basis(earlier, part) == basis(manifest, part):
            kept |= {key: earlier[key] for key in _PARTS[part]}
        elif replaces == "results":
            log.warning("The comparison in %s was of another config or other data, and is dropped.", store.path)
        else:
            raise InputError(
                f"{store.path} holds the {part} of another config or other data, which these networks would "
                "not match. Use `psn run` with tasks to replace them, or use another store."
            )
    return kept


def _stage_results(study: Contents, report: bool) -> None:
    """Write the files aside. They move into place with the manifest."""
    from psn.report.page import is_current, write_report

    study.manifest["tables"], staged = list(study.results), study.store.staged
    if report and not is_current(study):
        write_report(study, staged / "report.html")
    for name, table in study.results.items():
        write_table(table.reset_index() if table.index.name else table, staged / "results" / f"{name}.csv")
