"""What a fit weighed: its voters, and the gene sets behind the network of pathways."""

from collections.abc import Iterator

import pandas as pd

from psn.analyses.tables import Tables, labelled
from psn.config.schema import PATHWAYS
from psn.engine.steps import Step
from psn.pipeline.pathways import SelectedPathways
from psn.study.fit_plan import FitPlan
from psn.tasks.vote import Vote


def vote_weights(fit: FitPlan, task: str) -> Iterator[Step]:
    yield Step(_weights, task, fit.rosters[task].votes["vote"], fit.vote(fit.described, task).fitted)


def _weights(task: str, voters: list[str], vote: Vote) -> Tables:
    table = pd.DataFrame({"voter": voters, "out_of_fold": vote.performance_, "weight": vote.weights_})
    return labelled(task, "vote", {"weights": table})


def pathway_ranking(fit: FitPlan, task: str) -> Iterator[Step]:
    if fit.study.config.has_pathways:
        plan = fit.described.tasks[task]
        networks = (plan.graph.network(PATHWAYS, outcome).fitted for outcome in [plan.outcome, *plan.fold_outcomes])
        yield Step(_ranking, task, *networks)


def _ranking(task: str, final: SelectedPathways, *in_folds: SelectedPathways) -> Tables:
    """With the share of the inner folds that selected each gene set, which is netDx's feature score."""
    shares = pd.concat([fold.ranking_ for fold in in_folds]).groupby(["layer", "gene_set"])["selected"].mean()
    table = final.ranking_.join(shares.rename("share_of_folds"), on=["layer", "gene_set"])
    return labelled(task, PATHWAYS, {"pathways": table})
