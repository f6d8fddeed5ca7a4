"""Plots of the arms, from one judge's rows of the fairness table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fairage.core.figures import colour, panels
from fairage.fairness.metrics import PAIR_METRICS
from fairage.fairness.table import rows_where

PLOTTED = [m for m in PAIR_METRICS if m.key in ("drift_to_white", "race_drift", "age_mae")]
_TITLES = [metric.title + (", years" if metric.unit == "years" else "") for metric in PLOTTED]
_DODGE = 0.2  # of the gap between groups, so that the arms' intervals do not overlap


def group_plot(table: pd.DataFrame, by: str) -> Figure:
    """Drift and age error per level of `by`, a point and an interval per arm."""
    figure, row = panels(*_TITLES)
    for axes, metric in zip(row, PLOTTED, strict=True):
        arms = rows_where(table, kind="arm", metric=metric.key, by=by).groupby("arm", sort=False)
        for position, (arm, rows) in enumerate(arms):
            x = np.arange(len(rows)) + (position - (len(arms) - 1) / 2) * _DODGE
            reach = [rows["value"] - rows["low"], rows["high"] - rows["value"]]
            style = "o-" if by == "target_age" else "o"
            axes.errorbar(x, rows["value"], reach, fmt=style, color=colour(position), label=arm)
            axes.set_xticks(range(len(rows)), rows[by].astype(str))
        axes.set_xlabel(by.replace("_", " "))
        _finish(axes, metric.unit)
    _legend(figure)
    return figure


def curves_plot(curves: Mapping[str, pd.DataFrame]) -> Figure:
    figure, row = panels(*_TITLES)
    for axes, metric in zip(row, PLOTTED, strict=True):
        column = f"validation/{metric.key}"
        for position, (arm, points) in enumerate(curves.items()):
            scored = points.reindex(columns=["step", column]).dropna()
            axes.plot(scored["step"], scored[column], "o-", color=colour(position), label=arm)
        axes.set_xlabel("training step")
        _finish(axes, metric.unit)
    _legend(figure)
    return figure


def _legend(figure: Figure) -> None:
    handles, arms = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, arms, loc="outside upper left", ncols=len(arms), frameon=False)


def _finish(axes: Axes, unit: str) -> None:
    axes.set_ylim(bottom=0)
    if unit == "share":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
