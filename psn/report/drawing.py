"""The look that all figures share. The colours are Okabe and Ito's, safe for colour-blind readers."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from psn.measures.greenwood import kaplan_meier_curve

COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"]
GREY = "#8c959f"


def literal(text: Any) -> str:
    """Users' text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def colour(at: int) -> str:
    return COLOURS[at % len(COLOURS)]


def canvas(title: str, x: str, y: str = "", height: float = 3.4) -> tuple[Figure, Any]:
    figure = Figure((4.8, height), layout="tight")
    axes = figure.add_subplot(xlabel=literal(x), ylabel=literal(y))
    axes.set_title(literal(title), fontsize=11, y=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    return figure, axes


def labelled_rows(title: str, x: str, names: Collection[str], height: float = 0.22) -> tuple[Figure, Any]:
    figure, axes = canvas(title, x, height=1.2 + height * len(names))
    axes.set_yticks(range(len(names)), list(map(literal, names)))
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
    return figure, axes


def survival_figure(title: str, unit: str | None, groups: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """Kaplan–Meier curves with 95 % bands, and the numbers at risk below."""
    curves = {name: kaplan_meier_curve(*group) for name, group in groups.items() if len(group[0])}
    return curve_figure(title, unit, "event-free share", curves, range(len(curves)))


def curve_figure(
    title: str, unit: str | None, measure: str, groups: Mapping[str, Any], shades: Iterable[int]
) -> Figure:
    """Of tables as `Outcome.curve` gives them, each in the colour of that number."""
    figure, axes = canvas(title, unit or "time", measure, 3.3 + 0.2 * len(groups))
    end = max((curve["time"].max() for curve in groups.values()), default=1)
    axes.set(xlim=(0, end), ylim=(0, 1.02))
    axes.locator_params(axis="x", nbins=5)
    ticks = [tick for tick in axes.get_xticks() if 0 <= tick <= end]

    def below(text: Any, x: float, line: int, **style: Any) -> None:
        axes.annotate(
            text,
            (x, 0),
            (style.pop("left", 0), -34 - 12 * line),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            fontsize=8,
            va="top",
            **style,
        )

    below("at risk", 0, 0, left=-14, ha="right")
    for at, (shade, (name, curve)) in enumerate(zip(shades, groups.items(), strict=True)):
        at_risk = np.r_[curve["at_risk"], 0][np.searchsorted(curve["time"], ticks)]
        curve = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, 300).astype(int))]
        axes.step(curve["time"], curve["value"], where="post", color=colour(shade), label=literal(name))
        axes.fill_between(
            curve["time"], curve["lower"], curve["upper"], step="post", color=colour(shade), alpha=0.12, lw=0
        )
        below(literal(name), 0, at + 1, left=-14, ha="right", color=colour(shade))
        for tick, count in zip(ticks, at_risk, strict=True):
            below(int(count), tick, at + 1, ha="center")
    if groups:
        falls = next(iter(groups.values()))["value"].iloc[0] == 1
        axes.legend(fontsize=8, frameon=False, loc="lower left" if falls else "upper left")
    return figure
