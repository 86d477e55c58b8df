"""The Python interface. The command line is a thin layer over it."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

import pandas as pd

from psn.errors import InputError
from psn.explain.lookup import Lookup
from psn.explain.text import neighbour_rows, page_text
from psn.explain.wording import Wording
from psn.files import write_table
from psn.results.contents import Contents
from psn.store.folder import Store
from psn.store.manifest import Manifest

if TYPE_CHECKING:
    from psn.pipeline.reasons import Reasons
    from psn.report.validation import Validation
    from psn.sharing.predicting import SharedPredictions
    from psn.study.command import Build
    from psn.tasks.vote import Vote

Source: TypeAlias = Any  # a path, a DataFrame, an AnnData, a MuData, or a mapping with `path` and options
ConfigSource: TypeAlias = str | Path | Mapping[str, Any]


class Options(TypedDict, total=False):
    """The keywords of `build`, `run` and `compare`."""

    preset: str | None  # replaces the config's
    tasks: Sequence[str] | None  # run only these
    jobs: int | None  # threads; by default one per core. Results do not depend on it
    scheduler: str | None  # the address of a Dask scheduler, whose workers then do the work
    progress: bool  # bars on stderr; on by default


def build(config: ConfigSource, store: str | Path | None = None, **options: Unpack[Options]) -> "Study":
    """Build a study's networks, node features and subtypes. The parameters are those of `run`."""
    from psn.study.command import Build

    return _launch(Build, config, store, options)


def run(config: ConfigSource, store: str | Path | None = None, **options: Unpack[Options]) -> "Study":
    """Build, fit, evaluate and report.

    Parameters
    ----------
    config
        A YAML file, or the same keys as a mapping, in which DataFrames may stand for paths.
    store
        The folder to keep everything in. By default a temporary one, removed with the result;
        `Study.report` then writes the report on request.
    options
        `preset`, `tasks`, `jobs`, `scheduler` and `progress`: see `psn.api.Options`.
    """
    from psn.analyses.run import Run

    return _launch(Run, config, store, options)


def compare(config: ConfigSource, store: str | Path | None = None, **options: Unpack[Options]) -> "Study":
    """Score the config's `compare` grid; `.result("grid")` is the table. The parameters are those of `run`."""
    from psn.analyses.comparison import Compare

    return _launch(Compare, config, store, options)


def init(*paths: str | Path, output: str | Path) -> str:
    """Look at files or study folders, write a commented config to `output`, and return its text."""
    from psn.config.drafting import write_config

    return write_config(list(map(Path, paths)), Path(output))


def open(store: str | Path) -> "Study | Model":
    """Open a store, or a model file from `Study.export`. This runs no code from it."""
    return Model(Path(store)) if Path(store).is_file() else Study(Store(store))


def _launch(command: type["Build"], config: ConfigSource, store: str | Path | None, options: Options) -> "Study":
    from psn.study.launch import launch

    folder = Store(tempfile.mkdtemp(prefix="psn-") if store is None else store)
    if store is None:
        weakref.finalize(folder, shutil.rmtree, folder.path, ignore_errors=True)
    launch(command, config, folder, partial(_stage_results, folder, report=store is not None), **options)
    return Study(folder)


def _stage_results(store: Store, manifest: Manifest, *, report: bool) -> None:
    """Write the tables and the report aside. They move into place with the manifest."""
    from psn.report.page import is_current, write_report

    study = Contents(store, manifest)
    manifest.tables = list(study.results)
    if report and not is_current(study):
        write_report(study, store.staged / "report.html")
    for name, table in study.results.items():
        write_table(table.reset_index() if table.index.name else table, store.staged / "results" / f"{name}.csv")


