"""The result tables that involve no test outcome."""

from typing import Any

import numpy as np
import pandas as pd

from psn.study.parts import Prediction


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


def weights_table(voters: list[str], vote: Any) -> pd.DataFrame:
    return pd.DataFrame({"voter": voters, "out_of_fold": vote.performance_, "weight": vote.weights_})


def task_notes(vote: Any, covariates: Any, *voters: Any) -> list[str]:
    notes = [f"covariates: {note}" for note in covariates.notes_] if covariates else []
    notes += [f"{note} (voter {voter.spec.name})" for voter in voters for note in voter.notes_]
    if not vote.weights_.any():
        notes.append("warning: no voter beat chance out of fold, so everyone is given the cohort's average")
    return notes


def labelled(task: str, model: str, name: str | None, found: Any) -> dict[str, pd.DataFrame]:
    """One table under `name`, or several by theirs, each with the task and the model in front."""
    tables = found if isinstance(found, dict) else {str(name): found}
    front = {"task": task, "model": model}
    return {key: pd.concat([pd.DataFrame(front, table.index), table], axis=1) for key, table in tables.items()}


def stacked(*tables: pd.DataFrame) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def merged(*groups: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The rows of all equally named tables. A table without rows is left out."""
    names = dict.fromkeys(name for group in groups for name in group)
    tables = {name: stacked(*(group[name] for group in groups if name in group)) for name in names}
    return {name: table for name, table in tables.items() if len(table)}


def results(
    metrics: pd.DataFrame, predictions: pd.DataFrame, *groups: dict[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    return {"metrics": metrics, "predictions": predictions, **merged(*groups)}
