"""The result tables. Only here do the test patients' outcomes come in."""

from typing import Any

import numpy as np
import pandas as pd

from psn.measures.bootstrap import interval
from psn.measures.classification import label_scores
from psn.measures.concordance import concordance
from psn.outcomes import Labels, Outcome, time_and_event
from psn.study.fitting import rows_of
from psn.study.parts import Prediction

METRIC_COLUMNS = ["task", "model", "measure", "value", "lower", "upper"]


def held_out(prediction: Prediction, patients: pd.Index) -> pd.DataFrame:
    return rows_of(prediction.columns, patients)


def score_model(
    task: str, model: str, outcome: Outcome, counts: np.ndarray, *folds: pd.DataFrame
) -> list[list[Any]]:
    """Rows of metrics.csv. The outer folds' predictions are pooled."""
    table = pd.concat(folds).loc[outcome.patients]
    if isinstance(outcome, Labels):
        scores = _label_scores(outcome, table, counts)
    else:
        scores = {"c_index": concordance(*time_and_event(outcome.y), table["risk"].to_numpy(), counts)}
    return [[task, model, measure, *interval(values)] for measure, values in scores.items()]


def _label_scores(outcome: Labels, table: pd.DataFrame, counts: np.ndarray) -> dict[str, np.ndarray]:
    classes = [column.removeprefix("prob_") for column in table if column.startswith("prob_")]
    codes = pd.Index([*classes, *sorted(set(outcome.label) - set(classes))])
    probabilities = table[[f"prob_{name}" for name in classes]].fillna(0).to_numpy()
    return label_scores(
        codes.get_indexer(outcome.label), codes.get_indexer(table["label"]), probabilities, counts
    )


def metrics_table(*rows: list[list[Any]]) -> pd.DataFrame:
    return pd.DataFrame([row for some in rows for row in some], columns=METRIC_COLUMNS)


def predictions_table(*tables: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(tables).sort_index() if tables else pd.DataFrame(index=pd.Index([], name="sample_id"))


def blank_known(table: pd.DataFrame, trained_on: dict[str, pd.Index], *votes: Prediction) -> pd.DataFrame:
    """Of the training patients' predictions, only those for a task in which their outcome is unknown."""
    table = table.copy()
    wanted = np.zeros(len(table), bool)
    for (task, known), vote in zip(trained_on.items(), votes, strict=True):
        trained = table.index.isin(known)
        for column in vote.columns:
            table[f"{task}_{column}"] = table[f"{task}_{column}"].mask(trained)
        own = {f"{flag}:{task}" for flag in vote.flags}
        table["flags"] = [
            ";".join(flag for flag in flags.split(";") if not (blanked and flag in own))
            for flags, blanked in zip(table["flags"], trained, strict=True)
        ]
        wanted |= ~trained
    return table[wanted]


def weights_table(task: str, voters: list[str], vote: Any) -> pd.DataFrame:
    return pd.DataFrame(
        {"task": task, "voter": voters, "out_of_fold": vote.performance_, "weight": vote.weights_}
    )


def stacked(*tables: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


def task_notes(vote: Any, *voters: Any) -> list[str]:
    notes = [f"{note} (voter {voter.spec.name})" for voter in voters for note in voter.notes_]
    if not vote.weights_.any():
        notes.append("warning: no voter beat chance out of fold, so everyone is given the cohort's average")
    return notes
