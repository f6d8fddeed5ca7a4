"""Plots of a profile."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fairage.core.figures import colour, panels
from fairage.profile.counts import race_by
from fairage.profile.skin_tone import DARK_BELOW_DEGREES, LIGHT_ABOVE_DEGREES

_UPRIGHT_NAMES = 5  # with more groups, their names are slanted to fit


def counts_plot(groups: pd.DataFrame) -> Figure:
    figure, (by_race, by_age) = panels("Faces by race and gender", "Faces by age")
    counts = race_by(groups[groups["by"] == "race_gender"], "gender")
    colours = [colour(2 + place) for place in range(counts.shape[1])]
    counts.plot.bar(ax=by_race, color=colours, rot=0, xlabel="", grid=False)
    if len(counts) > _UPRIGHT_NAMES:
        by_race.set_xticklabels(counts.index, rotation=25, ha="right", rotation_mode="anchor")
    by_race.legend(frameon=False)
    by_race.grid(axis="y")
    bands = groups[groups["by"] == "age_band"]
    by_age.bar(bands["age_band"], bands["faces"], color="#666666")
    target = bands["target_share"] * bands["faces"].sum()
    by_age.plot(bands["age_band"], target, "_", ms=24, color=colour(0), label="target")
    by_age.legend(frameon=False)
    by_age.tick_params(axis="x", labelsize=8)
    for axes in (by_race, by_age):
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


def race_by_age_plot(groups: pd.DataFrame) -> Figure:
    figure, (axes,) = panels("Race mix within each age band")
    counts = race_by(groups[groups["by"] == "race_age_band"], "age_band")
    colours = [colour(place) for place in range(len(counts))]
    (counts / counts.sum()).T.plot.bar(ax=axes, stacked=True, color=colours, rot=0, xlabel="")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5), reverse=True)
    return figure


def skin_tone_plot(faces: pd.DataFrame, groups: pd.DataFrame) -> Figure:
    figure, (overall, by_race) = panels(
        "Skin tone of all faces", "By race: median, quartiles, 5 and 95 %"
    )
    measured = faces.dropna(subset="skin_tone")
    overall.hist(measured["skin_tone"], range(-90, 91, 5), color="#666666")
    tones = dict(iter(measured.groupby("race")["skin_tone"]))
    races = [race for race in groups.loc[groups["by"] == "race", "race"] if race in tones]
    if races:
        by_race.boxplot(
            [tones[race] for race in races],
            orientation="horizontal",
            tick_labels=races,
            whis=(5, 95),
            showfliers=False,
        )
        by_race.invert_yaxis()
    for axes in (overall, by_race):
        axes.set(xlim=(-90, 90), xlabel="darker  ←  typology angle, degrees  →  lighter")
        for edge in (DARK_BELOW_DEGREES, LIGHT_ABOVE_DEGREES):
            axes.axvline(edge, color="#999999", linestyle=":", linewidth=1)
    return figure
