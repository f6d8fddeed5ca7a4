"""The look that all plots share."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairage.core.storage import atomic

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


matplotlib.rcParams["text.parse_math"] = False  # a label with a $ in it is text


def panels(*titles: str) -> tuple[Figure, list[Axes]]:
    """A row of axes, one per title."""
    figure = Figure(figsize=(10, 3.3), dpi=130, layout="constrained")
    row = list(figure.subplots(1, len(titles), squeeze=False)[0])
    for axes, title in zip(row, titles, strict=True):
        axes.set_title(title, loc="left", fontsize=11)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e6e6e6")
        axes.set_axisbelow(True)
    return figure, row


def save_figure(path: Path, figure: Figure) -> None:
    with atomic(path) as scratch:
        figure.savefig(scratch)
