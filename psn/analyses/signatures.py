"""SVR-NB's account of a signature, for every voter whose model searches for one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from psn.analyses.evaluation import metric_rows, score, scorer_step
from psn.analyses.selection import Annotation, annotation_step, selection_step, whole_layers
from psn.analyses.tables import METRIC_COLUMNS, Tables, labelled, stacked
from psn.engine.steps import Step
from psn.explain.signature import coexpressed, median_split
from psn.pipeline.voter import Input, Voter
from psn.pipeline.voter_spec import VoterSpec
from psn.pipeline.voting import fit_voter
from psn.prepare.layer import Profiles
from psn.study.fit_plan import FitPlan
from psn.study.task_plan import TaskPlan
from psn.tasks.base import HeldOut
from psn.tasks.label.outcome import Labels
from psn.tasks.label.task import LabelTask
from psn.tasks.survival.outcome import Survival


def signatures(fit: FitPlan, task: str) -> Iterator[Step]:
    """A signature is examined among the test patients of a fixed split, and otherwise among the training patients."""
    plan = fit.described.tasks[task]
    for spec in fit.rosters[task].voters.values():
        if not spec.searches:
            continue
        part, selected = plan.voter(spec).part, selection_step(plan, spec)
        if len(fit.trials) == 1:
            who, patients, outcome = "test", fit.described.patients, fit.study.tested(task)
        else:
            who, patients, outcome = "training", plan.nodes, plan.training
        examined = Step.given(outcome, is_outcome=True), who, *map(patients.through, part.inputs)
        yield Step(_median_splits, task, part.fitted, selected, *examined)
        yield Step(_coexpression, task, spec, annotation_step(fit), selected, *whole_layers(plan, spec.layers))
        yield from _risk_classifier(fit, task, spec)
        yield Step(_search_fitness, task, "search_fitness", part.fitted)
        if permuted := list(_permuted_searches(plan, spec)):
            yield Step(_search_fitness, task, "search_fitness_permuted", *permuted)


def _risk_classifier(fit: FitPlan, task: str, spec: VoterSpec) -> Iterator[Step]:
    """Each test set meets the classifier on the signature that was chosen without it."""
    tested = fit.study.tested(task)
    assert isinstance(tested, Survival)  # only survival models search
    if not tested.has_two_groups:
        return
    test_sets = []
    for trial in fit.trials:
        plan = trial.tasks[task]
        part = plan.voter(spec).part
        inputs = [*map(plan.nodes.through, part.inputs), *map(trial.patients.through, part.inputs)]
        test_sets.append(Step(_classify_subgroup, part.fitted, plan.outcome, trial.test, *inputs))
    scorer = scorer_step(fit.study.config, LabelTask(label="subgroup"), _subgroup_labels(tested))
    yield Step(metric_rows, task, f"{spec.name}.naive_bayes", Step(score, scorer, *test_sets, stage="scores"))


def _permuted_searches(plan: TaskPlan, spec: VoterSpec) -> Iterator[Step]:
    assert isinstance(plan.training, Survival)
    for permutation in range(plan.config.evaluation.permutations):
        order = np.random.default_rng([plan.config.seed, permutation]).permutation(len(plan.training.patients))
        outcome = Step.given(plan.training.permuted(order), is_outcome=True)
        inputs = map(plan.nodes.through, plan.inputs(spec, outcome))
        yield Step(fit_voter, spec, plan.config.seed, outcome, None, *inputs, stage="voters", keep=True)


def _search_fitness(task: str, measure: str, *voters: Voter) -> Tables:
    mean = np.mean([voter.model.search_fitness_ if voter.model else np.nan for voter in voters])
    return {"metrics": pd.DataFrame([[task, voters[0].spec.name, measure, mean, np.nan, np.nan]], None, METRIC_COLUMNS)}


def _median_splits(
    task: str, voter: Voter, selected: pd.DataFrame, outcome: Survival, who: str, *inputs: Profiles
) -> Tables:
    """Each signature feature split at its median, among these patients."""
    by_name, rows, curves = dict(zip(voter.spec.input_names, inputs, strict=True)), [], []
    for name, feature in zip(selected["input"], selected["feature"], strict=True):
        values = (by_name.get(name) or by_name[""]).values[feature].dropna()
        if len((known := outcome.among(values.index)).patients):
            row, curve = median_split(values[known.patients].to_numpy(), known)
            key = {"input": name, "feature": feature, "patients": who}
            rows.append(key | row)
            curves.append(pd.DataFrame(key, curve.index).assign(**curve))
    return labelled(task, voter.spec.name, {"signature": pd.DataFrame(rows), "signature_curves": stacked(*curves)})


def _coexpression(
    task: str, spec: VoterSpec, annotation: Annotation, selected: pd.DataFrame, *layers: Profiles
) -> Tables:
    """Each signature feature's partners in its whole layer, and their enrichment."""
    pairs, enrichments = [], []
    for name, layer in zip(spec.layers, layers, strict=True):
        features = [feature for feature in selected["feature"][selected["input"] == name] if feature in layer.values]
        candidates = annotation.genes(name, layer.values.columns)
        for feature, partners in coexpressed(layer.values, features).items():
            columns = {"input": name, "feature": feature, "partner": partners.index, "correlation": partners.to_numpy()}
            pairs.append(pd.DataFrame(columns))
            genes = annotation.genes(name, partners.index)
            enrichments.append(annotation.enrichment(f"coexpressed with {feature}", genes, candidates))
    return labelled(task, spec.name, {"coexpression": stacked(*pairs), "enrichment": stacked(*enrichments)})


def _classify_subgroup(voter: Voter, outcome: Survival, test: pd.Index, *inputs: Input) -> HeldOut:
    """SVR-NB's risk classifier: Gaussian naive Bayes for the subgroup, on this voter's signature.

    The first half of `inputs` are the training patients', the second half the test patients'.
    """
    from sklearn.naive_bayes import GaussianNB

    half, labels, signature = len(inputs) // 2, _subgroup_labels(outcome), voter.model.signature_
    model = GaussianNB().fit(voter.filled(inputs[:half], labels.patients)[:, signature], labels.label)
    probabilities = model.predict_proba(voter.filled(inputs[half:], test)[:, signature])
    table = pd.DataFrame(probabilities, test, [f"prob_{name}" for name in model.classes_])
    return HeldOut(table.assign(label=model.classes_[probabilities.argmax(axis=1)]))


def _subgroup_labels(outcome: Survival) -> Labels:
    known = outcome.subgroup >= 0
    labels = np.where(outcome.subgroup[known] == 1, "subgroup", "rest")
    return Labels(outcome.patients[known], outcome.group[known], labels)
