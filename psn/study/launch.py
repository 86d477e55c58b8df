"""From a config to a finished store."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from joblib import cpu_count

from psn.config.loading import load_config
from psn.engine.progress import progress_bars
from psn.engine.running import Runner
from psn.engine.workspace import Workspace
from psn.errors import InputError, Problems
from psn.readers.cohort import read_cohort
from psn.store.folder import Store
from psn.store.manifest import Manifest
from psn.study.checks import check_memory, check_reductions
from psn.study.command import Build
from psn.study.plan import StudyPlan
from psn.study.subtype_plan import check_subtypes

log = logging.getLogger("psn")


def launch(
    command_class: type[Build],
    source: str | Path | Mapping[str, Any],
    store: Store,
    write_files: Callable[[Manifest], None],
    *,
    preset: str | None = None,
    tasks: Sequence[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> None:
    """Check everything, compute, and publish. `write_files` puts what goes with a manifest into `store.staged`."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}. Leave it out to use every core.")
    problems, jobs = Problems(), jobs or cpu_count()
    config, fault = load_config(source, preset, problems)
    cohort = read_cohort(config, config.enrichment.gene_sets, problems)
    study = StudyPlan(config, fault, cohort, [tasks] if isinstance(tasks, str) else tasks)
    with problems:
        command = command_class(study, jobs, problems)
        check_reductions(study, command.tasks, problems)
    check_subtypes(study, problems)
    check_memory(config, len(study.graph.node_ids), jobs, problems, cohort)
    problems.check()
    with store.writing():
        with progress_bars(progress) as bars:
            manifest = command.execute(Runner(store, Workspace(jobs, bars, store.checkpoints, scheduler)))
        write_files(manifest)
        store.publish(manifest)
    for subject, note in manifest.notes():
        if note.level == "warning":
            log.warning("%s: %s.", subject, note.text)
