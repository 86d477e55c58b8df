"""The look that all figures share. The colours are Okabe and Ito's, safe for colour-blind readers."""

import textwrap
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Self

import pandas as pd
from matplotlib.figure import Figure

from psn.terminal import cell

COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"]
GREY = "#8c959f"
THIRDS = {"low": COLOURS[0], "middle": "#6e7781", "high": COLOURS[5]}  # of the predicted risk
FEW_LINES = 4  # more than these differ in their dashes too, and have no bands
_WIDTH = 4.8  # inches


class Chart(Figure):
    """A figure with its `caption` and the `data` that it shows.

    Margins are in inches and follow from the labels' lengths. matplotlib's own layout would measure every tick, which
    takes as long as drawing.
    """

    heading: str
    caption: str
    data: pd.DataFrame
    plot_size: tuple[float, float]
    margins: dict[str, float]

    def described(self, caption: str, data: pd.DataFrame) -> Self:
        self.caption, self.data = caption, data
        return self

    def widen(self, **more: float) -> None:
        """Add to the `left`, `right`, `top` or `bottom` margin. The plot keeps its size."""
        self.margins = {side: size + more.get(side, 0) for side, size in self.margins.items()}
        left, right, top, bottom = (self.margins[side] for side in ("left", "right", "top", "bottom"))
        width, height = left + self.plot_size[0] + right, bottom + self.plot_size[1] + top
        self.set_size_inches(width, height)
        self.axes[0].set_position(
            (left / width, bottom / height, self.plot_size[0] / width, self.plot_size[1] / height)
        )


def literal(text: Any, width: int = 200) -> str:
    """Users' text in lines of so many characters, which matplotlib must not read as mathematics."""
    return textwrap.fill(cell(str(text)), width).replace("$", r"\$")


def inches(texts: Iterable[str], points: float) -> float:
    """An upper estimate of the width of the longest line."""

    def ems(letter: str) -> float:
        is_broad = letter in "mwMW@%" or unicodedata.east_asian_width(letter) in "WF"
        return 1 if is_broad else 0.74 if letter.isupper() else 0.36 if letter in " .,:()iljft" else 0.64

    return max((sum(map(ems, line)) for text in texts for line in text.split("\n")), default=0) * points / 72


def colour(at: int) -> str:
    return COLOURS[at % len(COLOURS)]


def line_style(at: int, count: int) -> dict[str, Any]:
    """Of one of so many lines. Eight colours and three dashes tell 24 apart."""
    return {"color": colour(at), "ls": "-" if count <= FEW_LINES else ("-", "--", "-.")[at % 3]}


def canvas(
    title: str, x: str, y: str = "", height: float = 2.5, left: float = 0.8, width: float | None = None
) -> tuple[Chart, Any]:
    """`height` and `width` are the plot's, and `left` is the room for the ticks and the label beside it."""
    figure, width = Chart(), width or max(_WIDTH - left - 0.2, 2.8)
    figure.set_layout_engine("none")  # whatever the user's matplotlibrc says
    top, below, beside = literal(title, int(11 * width)), literal(x, int(13 * width)), literal(y, int(13 * height))
    axes = figure.add_axes((0, 0, 1, 1), xlabel=below, ylabel=beside)
    axes.set_title(top, fontsize=11, y=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.xaxis.set_label_coords(0.5, -0.27 / height)
    axes.yaxis.set_label_coords((0.24 - left) / width, 0.5)
    figure.heading, figure.plot_size = title, (width, height)
    figure.margins = {"left": left, "right": 0.25, "top": 0.35, "bottom": 0.52}
    figure.widen(top=0.19 * top.count("\n"), bottom=0.17 * below.count("\n"), left=0.17 * beside.count("\n"))
    return figure, axes


def labelled_rows(
    title: str,
    x: str,
    names: Collection[str],
    height: float = 0.22,
    *,
    y: str = "",
    points: int = 9,
    width: float | None = None,
) -> tuple[Chart, Any]:
    """Long names are wrapped, never cut."""
    labels = [literal(name, 270 // points) for name in names]
    lines = 1 + max((label.count("\n") for label in labels), default=0)
    height = max(max(height, lines * points / 62 + 0.06 * (lines - 1)) * len(labels), 0.8)
    figure, axes = canvas(title, x, y, height, inches(labels, points) + (0.5 if y else 0.2), width)
    axes.set_yticks(range(len(labels)), labels, fontsize=points)
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=5)
    return figure, axes


def interval_rows(title: str, x: str, names: Collection[str], rows: pd.DataFrame, marked: Sequence[bool]) -> Chart:
    """Each row's `value` between its `lower` and `upper`, in colour if it is marked."""
    figure, axes = labelled_rows(title, x, names, 0.22 if len(rows) > 5 else 0.32)
    colours = [colour(0) if is_marked else "#6e7781" for is_marked in marked]
    axes.hlines(range(len(rows)), rows["lower"], rows["upper"], colours)
    axes.scatter(rows["value"], range(len(rows)), 24, colours, zorder=3)
    return figure


def legend(figure: Chart) -> None:
    """Of the labelled lines, below everything, where it hides no data however long the names are."""
    axes = figure.axes[0]
    if not (lines := [line for line in axes.lines if not str(line.get_label()).startswith("_child")]):
        return
    labels = [str(line.get_label()) for line in lines]
    columns = int(min(max((figure.get_figwidth() - 0.2) // (inches(labels, 8) + 0.5), 1), len(lines)))
    heights = sorted((1 + label.count("\n") for label in labels), reverse=True)[: -(-len(lines) // columns)]
    figure.widen(bottom=0.14 * sum(heights) + 0.05 * len(heights) + 0.1)
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 0), "bbox_transform": figure.transFigure}
    style = {"fontsize": 8, "frameon": False, "columnspacing": 1, "labelspacing": 0.4}
    axes.legend(lines, labels, ncols=columns, **place, **style)


def colour_bar(figure: Chart, image: Any, label: str) -> None:
    figure.widen(right=0.7)
    width = figure.plot_size[0]
    bar = figure.colorbar(image, figure.axes[0].inset_axes((1 + 0.1 / width, 0, 0.12 / width, 1)), label=label)
    bar.ax.tick_params(labelsize=8)
    bar.ax.locator_params(nbins=4)
