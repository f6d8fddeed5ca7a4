"""Plots of a dataset's skew, from `cell_counts`."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fairage.core.figures import COLOURS, panels
from fairage.profile.counts import race_by, shares


def counts_plot(cells: pd.DataFrame) -> Figure:
    figure, (by_race, by_age) = panels("Faces by race and gender", "Faces by age")
    race_by(cells, "gender").plot.bar(ax=by_race, color=COLOURS[2:], rot=0, xlabel="", grid=False)
    by_race.legend(frameon=False)
    by_race.grid(axis="y")
    bands = shares(cells, ["age_band"])
    by_age.bar(bands["age_band"], bands["faces"], color="#666666")
    by_age.tick_params(axis="x", labelsize=8)
    return figure


def race_by_age_plot(cells: pd.DataFrame) -> Figure:
    figure, (axes,) = panels("Race mix within each age band")
    counts = race_by(cells, "age_band")
    (counts / counts.sum()).T.plot.bar(ax=axes, stacked=True, color=COLOURS, rot=0, xlabel="")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5), reverse=True)
    return figure