class Study(Contents):
    """A finished store. It loads only what is asked for."""

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r}, {self.manifest.patients} patients)"

    def neighbors(
        self,
        patient: str,
        k: int = 10,
        network: str | None = None,
        *,
        layers: Mapping[str, Source] | None = None,
        clinical: Source | None = None,
        exact: bool = False,
    ) -> "Neighbourhood":
        """A patient's nearest nodes, what they share with it and what happened to them.

        Parameters
        ----------
        patient
            A node, a test patient or, with `layers`, a new patient in those tables.
        k
            There are fewer if the patient has fewer edges.
        network
            By default the fused one.
        exact
            For a patient who is no node, compute all twelve centralities by adding it to the graph.
        """
        name, cohort, subjects = self.manifest.network_name(network), self.sheets(network), None
        if layers or (exact and not cohort.people["is_node"][cohort.row_of(str(patient))]):
            from psn.pipeline.newcomers import Newcomers

            # A shift shows only in the whole batch: alone, the patient would get what was withheld.
            flags = [] if layers else cohort.profile(cohort.row_of(str(patient)))["flags"]
            is_shifted = any(flag.startswith("batch_shift:") for flag in flags)
            batch = cohort.people["ids"][~cohort.people["is_node"]] if is_shifted else [patient]
            tables = (layers, clinical) if layers else (self.rows_of(batch), self.clinical.loc[batch])
            subjects = Newcomers(self.store, self.manifest, *tables, only=str(patient)).sheets(name, exact)
        lookup = Lookup(cohort, self.manifest.tasks, subjects)
        return Neighbourhood(Wording(self.store, self.manifest, lookup, name).page(str(patient), k))

    def predict(
        self, layers: Mapping[str, Source], clinical: Source | None = None, *, adapt: bool = False
    ) -> pd.DataFrame:
        """Predictions for new patients, indexed by `sample_id`. Any subset of the layers will do.

        `adapt` maps a batch from another platform onto the training distribution, feature by feature.
        It assumes a similar mix of patients, and makes each one's result depend on the batch.
        """
        from psn.pipeline.newcomers import Newcomers

        fit = self.manifest.fit if self.manifest.subtypes else self._fit()
        newcomers = Newcomers(self.store, self.manifest, layers, clinical, adapt=adapt)
        return newcomers.with_subtypes(newcomers.predictions(fit)[0] if fit else None)

    def explain(
        self, layers: Mapping[str, Source], clinical: Source | None = None, *, adapt: bool = False
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """What `predict` gives, and the reasons: `sample_id`, `task`, `input`, `feature`, `contribution`.

        For each task, a patient's contributions add up to its risk or score.
        """
        from psn.pipeline.newcomers import Newcomers

        fit = self._fit()
        if not all(task.explainer for task in fit.tasks.values()):
            raise InputError(f"{self.path} was written by a psn that kept no reasons. Run the study again to get them.")
        newcomers = Newcomers(self.store, self.manifest, layers, clinical, adapt=adapt)
        predictions, reasons = newcomers.predictions(fit, explain=True)
        return newcomers.with_subtypes(predictions), _reasons_table(reasons)

    def validate(
        self,
        layers: Mapping[str, Source],
        clinical: Source,
        *,
        adapt: bool = False,
        columns: Mapping[str, str] | None = None,
        by: Sequence[str] = (),
        compare_with: Sequence[str] = (),
    ) -> "Validation":
        """Score the locked model on another cohort, whose `clinical` table holds the outcomes. The store is only read.

        `columns` maps a clinical column's name in training to its name there. `by` and `compare_with` add to every
        task's own. The result has `metrics`, `predictions`, `result(name)`, `report(path)` and `write(folder)`.
        """
        from psn.analyses.locked import NewCohort
        from psn.analyses.locked_store import LockedStore
        from psn.report.validation import Validation

        cohort = NewCohort(layers, clinical, columns or {}, adapt)
        return Validation.of(LockedStore(self, self._fit()), cohort, by, compare_with)

    def survival_curves(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """From what `predict` returned, each patient's curve: `task`, `sample_id`, `time`, `survival`."""
        return _curves({name: self.store.load(task.vote) for name, task in self._fit().tasks.items()}, predictions)

    def report(self, path: str | Path) -> None:
        """Write the report, as `run` does into the store."""
        from psn.report.page import write_report

        write_report(self, Path(path))

    def export(
        self,
        output: str | Path,
        *,
        network: str | None = None,
        features: str | None = None,
        attached: bool = False,
        model: bool = False,
    ) -> None:
        """By extension: a network as CSV, GraphML or Cytoscape JSON; features as CSV; everything as h5mu.

        With `model`, a JSON file that predicts and holds no patient. `psn.open` reads it.
        """
        from psn.results.export import export
        from psn.sharing.file import write_model
        from psn.sharing.kept import shared_model

        if not model:
            export(self, Path(output), network, features, attached)
        elif network or features or attached:
            raise InputError("A model file holds no network and no patient. Give --model with --output alone.")
        else:
            write_model(shared_model(self), Path(output))


class Model:
    """A model file. It predicts as its store does, by a weight for each feature, and holds no patient."""

    def __init__(self, path: Path) -> None:
        from psn.sharing.file import read_model

        self.path, self.shared = path, read_model(path)

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r}, tasks {', '.join(self.shared.tasks)})"

    def info(self) -> dict[str, Any]:
        """The model card."""
        return self.shared.card

    def predict(
        self, layers: Mapping[str, Source], clinical: Source | None = None, *, adapt: bool = False
    ) -> pd.DataFrame:
        """See `Study.predict`."""
        return self._applied(layers, clinical, adapt).table()

    def explain(
        self, layers: Mapping[str, Source], clinical: Source | None = None, *, adapt: bool = False
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """See `Study.explain`."""
        applied = self._applied(layers, clinical, adapt)
        return applied.table(), _reasons_table({task: applied.reasons(task) for task in self.shared.tasks})

    def survival_curves(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """See `Study.survival_curves`."""
        return _curves({name: task.vote.vote(task.task) for name, task in self.shared.tasks.items()}, predictions)

    def validate(
        self,
        layers: Mapping[str, Source],
        clinical: Source,
        *,
        adapt: bool = False,
        columns: Mapping[str, str] | None = None,
        by: Sequence[str] = (),
        compare_with: Sequence[str] = (),
    ) -> "Validation":
        """See `Study.validate`."""
        from psn.analyses.locked import NewCohort
        from psn.analyses.locked_file import LockedFile
        from psn.report.validation import Validation

        cohort = NewCohort(layers, clinical, columns or {}, adapt)
        return Validation.of(LockedFile(self.shared), cohort, by, compare_with)

    def _applied(self, layers: Mapping[str, Source], clinical: Source | None, adapt: bool) -> "SharedPredictions":
        from psn.sharing.predicting import SharedPredictions, read_for

        return SharedPredictions(self.shared, read_for(self.shared, layers, clinical), adapt=adapt)


def _reasons_table(reasons: dict[str, "Reasons"]) -> pd.DataFrame:
    table = pd.concat({task: found.table() for task, found in reasons.items()}, names=["task"]).reset_index("task")
    return table[["sample_id", "task", "input", "feature", "contribution"]].reset_index(drop=True)


def _curves(votes: dict[str, "Vote"], predictions: pd.DataFrame) -> pd.DataFrame:
    curves = {}
    for name, vote in votes.items():
        columns = predictions.rename(columns=lambda column, prefix=f"{name}_": column.removeprefix(prefix))
        if (found := vote.curves(columns.loc[:, predictions.columns.str.startswith(f"{name}_")])) is not None:
            curves[name] = found
    if not curves:
        raise InputError("The study has no survival task, so it has no survival curves.")
    return pd.concat(curves, names=["task"]).reset_index("task").reset_index(drop=True)


@dataclass(repr=False)
class Neighbourhood:
    """One patient's page. `data` is what `psn neighbors --json` prints."""

    data: dict[str, Any]

    @property
    def table(self) -> pd.DataFrame:
        """A row per neighbour, nearest first: the edge's weight, the similarity per layer, the clinical columns."""
        return pd.DataFrame(neighbour_rows(self.data) or {"sample_id": [], "similarity": []})

    def to_html(self, path: str | Path) -> None:
        """Write the page as one file, fit to print."""
        from psn.report.page import write_patient_page

        write_patient_page(self.data, Path(path))

    def __repr__(self) -> str:
        return page_text(self.data)
