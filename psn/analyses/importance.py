"""Which features drive a task's predictions, how steadily over folds, and which gene sets they belong to."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from psn.analyses.selection import Annotation, annotation_step
from psn.analyses.tables import Tables, labelled
from psn.engine.steps import Step
from psn.pipeline.reasons import Reasons, input_label
from psn.pipeline.similarity_voter import SimilarityVoter
from psn.pipeline.voter import Input
from psn.study.fit_plan import FitPlan

_MOST_ROWS = 2000  # of each input
_LEADING = 20


def importance(fit: FitPlan, task: str) -> Iterator[Step]:
    """Of the stored model, over the graph's nodes. The folds are the outer ones, or else the inner ones."""
    overall = Step(Reasons.importance, fit.reasons_of_nodes(task))
    if len(fit.trials) > 1:
        folds = Step(_importances, *(fit.reasons_of_test_set(trial, task) for trial in fit.trials))
    else:
        plan = fit.final.tasks[task]
        apart = [spec for spec in fit.rosters[task].members("vote") if spec.tags.reads == "blocks" and spec.layers]
        parts = [plan.voter(spec).part for spec in apart[:1]]
        inputs = [step for part in parts for step in (part.fitted, *map(plan.nodes.through, part.inputs))]
        folds = Step(_inner_fold_effects, list(plan.config.layers), *inputs)
    yield Step(_table, task, overall, folds)
    if fit.study.config.enrichment.gene_sets:
        yield Step(_enrichment, task, annotation_step(fit), overall)


def _importances(*folds: Reasons) -> list[pd.Series]:
    return [fold.importance() for fold in folds]


def _inner_fold_effects(layers: list[str], voter: SimilarityVoter | None = None, *inputs: Input) -> list[pd.Series]:
    folds = voter.fold_effects(inputs) if voter and voter.model else []
    return [fold.rename(lambda name: input_label(name, layers), level=0) for fold in folds]


def _table(task: str, overall: pd.Series, folds: list[pd.Series]) -> Tables:
    overall = overall[overall > 0].sort_values(ascending=False, kind="stable").groupby(level=0).head(_MOST_ROWS)
    leading = [overall.index.isin(fold[fold > 0].nlargest(_LEADING).index) for fold in folds]
    table = overall.rename_axis(["input", "feature"]).reset_index(name="importance")
    table.insert(0, "task", task)
    return {"importance": table.assign(share_of_folds=np.mean(leading, axis=0) if leading else np.nan)}


def _enrichment(task: str, annotation: Annotation, overall: pd.Series) -> Tables:
    """Of the most important twentieth of the features that name a gene in a gene set, against all of those."""
    by_layer = [
        pd.Series(values.to_numpy(), annotation.genes(layer, values.droplevel(0).index))
        for layer, values in overall.groupby(level=0)
        if layer in annotation.patterns
    ]
    if not by_layer:
        return {}
    genes = pd.concat(by_layer).groupby(level=0).max()
    genes = genes[genes.index.isin([gene for members in annotation.gene_sets.values() for gene in members])]
    leading = genes[genes > 0].nlargest(max(len(genes) // 20, 5))
    return labelled(
        task, "vote", {"enrichment": annotation.enrichment("important", list(leading.index), list(genes.index))}
    )
