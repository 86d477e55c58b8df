"""The figures that every kind of task has."""

import pandas as pd

from psn.errors import InputError
from psn.report.drawing import GREY, Chart, colour, interval_rows, labelled_rows
from psn.report.kinds import renderer_of
from psn.report.scored import Scored, fitted_task, held_out, is_withheld, rows_of, scored_words, task_entry
from psn.report.wording import interval_words, measure_of
from psn.results.contents import Contents
from psn.tasks.kinds import TASKS

_MOST_BARS, _MOST_FEATURES = 25, 15
_SCORE_COLUMNS = ["model", "measure", "value", "lower", "upper"]
_MODELS = {"vote": "the prediction", "no_graph": "without the networks", "no_reference": "without other cohorts"}


def leading_scores(study: Scored, task: str) -> pd.DataFrame:
    """Each model's row of the headline measure or, if that is withheld, of the ranking's."""
    if not fitted_task(study, task).scored_patients:
        raise InputError(f"No patient was scored for the task {task!r}, so there is nothing to plot.")
    rows, measure = rows_of(study.results, "metrics", task), TASKS[task_entry(study, task).kind].headline
    if is_withheld(study, task):
        measure = next(name for name in rows["measure"] if measure_of(name).is_ranking)
    return rows.loc[rows["measure"] == measure, _SCORE_COLUMNS]


def chance_line(figure: Chart, chance: float | None) -> str:
    """Draw it, and give the caption's sentence on it."""
    if chance is None:
        return ""
    figure.axes[0].axvline(chance, color=GREY, lw=0.8, ls="--")
    return f" The dashed line is chance ({chance:.2f})."


def _scores(study: Scored, task: str, title: str, rows: pd.DataFrame, names: list[str], of: str) -> Chart:
    key = rows["measure"].iloc[0]
    figure = interval_rows(title, measure_of(key).name, names, rows, list(rows["model"] == "vote"))
    caption = f"The {measure_of(key).name} of {of} among {scored_words(study, task)}{interval_words(rows)}."
    caption += chance_line(figure, renderer_of(study, task).chance(key, held_out(study, task)))
    return figure.described(caption, rows)


def main_comparison(study: Scored, task: str) -> Chart:
    """The prediction's held-out score beside those of its baselines."""
    rows, baselines = leading_scores(study, task), rows_of(study.results, "comparisons", task, "baseline")["baseline"]
    rows = rows[rows["model"].isin(["vote", *baselines])]
    clinical = "clinical variables alone" if fitted_task(study, task).baseline_covariates else "no predictor"
    names = [(_MODELS | {"clinical": clinical}).get(model, model) for model in rows["model"]]
    figure = _scores(study, task, f"{task}: against the baselines", rows, names, "the prediction and its baselines")
    if len(rows) > 1:
        figure.caption += " Judge a difference by its paired interval in the text, not by the overlap."
    return figure


def models(study: Scored, task: str) -> Chart:
    """Each model's held-out score with its 95 % interval."""
    rows = leading_scores(study, task)
    title = "Models" if len(rows) <= _MOST_BARS else f"The first {_MOST_BARS} of {len(rows)} models"
    return _scores(study, task, title, rows[:_MOST_BARS], list(rows["model"][:_MOST_BARS]), "each model")


def vote_weights(study: Contents, task: str) -> Chart:
    """The weight of each voter in the prediction."""
    fitted_task(study, task)
    rows = study.result("weights").query("task == @task")
    title = "Vote weights" if len(rows) <= _MOST_BARS else f"The largest {_MOST_BARS} of {len(rows)} weights"
    rows = rows.nlargest(_MOST_BARS, "weight")
    figure, axes = labelled_rows(title, "weight", rows["voter"])
    axes.barh(range(len(rows)), rows["weight"], color=colour(0))
    caption = "The weight of each voter in the prediction, learnt from training patients alone."
    return figure.described(caption, rows[["voter", "weight"]])


def layer_worth(study: Contents, task: str) -> Chart:
    """The headline score that held-out patients lose without each input, with its 95 % interval."""
    fitted_task(study, task)
    rows = study.result("layers").query("task == @task").drop(columns="task")
    measure = TASKS[study.manifest.tasks[task].kind].headline_name
    figure = interval_rows(
        "What each input is worth", f"{measure} lost without it", rows["input"], rows, [True] * len(rows)
    )
    figure.axes[0].axvline(0, color=GREY, lw=0.8)
    caption = (
        f"The {measure} that is lost when {scored_words(study, task)} come without one input"
        f"{interval_words(rows, 'paired ')}. Two inputs that say the same are each worth little."
    )
    return figure.described(caption, rows)


def importance(study: Contents, task: str) -> Chart:
    """The features with the largest mean absolute contribution."""
    fitted_task(study, task)
    rows = study.result("importance").query("task == @task").drop(columns="task")[:_MOST_FEATURES]
    names = [f"{feature} ({name})" for feature, name in zip(rows["feature"], rows["input"], strict=True)]
    figure, axes = labelled_rows("Important features", "mean absolute contribution", names)
    axes.barh(range(len(rows)), rows["importance"], color=colour(0))
    caption = (
        f"The {len(rows)} features that move the model's score most, over the patients in the network. They describe "
        "the model, not causes: correlated features share the credit."
    )
    return figure.described(caption, rows)
