"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

from dataclasses import dataclass
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

import psn
from psn.errors import InputError

if TYPE_CHECKING:
    from psn.api import Study

Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]

app = App(
    "psn",
    help="Patient similarity networks: build them, inspect them, predict outcomes on them.",
    default_parameter=Parameter(negative=()),
)


@Parameter(name="*")
@dataclass(kw_only=True)
class RunOptions:
    store: Path
    "The folder to keep everything in."
    preset: str | None = None
    "Use this preset in place of the config's."
    task: Several = None
    "Run only these tasks."
    jobs: int | None = None
    "Threads; by default one per core."
    scheduler: str | None = None
    "The address of a Dask scheduler, whose workers then do the work."

    def keywords(self) -> dict[str, Any]:
        return {
            "store": self.store,
            "preset": self.preset,
            "tasks": self.task,
            "jobs": self.jobs,
            "scheduler": self.scheduler,
        }


@app.command(sort_key=0)
def demo(folder: Path = Path("psn-demo"), /) -> None:
    """Write a simulated cohort and its config, and run it.

    Parameters
    ----------
    folder
        A new or empty folder.
    """
    from psn.cli import show
    from psn.demo import write_demo

    show.results(psn.run(write_demo(folder), folder / "store"))


@app.command(sort_key=0)
def init(*paths: Path, output: Path) -> None:
    """Look at files or a study folder, and write a commented config.

    Parameters
    ----------
    paths
        Tables, or folders of them.
    output
        The config to write.
    """
    print(psn.init(*paths, output=output), end="")


@app.command(sort_key=1)
def build(config: Path, /, *, options: RunOptions) -> None:
    """Build networks and node features, find subtypes, and report.

    Parameters
    ----------
    config
        The study's YAML file.
    """
    from psn.cli import show

    show.overview(psn.build(config, **options.keywords()))


@app.command(sort_key=2)
def run(config: Path, /, *, options: RunOptions) -> None:
    """Build, fit, evaluate and report.

    Parameters
    ----------
    config
        The study's YAML file.
    """
    from psn.cli import show

    study = psn.run(config, **options.keywords())
    (show.results if study.manifest.fit else show.overview)(study)


@app.command(sort_key=2.5)
def compare(config: Path, /, *, options: RunOptions) -> None:
    """Score a grid of pipelines on the same folds, with the statistics between them.

    Parameters
    ----------
    config
        The study's YAML file. Its `compare` section is the grid.
    """
    from psn.cli import show

    show.comparison(psn.compare(config, **options.keywords()))


@app.command(sort_key=3)
def predict(
    store: Path,
    /,
    *,
    layer: Several = None,
    clinical: Path | None = None,
    output: Path,
    curves: Path | None = None,
    explain: Path | None = None,
    adapt: bool = False,
) -> None:
    """Predict outcomes and subtypes for new patients.

    Parameters
    ----------
    store
        A folder that `psn build` or `psn run` wrote, or a model file.
    layer
        NAME=FILE, for each layer that the patients have.
    clinical
        Their covariates.
    output
        The CSV or TSV file to write.
    curves
        Also write each patient's survival curve to this file.
    explain
        Also write what each feature adds to each patient's prediction to this file.
    adapt
        Map a batch from another platform onto the training distribution.
    """
    from psn.cli import show
    from psn.files import write_table

    files = _layer_files(layer)
    inputs = {file.resolve() for file in [store, *files.values(), clinical] if file}
    outputs = [file.resolve() for file in (output, curves, explain) if file]
    if len(set(outputs) - inputs) < len(outputs):
        raise InputError("--output, --curves and --explain must differ from each other and from the input files.")
    study = psn.open(store)
    if explain:
        table, reasons = study.explain(files, clinical, adapt=adapt)
        write_table(reasons, explain)
    else:
        table = study.predict(files, clinical, adapt=adapt)
    if curves:
        write_table(study.survival_curves(table), curves)
    write_table(table.reset_index(), output)
    show.predicted(table, output)


