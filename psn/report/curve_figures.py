"""Outcomes over time in groups of patients: the curves, their censoring marks and the numbers at risk."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from psn.measures.quantiles import equal_groups
from psn.report.drawing import FEW_LINES, THIRDS, Chart, canvas, inches, legend, line_style, literal
from psn.report.scored import Scored, rows_of, shown_words, why_untestable
from psn.report.wording import p_text, with_bounds

_MOST_STEPS, _MOST_MARKS = 500, 100  # drawn of one curve; at a figure's size more would not show


class CurveKind(NamedTuple):
    """How a kind of task draws its outcomes. The functions take a table of `known_outcomes`."""

    estimator: str
    measure: str
    unit: str | None
    curve: Callable[[pd.DataFrame], pd.DataFrame]  # as `Outcome.curve` gives it
    censoring_times: Callable[[pd.DataFrame], pd.Series]


class GroupTest(NamedTuple):
    name: str
    short_name: str
    p: Callable[[np.ndarray], float]  # from each patient's group


class Group(NamedTuple):
    name: str
    curve: pd.DataFrame
    censoring_times: pd.Series
    style: dict[str, Any]


def curve_figure(title: str, kind: CurveKind, groups: Sequence[Group], about: str, test: str = "") -> Chart:
    """`about` goes on from the estimator's name in the caption, and `test` is written into the plot."""
    names = [literal(group.name) for group in groups]
    x = f"time ({kind.unit or 'unit not stated'})"
    figure, axes = canvas(title, x, kind.measure, left=max(inches(names, 8) + 0.3, 0.8))
    figure.widen(bottom=(12 * len(groups) + 18) / 72)
    end = max((group.curve["time"].max() for group in groups), default=1) or 1
    falls = not groups or groups[0].curve["value"].iloc[0] == 1
    axes.set(xlim=(0, end), ylim=(0, 1.02))
    axes.locator_params(axis="x", nbins=5)
    ticks = [tick for tick in axes.get_xticks() if 0 <= tick <= end]

    def below(text: Any, x: float, line: int, left: float = 0, **style: Any) -> None:
        place = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points", "annotation_clip": False}
        axes.annotate(text, (x, 0), (left, -38 - 12 * line), fontsize=8, va="top", **place, **style)

    below("at risk", 0, 0, left=-16, ha="right")
    has_bands, tables = len(groups) <= FEW_LINES, []
    for line, (name, (_, curve, censored, style)) in enumerate(zip(names, groups, strict=True), 1):
        curve = curve[["time", "at_risk", "value", "lower", "upper"]]
        curve = curve.assign(censoring_mark=curve["time"].isin(censored))
        tables.append(curve.assign(group=groups[line - 1].name)[["group", *curve]])
        steps, marks = _visible_steps(curve), _thinned(curve[curve["censoring_mark"]], _MOST_MARKS)
        axes.step(steps["time"], steps["value"], where="post", label=name, **style)
        axes.plot(marks["time"], marks["value"], "|", ms=5, mew=0.7, color=style["color"])
        if has_bands:
            band = {"step": "post", "color": style["color"], "alpha": 0.12, "lw": 0}
            axes.fill_between(steps["time"], steps["lower"], steps["upper"], **band)
        below(name, 0, line, left=-16, ha="right")
        for tick, count in zip(ticks, np.r_[curve["at_risk"], 0][np.searchsorted(curve["time"], ticks)], strict=True):
            below(int(count), tick, line, ha="center")
    if test:
        axes.annotate(test, (0.03, 0.04 if falls else 0.92), xycoords="axes fraction", fontsize=9)
    legend(figure)
    is_thinned = any(table["censoring_mark"].sum() > _MOST_MARKS for table in tables)
    marked = f"Ticks mark censoring{f' (at most {_MOST_MARKS} on a curve)' if is_thinned else ''}"
    caption = f"{kind.estimator} {about} {marked}{', and bands are pointwise 95 % intervals' if has_bands else ''}."
    return figure.described(caption, pd.concat(tables) if tables else pd.DataFrame(columns=["group", "time", "value"]))


def _visible_steps(curve: pd.DataFrame) -> pd.DataFrame:
    """Thinned by height, since the few late steps are the large ones."""
    is_kept = (curve["value"] * _MOST_STEPS).round().diff() != 0
    return curve[is_kept | (curve["time"] == curve["time"].max())]


def _thinned(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    return rows if len(rows) <= most else rows.iloc[np.linspace(0, len(rows) - 1, most).astype(int)]


def by_risk(
    study: Scored,
    task: str,
    title: str,
    kind: CurveKind,
    table: pd.DataFrame,
    test: GroupTest,
) -> Chart:
    """In thirds of the predicted risk, with a p-value only where it is valid."""
    thirds, names = equal_groups(table["risk"], 3), list(THIRDS)
    groups = [
        Group(f"{names[at]} risk", kind.curve(rows), kind.censoring_times(rows), {"color": THIRDS[names[at]]})
        for at, rows in table.groupby(thirds)
    ]
    about, found = f"of {shown_words(study, task)}, in thirds of the predicted risk.", ""
    if len(groups) < 2 or len(kind.censoring_times(table)) == len(table):
        about += " There is nothing to test."
    elif reason := why_untestable(study, task):
        about += f" There is no p-value, since {reason}, and {test.name} would not be valid."
        for ratio in rows_of(study.results, "hazard_ratios", task)[:1].itertuples():
            if pd.notna(ratio.hazard_ratio):
                estimate = pd.Series({"value": ratio.hazard_ratio, "lower": ratio.lower, "upper": ratio.upper})
                found = f"HR per SD {with_bounds(estimate, 2)}"
                hazard = f"{getattr(ratio, 'hazard', '')} hazard ratio".strip()
                about += f" HR is the {hazard} per standard deviation of the risk, with its 95 % interval."
    elif pd.notna(p := test.p(np.unique(thirds, return_inverse=True)[1])):
        found = f"{test.short_name} {p_text(p)}"
        about += f" The groups are compared by {test.name} ({p_text(p)})."
    return curve_figure(title, kind, groups, about, found)


def by_module(task: str, kind: CurveKind, modules: dict[int, pd.DataFrame]) -> Chart:
    groups = [
        Group(f"module {module}", kind.curve(rows), kind.censoring_times(rows), line_style(at, len(modules)))
        for at, (module, rows) in enumerate(modules.items())
    ]
    about = "of the network's nodes in its largest modules. They describe the network, and are no held-out result."
    return curve_figure(f"{task} by module", kind, groups, about)
