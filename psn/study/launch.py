"""From a config to a finished store."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from joblib import cpu_count

from psn.errors import InputError, Problems
from psn.files import write_table
from psn.progress import progress_bars
from psn.report.summary import notes
from psn.store.contents import Contents
from psn.store.folder import Store
from psn.study.cohort import read_cohort
from psn.study.config import load_config
from psn.study.runner import StudyPlan
from psn.workspace import Workspace

log = logging.getLogger("psn")

_FROM_TASKS = ("tasks", "trained_on", "flags", "predictor", "results")


def launch(
    source: str | Path | Mapping[str, Any],
    store: Store,
    *,
    fit: bool,
    report: bool,
    preset: str | None,
    tasks: Sequence[str] | None,
    jobs: int | None,
    progress: bool,
) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}. Leave it out to use every core.")
    problems, jobs = Problems(), jobs or cpu_count()
    config, fault = load_config(source, preset, problems)
    plan = StudyPlan(config, fault, read_cohort(config, problems), [tasks] if isinstance(tasks, str) else tasks)
    plan.check(problems, jobs, fit=fit)
    if fit and not config.tasks:
        log.warning("The config has no tasks, so only the networks are built.")
    with store.writing():
        earlier = store.manifest() if store.has_manifest else {}
        with progress_bars(progress) as bars:
            manifest = plan.execute(store, Workspace(jobs, bars, store.checkpoints))
        if "results" in earlier and "results" not in manifest:
            if any(earlier[key] != manifest[key] for key in ("config", "covariates", "outcomes", "layers")):
                raise InputError(
                    f"{store.path} holds the results of another config or other data, which these networks would "
                    "not match. Use `psn run` with tasks to replace them, or build into another store."
                )
            manifest |= {key: earlier[key] for key in _FROM_TASKS}
        if "results" in manifest:
            _stage_results(Contents(store, manifest), report)
        store.publish(manifest)
    for subject, note in notes(manifest):
        if note.startswith("warning: "):
            log.warning("%s: %s.", subject, note.removeprefix("warning: "))


def _stage_results(study: Contents, report: bool) -> None:
    """Write the files aside. They move into place with the manifest."""
    from psn.report.page import is_current, write_report

    study.manifest["tables"], staged = list(study.results), study.store.staged
    if report and not is_current(study):
        write_report(study, staged / "report.html")
    for name, table in study.results.items():
        write_table(table.reset_index() if table.index.name else table, staged / "results" / f"{name}.csv")
