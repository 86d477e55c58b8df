"""What the report and the terminal say of a comparison: the ranking, the winner and its ties."""

import pandas as pd

from psn.report.kinds import renderer_of
from psn.report.scored import known_outcomes, rows_of
from psn.report.summary import has_ranking_only
from psn.report.wording import listed, with_bounds
from psn.results.contents import Contents
from psn.tasks.kinds import MEASURE_NAMES, TASKS

_MOST_TIES = 3  # that are named


def headline_cells(results: dict[str, pd.DataFrame], task: str) -> tuple[pd.DataFrame, list[str]]:
    """A task's cells with their headline measure, and the axes along which they differ."""
    grid = results["grid"]
    cells = grid[(grid["task"] == task) & grid["measure"].isin(MEASURE_NAMES)]
    axes = grid.loc[:, "sources":"model"].columns
    return cells, [axis for axis in axes if cells.loc[cells[axis] != "", axis].nunique() > 1] or ["model"]


def _gap(results: dict[str, pd.DataFrame], task: str, cell: pd.Series) -> str:
    """The word for a headline score that is not given."""
    rows, levels = rows_of(results, "grid", task), cell["sources":"model"]
    return "withheld" if has_ranking_only(rows[(rows[levels.index] == levels).all(axis=1)]) else "undefined"


def ranked_cells(results: dict[str, pd.DataFrame], task: str) -> pd.DataFrame:
    cells, axes = headline_cells(results, task)
    cells = cells.sort_values("value", ascending=False, kind="stable")

    def score(cell: pd.Series) -> str:
        if cell["error"]:
            return f"failed: {cell['error']}"
        if pd.isna(cell["value"]):
            return _gap(results, task, cell)
        return with_bounds(cell) + (" selected" if cell["selected"] else "")

    return cells[axes].assign(**{cells["measure"].iloc[0]: [score(cell) for _, cell in cells.iterrows()]})


def pipeline_name(cell: pd.Series, axes: list[str]) -> str:
    """By its model, and the levels that tell it from others."""
    return ", ".join([cell["model"], *(f"{axis}: {cell[axis]}" for axis in axes if cell[axis] and axis != "model")])


def chance_of(study: Contents, task: str) -> float | None:
    """None where the store does not say who was scored, since chance may depend on the classes among them."""
    manifest, outcomes = study.manifest, known_outcomes(study, task)
    if not isinstance(manifest.outer_folds, int):
        outcomes = outcomes[~outcomes.index.isin(study.store.load(manifest.nodes))]
    headline = TASKS[manifest.tasks[task].kind].headline
    return renderer_of(study, task).chance(headline, outcomes) if len(outcomes) else None


def winner(study: Contents, task: str) -> str:
    cells, axes = headline_cells(study.results, task)
    if not cells["selected"].any():
        if any(not cell["error"] and _gap(study.results, task, cell) == "withheld" for _, cell in cells.iterrows()):
            return "The scores are withheld, since the test patients are a shifted batch. grid.csv has their ranking's."
        return "No cell has a score."
    best, chance = next(rows_of(study.results, "grid_winners", task).itertuples()), chance_of(study, task)
    luck = "" if pd.isna(best.optimism) else f", by about {max(best.optimism, 0):.3f}"
    sentences = [
        f"The winner is “{pipeline_name(cells[cells['selected']].iloc[0], axes)}”.",
        _ties(cells[~cells["selected"] & cells["value"].notna()], axes),
        f"The best {MEASURE_NAMES[best.measure]}, {best.selected_value:.3f}, was selected among {best.cells} cells on "
        f"these same patients, so it is too high{luck}. Confirm it on other patients.",
        "" if chance is None else f"Chance gives {chance:.2f}.",
    ]
    return " ".join(filter(None, sentences))


def _ties(others: pd.DataFrame, axes: list[str]) -> str:
    """A tie is a pipeline whose paired interval against the winner holds zero."""
    if others.empty:
        return ""
    if others["minus_best_upper"].isna().any():
        return "Without bootstrap intervals it cannot be told which others tie with it."
    tied = others[others["minus_best_upper"] >= 0].sort_values("value", ascending=False, kind="stable")
    if tied.empty:
        return "No other pipeline ties with it, by paired 95 % intervals that are not adjusted for their number."
    names = [f"“{pipeline_name(cell, axes)}”" for _, cell in tied[:_MOST_TIES].iterrows()]
    names += [f"{len(tied) - _MOST_TIES} more"] if len(tied) > _MOST_TIES else []
    return (
        f"It ties with {listed(names)}: for {len(tied)} of the {len(others)} other pipelines, the paired 95 % interval "
        "of the difference holds zero."
    )
