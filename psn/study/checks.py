"""What is checked of a study, once its data are read and before anything is computed. A check changes nothing."""

from collections.abc import Sequence

from psn.config.schema import Config
from psn.errors import Problems, examples
from psn.limits import require_memory
from psn.networks.precomputed import is_dense
from psn.prepare.encoding import Encoder
from psn.prepare.reduction import outcome_read_by
from psn.readers.cohort import Cohort
from psn.study.plan import StudyPlan


def check_tasks(study: StudyPlan, tasks: Sequence[str], problems: Problems) -> None:
    config, cohort = study.config, study.cohort
    for task, training in study.training(tasks, cohort.test).items():
        place = ["tasks", task]
        for problem in config.tasks[task].problems(training, config.vote.folds):
            problems.add(study.fault(place, problem))
        for name, column in cohort.covariates[config.covariates_of(task)].items():
            with problems:
                Encoder().fit(column.drop(cohort.test).to_frame(), "covariates", config.categorical)
            if training.is_restated_by(column):
                problem = f"the covariate {name!r} is its outcome under another name, or follows from it. Leave it out."
                problems.add(study.fault(place, problem))


def suited_to_reductions(config: Config, tasks: Sequence[str]) -> list[str]:
    """Without fitting, a reduction that reads outcomes just builds networks for the tasks that it suits, if any."""
    needed = set(filter(None, (outcome_read_by(layer.reduction) for layer in config.layers.values())))
    return [task for task in tasks if needed <= {config.tasks[task].kind}] or list(tasks)


def check_reductions(study: StudyPlan, tasks: Sequence[str], problems: Problems) -> None:
    for name, layer in study.config.layers.items():
        kind = outcome_read_by(layer.reduction)
        unsuited = [task for task in tasks if study.config.tasks[task].kind != kind]
        if kind and (unsuited or not tasks):
            found = f"not {examples(unsuited)}. Pick tasks with --task" if unsuited else "and there is none. Add one"
            problem = (
                f"the {layer.reduction['name']} reduction needs a {kind} task, {found}, or use `variance` or `pca`."
            )
            problems.add(study.fault(["layers", name], problem))
            return


def check_memory(config: Config, nodes: int, jobs: int, problems: Problems, cohort: Cohort | None = None) -> None:
    """Dense networks and their SNF hold n × n matrices. The counts of how many at once are rough.

    The `cohort` tells which precomputed layers are sparse, even with all their edges.
    """
    layers = len(config.layers)
    has_snf = config.fusion.method == "snf" and layers > 1
    whole = [
        cohort and cohort.layers[name].similarities for name, layer in config.layers.items() if layer.neighbors == "all"
    ]
    dense = sum(has_snf or not given or is_dense(given.weights) for given in whole)
    copies = 2 * dense + 6 * jobs + (3 * layers + 5) * has_snf
    with problems:
        remedy = "Use a sparse one, with `network: {neighbors: 20}`."
        require_memory(bool(dense) * copies * 8.0 * nodes**2, f"A dense network of {nodes} patients", remedy)
