"""A grid's scores as tables: the cells, the differences between levels, and Tranchevent's tests."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from psn.analyses.grid import Cell
from psn.engine.steps import Failure
from psn.measures.bootstrap import interval
from psn.measures.groups import anova, t_test, tukey

AXES = ("sources", "reduction", "network", "fusion", "features", "model")
DESCRIPTIVE = "descriptive: the cells share their test patients, so they are not independent samples"
Resampled = dict[Cell, np.ndarray]  # the headline measure: the sample's value, then the resamples'


def grid_tables(pipelines: dict[Cell, Cell], scores: dict[Cell, Any], measures: dict[str, str]) -> dict[str, Any]:
    """`pipelines` maps every combination of levels to the cell that was scored for it."""
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for task in dict.fromkeys(cell.task for cell in scores):
        of_task = {cell: found for cell, found in scores.items() if cell.task == task}
        front = {"task": task, "measure": measures[task]}
        resampled = {
            cell: found[1]
            for cell, found in of_task.items()
            if not isinstance(found, Failure) and np.isfinite(found[1][0])
        }
        winner = max(resampled, key=lambda cell: resampled[cell][0], default=None)
        rows["grid"] += _cell_rows(of_task, resampled, winner, measures[task])
        if winner:
            rows["grid_winners"].append(front | _levels(winner) | _winner_scores(winner, resampled))
        for axis in AXES:
            matched = _matched({level: cell for level, cell in pipelines.items() if cell in resampled}, axis)
            rows["grid_differences"] += [front | {"axis": axis} | row for row in _differences(matched, resampled)]
            rows["grid_tests"] += [
                front | {"axis": axis} | row | {"note": DESCRIPTIVE} for row in _tests(matched, resampled)
            ]
    return {name: pd.DataFrame(records) for name, records in rows.items() if records}


def _levels(cell: Cell) -> dict[str, str]:
    return {axis: getattr(cell, axis) for axis in AXES}


def _cell_rows(
    scores: dict[Cell, Any], resampled: Resampled, winner: Cell | None, headline: str
) -> Iterator[dict[str, Any]]:
    unknown = [np.nan] * 3
    for cell, found in scores.items():
        failed = isinstance(found, Failure)
        for measure, estimate in ({headline: unknown} if failed else found[0]).items():
            compared = winner and measure == headline and cell in resampled
            gap = interval(resampled[cell] - resampled[winner]) if winner and compared else unknown
            yield {
                "task": cell.task,
                **_levels(cell),
                "measure": measure,
                **dict(zip(["value", "lower", "upper"], estimate, strict=True)),
                **dict(zip(["minus_best", "minus_best_lower", "minus_best_upper"], gap, strict=True)),
                "selected": cell == winner,
                "error": found.message if failed else "",
            }


def _winner_scores(winner: Cell, resampled: Resampled) -> dict[str, Any]:
    """Efron's optimism: how much a resample's winner scores there above its mean over the resamples."""
    table = np.array(list(resampled.values()))
    draws = table[:, 1:][:, np.isfinite(table[:, 1:]).all(axis=0)]
    optimism = np.mean(draws.max(axis=0) - draws.mean(axis=1)[draws.argmax(axis=0)]) if draws.size else np.nan
    return {"cells": len(table), "selected_value": resampled[winner][0], "optimism": optimism}


def _matched(pipelines: dict[Cell, Cell], axis: str) -> list[dict[str, Cell]]:
    """Sets of cells, by level, that agree on all other axes."""
    sets: dict[Cell, dict[str, Cell]] = defaultdict(dict)
    for levels, cell in pipelines.items():
        if getattr(cell, axis) == getattr(levels, axis):
            sets[levels._replace(**{axis: ""})][getattr(cell, axis)] = cell
    return [cells for cells in sets.values() if len(cells) > 1]


def _differences(matched: list[dict[str, Cell]], resampled: Resampled) -> Iterator[dict[str, Any]]:
    """The mean over matched pairs of cells, on the same resamples of the test patients."""
    for first, second in combinations(dict.fromkeys(level for cells in matched for level in cells), 2):
        if pairs := dict.fromkeys(
            (cells[first], cells[second]) for cells in matched if {first, second} <= cells.keys()
        ):
            difference, lower, upper = interval(
                sum(resampled[a] - resampled[b] for a, b in pairs) / np.array(len(pairs))
            )
            yield {
                "first": first,
                "second": second,
                "pairs": len(pairs),
                "difference": difference,
                "lower": lower,
                "upper": upper,
            }


def _tests(matched: list[dict[str, Cell]], resampled: Resampled) -> Iterator[dict[str, Any]]:
    """Each level's cells count as a sample, as in the paper. Δ is the difference of two levels' means."""
    members: dict[str, dict[Cell, float]] = defaultdict(dict)
    for cells in matched:
        for level, cell in cells.items():
            members[level][cell] = resampled[cell][0]
    names, groups = list(members), [np.array(list(cells.values())) for cells in members.values()]

    def row(test: str, first: str, second: str, delta: float, statistic: float, p: float) -> dict[str, Any]:
        return {"test": test, "first": first, "second": second, "delta": delta, "statistic": statistic, "p": p}

    pairs = list(combinations(range(len(names)), 2))
    for a, b in pairs:
        yield row("t", names[a], names[b], groups[a].mean() - groups[b].mean(), *t_test(groups[a], groups[b]))
    if len(names) > 2:
        yield row("anova", "", "", np.nan, *anova(groups))
        for (a, b), *found in zip(pairs, *tukey(groups), strict=True):
            yield row("tukey", names[a], names[b], groups[a].mean() - groups[b].mean(), *found)
