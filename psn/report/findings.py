"""A task's results in plain sentences and named scores."""

import pandas as pd

from psn.report import summary
from psn.report.kinds import renderer_of
from psn.report.scored import Scored, fitted_task, held_out, is_withheld, rows_of, task_entry
from psn.report.task_figures import leading_scores
from psn.report.wording import listed, measure_of
from psn.tasks.kinds import TASKS


def plain_summary(study: Scored, task: str) -> str:
    """What was predicted, how well, and against the baselines."""
    entry, fitted, renderer = task_entry(study, task), fitted_task(study, task), renderer_of(study, task)
    opening = f"Predicts {renderer.target(entry.settings)}, learnt from {fitted.training_patients} patients."
    if not fitted.scored_patients:
        return f"{opening} It was not scored."
    rows = leading_scores(study, task).set_index("model")
    measure, value, lower, upper = rows.loc["vote", ["measure", "value", "lower", "upper"]]
    if is_withheld(study, task):
        opening += " The test patients are a shifted batch, so only their ranking is scored; other scores are withheld."
    if pd.isna(value):
        return f"{opening} The held-out patients' outcomes do not allow a score."
    chance, among = renderer.chance(measure, held_out(study, task)), f"Among {fitted.scored_patients} patients"
    bounds = "" if pd.isna(lower) else f", 95 % interval {lower:.2f}{' to ' if lower < 0 else '–'}{upper:.2f}"
    score = f"{measure_of(measure).name} {value:.2f}{bounds}"
    if measure != TASKS[entry.kind].headline:
        return f"{opening} {among} it had not seen, it reached {score}, where chance gives {chance:.2f}."
    covariates = fitted.baseline_covariates if "clinical" in rows.index else []
    return (
        f"{opening} {among} it had not seen, it {renderer.meaning(value, chance)} ({score}). "
        + (f"The clinical variables alone reached {rows.loc['clinical', 'value']:.2f}. " if covariates else "")
        + summary.verdict(study.result("comparisons"), task, covariates)
    )


def reasons(study: Scored, task: str) -> str:
    """What the prediction rests on."""
    sentences, measure = [], TASKS[task_entry(study, task).kind].headline_name
    if len(worth := rows_of(study.results, "layers", task, "lower").dropna(subset="lower")):
        clear = worth[worth["lower"] > 0].sort_values("value", ascending=False)
        losses = [
            f"the input “{row.input}” (by {row.value:.3f}, {row.lower:.3f} to {row.upper:.3f})"
            for row in clear.itertuples()
        ]
        sentences.append(
            f"The {measure} falls without {' or without '.join(losses)}."
            if losses
            else f"Leaving out any one input did not clearly lower the {measure}."
        )
    if len(leading := rows_of(study.results, "importance", task)[:3]):
        names = listed(f"{row.feature} ({row.input})" for row in leading.itertuples())
        sentences.append(f"The model leans most on {names}.")
    return " ".join(sentences)


def shared_model(study: Scored, task: str) -> str:
    """What is lost by the model file of `psn export --model`."""
    for row in rows_of(study.results, "shared_model", task, "loss").dropna(subset="loss").itertuples():
        bounds = "" if pd.isna(row.lower) else f", {-row.upper:+.3f} to {-row.lower:+.3f}"
        return (
            f"The model file that can be shared reaches {measure_of(row.measure).name} {row.shared:.3f}, against "
            f"{row.vote:.3f} for the full model (difference {-row.loss:+.3f}{bounds})."
        )
    return ""


def named_scores(study: Scored, task: str) -> pd.DataFrame:
    """All scores under their names in words, and errors with their unit."""
    settings = task_entry(study, task).settings
    unit = renderer_of(study, task).error_unit(settings)

    def heading(key: str) -> str:
        measure = measure_of(key, settings.get("unit"))
        return f"{measure.name} ({unit})" if measure.is_error else measure.name

    return summary.score_table(study, task).rename(columns=heading)


def brief_scores(study: Scored, task: str) -> tuple[pd.DataFrame, str]:
    """The terminal's table, and a line with the level of chance and the errors' unit."""
    entry, renderer = task_entry(study, task), renderer_of(study, task)
    kind = TASKS[entry.kind]
    scores = summary.score_table(study, task).filter(["model", *kind.brief_measures])
    if not fitted_task(study, task).scored_patients:
        return scores, ""
    remark = f"By chance the {kind.headline_name} is {renderer.chance(kind.headline, held_out(study, task)):.2f}."
    if any(measure_of(key).is_error for key in scores):
        remark += f" Errors are in {renderer.error_unit(entry.settings)}."
    return scores, remark
