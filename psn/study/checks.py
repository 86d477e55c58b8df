"""What is checked of a study, once its data are read and before anything is computed."""

import numpy as np
import pandas as pd

from psn.errors import Problems, examples
from psn.limits import require_memory
from psn.outcomes import Labels, Outcome, Survival
from psn.prepare.encoding import Encoder
from psn.study.cohort import Cohort
from psn.study.config import Fault
from psn.study.schema import Config


def check_task(config: Config, cohort: Cohort, task: str, outcome: Outcome, fault: Fault, problems: Problems) -> None:
    """`outcome` is the training patients'."""
    place, folds = ["tasks", task], config.vote.folds
    if isinstance(outcome, Survival) and not outcome.event.any():
        problems.add(fault(place, f"none of its {len(outcome.patients)} training patients has an event."))
    if isinstance(outcome, Labels):
        classes, sizes = np.unique(outcome.label, return_counts=True)
        if len(classes) < 2:
            problems.add(
                fault(place, f"it needs two classes, and its training patients have {examples(classes) or 'none'}.")
            )
        elif sizes.min() < folds:
            problem = (
                f"class {str(classes[sizes.argmin()])!r} has {sizes.min()} training patients, too few for {folds} "
                "folds. Merge it with another class, leave its labels empty, or lower `vote: {folds}`."
            )
            problems.add(fault(place, problem))
    for name, column in cohort.covariates[config.covariates_of(task)].items():
        with problems:
            Encoder().fit(column.drop(cohort.test).to_frame(), "covariates")
        if restates(column[outcome.patients], outcome):
            problems.add(fault(place, f"the covariate {name!r} is its outcome under another name. Leave it out."))


def restates(column: pd.Series, outcome: Outcome) -> bool:
    """Whether a column is the label or the event in other codes, or the time in another unit."""
    known = column.notna().to_numpy()
    codes, strata = pd.factorize(column[known])[0], outcome.strata[known]
    if known.sum() < 20:
        return False
    if 1 < len(set(strata)) == len(set(codes)) == len(set(zip(codes, strata, strict=True))):
        return True
    numbers = pd.to_numeric(column[known], errors="coerce")
    return (
        isinstance(outcome, Survival)
        and numbers.nunique() > 10
        and numbers.corr(pd.Series(outcome.time[known], numbers.index)) > 0.9999
    )


def check_memory(config: Config, nodes: int, jobs: int, problems: Problems) -> None:
    """Dense networks and their SNF hold n × n matrices. The counts of how many at once are rough."""
    layers, dense = len(config.layers), sum(layer.neighbors == "all" for layer in config.layers.values())
    copies = 2 * dense + 6 * jobs + (3 * layers + 5) * (config.fusion.method == "snf" and layers > 1)
    with problems:
        remedy = "Use a sparse one, with `network: {neighbors: 20}`."
        require_memory(bool(dense) * copies * 8.0 * nodes**2, f"A dense network of {nodes} patients", remedy)
