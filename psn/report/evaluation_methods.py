"""The Methods' sentences on how predictions were scored. Each rests on a table that the results hold."""

from collections.abc import Iterable, Iterator

from psn.report.kinds import renderer_of
from psn.report.scored import Scored, fitted_task, is_withheld, rows_of, task_entry
from psn.report.summary import score_table
from psn.report.wording import listed, measure_of
from psn.store.manifest import Manifest

_BASELINES = {
    "no_graph": "the same ensemble without its network-based models",
    "no_reference": "the same ensemble without other cohorts' models",
}
_OF_TABLES = {
    "calibration": "The calibration of probabilities was assessed by the ratio of observed to expected outcomes, and "
    "by logistic regression on the predicted log odds, with inverse probability weights for any censoring.",
    "decision_curves": "Clinical usefulness was assessed by decision curves (Vickers and Elkin, 2006).",
    "hazard_ratios": "Hazard ratios per standard deviation of the predicted risk came from Cox models (Cox, 1972) "
    "among the scored patients, with Wald intervals.",
    "layers": "An input's worth is the loss of performance when held-out patients were predicted without it.",
    "importance": "A feature's importance is its mean absolute contribution to the predictions.",
    "recalibration": "A recalibrated model was fitted to this cohort's outcomes, and is reported apart.",
}


def evaluation_design(manifest: Manifest) -> str:
    if manifest.mode == "none":
        return "The models were fitted, but not evaluated."
    folds, repeats, resamples = manifest.outer_folds, manifest.outer_repeats, manifest.config["evaluation"]["bootstrap"]
    if folds is None:
        design = f"in a test set of {manifest.test_patients} patients"
    elif isinstance(folds, str):
        design = f"by cross-validation over the folds in the variable “{folds}”"
    else:
        design = f"by {f'{repeats} repeats of ' if repeats > 1 else ''}stratified {folds}-fold cross-validation"
    sentences = [f"Performance was estimated {design}."]
    if manifest.mode == "transductive":
        sentences.append(
            "The evaluation was transductive: test patients took part in all steps that read no outcome, and every "
            "step that read one saw training patients only."
        )
    else:
        sentences.append(f"Every step was fitted to training patients only{', anew in each fold' if folds else ''}.")
    if folds and manifest.fit:
        sentences.append("Measures of ranking compare patients within a fold.")
    if resamples:
        sentences.append(
            f"Intervals are 95 % percentile intervals of {resamples} bootstrap resamples of the scored patients (Efron "
            f"and Tibshirani, 1993), widened for small samples{' and for cross-validation' if folds else ''}. "
            "Differences are paired."
        )
    return " ".join(sentences)


def task_evaluation(study: Scored, tasks: Iterable[str]) -> Iterator[str]:
    """What several tasks have in common is said once."""
    scored = [task for task in tasks if fitted_task(study, task).scored_patients]
    for task in scored:
        yield from _of_task(study, task)
    yield from dict.fromkeys(renderer_of(study, task).analysis(study, task) for task in scored)
    yield from (text for name, text in _OF_TABLES.items() if len(study.results.get(name, [])))


def _of_task(study: Scored, task: str) -> Iterator[str]:
    fitted, unit = fitted_task(study, task), task_entry(study, task).settings.get("unit")
    scores = score_table(study, task).set_index("model").loc["vote"]
    measures = [measure_of(key, unit) for key, text in scores.items() if text not in ("", "withheld", "undefined")]
    if names := [measure.name + (f" ({measure.citation})" if measure.citation else "") for measure in measures]:
        yield f"For {task}, {fitted.scored_patients} patients were scored by {listed(names)}."
    for row in rows_of(study.results, "flow", task).itertuples():
        if reason := row.stage.partition("left out: ")[2]:
            yield f"We left out {row.patients} patient{'s' if row.patients > 1 else ''} ({reason})."
    if is_withheld(study, task):
        yield "Since they were a shifted batch, measures of more than their ranking were withheld."
    covariates = fitted.baseline_covariates
    clinical = f"a clinical model of {listed(covariates)}" if covariates else "a model without predictors"
    baselines = [
        (_BASELINES | {"clinical": clinical}).get(name, f"the existing score “{name}”")
        for name in rows_of(study.results, "comparisons", task, "baseline")["baseline"].unique()
    ]
    if baselines:
        yield f"The prediction was compared with {listed(f'with {name}' for name in baselines).removeprefix('with ')}."
