"""Putting the analyses' tables together."""

import pandas as pd

from psn.notes import Note

Tables = dict[str, pd.DataFrame]
METRIC_COLUMNS = ["task", "model", "measure", "value", "lower", "upper"]
COMPARISON_COLUMNS = ["task", "model", "baseline", "measure", "difference", "lower", "upper"]


def labelled(task: str, model: str, tables: Tables) -> Tables:
    """Each table with the task and the model in front."""
    front = {"task": task, "model": model}
    return {name: pd.concat([pd.DataFrame(front, table.index), table], axis=1) for name, table in tables.items()}


def noted(task: str, notes: list[Note]) -> Tables:
    """What to say beside a task's scores or, without a task's name, beside all."""
    return {"notes": pd.DataFrame([[task, note.level, note.text] for note in notes], columns=["task", "level", "text"])}


def stacked(*tables: pd.DataFrame) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def merged(*groups: Tables) -> Tables:
    """The rows of all equally named tables. A table without rows is left out."""
    names = dict.fromkeys(name for group in groups for name in group)
    tables = {name: stacked(*(group[name] for group in groups if name in group)) for name in names}
    return {name: table for name, table in tables.items() if len(table)}


def results(predictions: pd.DataFrame, *groups: Tables) -> Tables:
    """The scores and the predictions are there even if they have no rows."""
    return {"metrics": pd.DataFrame(columns=METRIC_COLUMNS), "predictions": predictions} | merged(*groups)
