"""From a config to a finished store."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from joblib import cpu_count

from psn.errors import InputError
from psn.report.summary import notes
from psn.store.files import replacing, write_table
from psn.store.folder import Store
from psn.study.cohort import read_cohort
from psn.study.config import load_config
from psn.study.progress import progress_bars
from psn.study.runner import StudyPlan

log = logging.getLogger("psn")

_FROM_TASKS = ("tasks", "trained_on", "predictor", "results")


def launch(
    source: str | Path | Mapping[str, Any],
    store: Store,
    *,
    fit: bool,
    preset: str | None,
    tasks: Sequence[str] | None,
    jobs: int | None,
    progress: bool,
) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}. Leave it out to use every core.")
    config, fault = load_config(source, preset)
    plan = StudyPlan(config, fault, read_cohort(config), [tasks] if isinstance(tasks, str) else tasks)
    if fit and not config.tasks:
        log.warning("The config has no tasks, so only the networks are built.")
    with store.writing():
        earlier = store.manifest() if store.has_manifest else {}
        with progress_bars(progress) as bars:
            manifest = plan.execute(store, jobs or cpu_count(), bars, fit=fit)
        if "results" in earlier and "results" not in manifest:
            if any(earlier[key] != manifest[key] for key in ("config", "covariates", "outcomes", "layers")):
                raise InputError(
                    f"{store.path} holds the results of another config or other data, which these networks would "
                    "not match. Use `psn run` with tasks to replace them, or build into another store."
                )
            manifest |= {key: earlier[key] for key in _FROM_TASKS}
        if "results" in manifest:
            _write_results(store, manifest)
        store.publish(manifest)
    for subject, note in notes(manifest):
        if note.startswith("warning: "):
            log.warning("%s: %s.", subject, note.removeprefix("warning: "))


def _write_results(store: Store, manifest: dict[str, Any]) -> None:
    from psn.report.page import render_report

    tables = {name: store.load(key) for name, key in manifest["results"].items()}
    page = render_report(manifest, tables["metrics"], tables["weights"])
    for name, table in tables.items():
        write_table(
            table.reset_index() if table.index.name else table, store.path / "results" / f"{name}.csv"
        )
    with replacing(store.path / "report.html") as aside:
        aside.write_text(page, "utf-8")