@app.command(sort_key=3.5)
def validate(
    store: Path,
    /,
    *,
    layer: Several = None,
    clinical: Path,
    output: Path,
    adapt: bool = False,
    column: Several = None,
    by: Several = None,
    compare_with: Several = None,
) -> None:
    """Score a locked model on another cohort with known outcomes.

    Parameters
    ----------
    store
        A folder that `psn run` wrote, or a model file. It is not changed.
    layer
        NAME=FILE, for each layer that the cohort has.
    clinical
        Its outcomes and covariates.
    output
        The folder for the tables and the report.
    adapt
        Map a batch from another platform onto the training distribution.
    column
        STORED=THEIRS, for each clinical column that has another name in this cohort.
    by
        Also score within the levels of these columns.
    compare_with
        Also compare with the existing scores or classes in these columns.
    """
    from psn.cli.validate import validate_into

    validate_into(output, store, _layer_files(layer), clinical, adapt, column or [], by or [], compare_with or [])


@app.command(sort_key=4)
def neighbors(
    store: Path,
    patient: str,
    /,
    *,
    k: Annotated[int, Parameter(name="-k")] = 10,
    network: str | None = None,
    layer: Several = None,
    clinical: Path | None = None,
    exact: bool = False,
    json: bool = False,
    html: Path | None = None,
) -> None:
    """Show who is like a patient, why, and what happened to them.

    Parameters
    ----------
    store
        A folder that `psn build` or `psn run` wrote.
    patient
        The ID of a training or test patient, or of a new one in the --layer files.
    k
        How many neighbours to list.
    network
        A layer's name; by default the fused network.
    layer
        NAME=FILE, for each layer that a new patient has.
    clinical
        A new patient's covariates.
    exact
        For a test or new patient, compute all twelve centralities by adding it to the graph.
    json
        Print JSON.
    html
        Also write the page to this file, fit to print.
    """
    from psn.cli.patient import look_up, show_page

    if layer or exact:
        page = (
            _study(store)
            .neighbors(patient, k, network, layers=_layer_files(layer), clinical=clinical, exact=exact)
            .data
        )
    else:
        page = look_up(store, patient, k, network)
    show_page(page, k, as_json=json, html=html)


@app.command(sort_key=5)
def export(
    store: Path,
    /,
    *,
    network: str | None = None,
    features: str | None = None,
    attached: bool = False,
    model: bool = False,
    output: Path,
) -> None:
    """Write a network, its node features, the whole graph, or a model to share.

    Parameters
    ----------
    store
        A folder that `psn build` or `psn run` wrote.
    network
        The network whose edges to write.
    features
        The network whose features to write; NETWORK.FEATURIZER for one featurizer's.
    attached
        Add the test patients, who are attached to the network and are not its nodes.
    model
        Write a model that holds no patient, as .json.
    output
        Its extension sets the format: .csv or .tsv; for a network also .graphml or .cyjs; .h5mu for everything.
    """
    _study(store).export(output, network=network, features=features, attached=attached, model=model)
    if model:
        from psn.cli import show

        show.card(psn.open(output).info())


@app.command(sort_key=6)
def info(store: Path, /, *, json: bool = False) -> None:
    """Describe a store or a model file.

    Parameters
    ----------
    store
        A folder that `psn build` or `psn run` wrote, or a model file.
    json
        Print JSON.
    """
    from psn.api import Study
    from psn.cli import show

    study = psn.open(store)
    if json:
        print(dumps(study.info(), indent=2))
    elif isinstance(study, Study):
        show.overview(study)
    else:
        show.card(study.info())


@app.command(sort_key=7)
def schema() -> None:
    """Print the JSON schema of a config, for editors."""
    from importlib import resources

    print((resources.files("psn.configs") / "schema.json").read_text("utf-8"), end="")


def _study(store: Path) -> "Study":
    from psn.api import Study

    if not isinstance(study := psn.open(store), Study):
        raise InputError(f"{store} is a model file, which holds no patient and no network. Give its store.")
    return study


def _layer_files(arguments: list[str] | None) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for given in arguments or []:
        name, _, file = given.partition("=")
        if not file or name in files:
            raise InputError(f"--layer {given}: write NAME=FILE, once for each layer.")
        files[name] = Path(file).expanduser()
    return files
