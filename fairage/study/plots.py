"""The study's plots."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from fairage.core.figures import colour, panels
from fairage.fairness.table import OVERALL, rows_where
from fairage.study.settings import BASELINE, FAIR, RACE_LOSS, StudySettings, swept_name
from fairage.study.truncation import REAL

_AGE_TICKS = (4, 5, 6, 8, 10, 15, 20, 30)


def sweep_plot(table: pd.DataFrame, settings: StudySettings) -> Figure:
    """Drift against age error, a line per form of the loss. Each point is named by its weight."""
    figure, row = panels("Drift to white", "Race drift")
    figure.set_figheight(4.5)
    overall = rows_where(table, kind="arm", by=OVERALL).set_index(["metric", "arm"])
    age = overall.loc["age_mae"]
    for axes, metric in zip(row, ("drift_to_white", "race_drift"), strict=True):
        drift = overall.loc[metric]
        for place, (form, swept) in enumerate(settings.sweep.items()):
            named = {weight: swept_name(form, weight) for weight in swept}
            if (alone := settings.arms[RACE_LOSS]).form == form:
                named[alone.race_weight] = RACE_LOSS
            weights = sorted(named)
            arms = [BASELINE, *map(named.get, weights)]
            x, y = age.loc[arms, "value"], drift.loc[arms]
            reach = [y["value"] - y["low"], y["high"] - y["value"]]
            axes.errorbar(
                x,
                y["value"],
                reach,
                fmt="o-",
                ms=4,
                elinewidth=0.5,
                color=colour(place),
                label=form,
            )
            for weight, point in zip(weights, zip(x[1:], y["value"][1:], strict=True), strict=True):
                axes.annotate(
                    f"{weight:g}",
                    point,
                    (4, 3),
                    textcoords="offset points",
                    color=colour(place),
                    size=8,
                )
        for arm, marker in ((BASELINE, "s"), (FAIR, "*")):
            point = age.loc[arm, "value"], drift.loc[arm, "value"]
            axes.plot(*point, marker, color="black", ms=9, zorder=3, label=arm)
        axes.set(xscale="log", xlabel="age error, years", ylim=(0, None))
        low, high = axes.get_xlim()
        ticks = [tick for tick in _AGE_TICKS if low <= tick <= high]
        axes.set_xticks(ticks, map(str, ticks))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10]))  # whole per cents
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(
        *row[0].get_legend_handles_labels(), loc="outside upper right", ncols=6, frameon=False
    )
    return figure


def truncation_plot(mixes: pd.DataFrame) -> Figure:
    real = rows_where(mixes, toward=REAL).set_index("race")["share"]
    pulls = dict(iter(mixes[mixes["toward"] != REAL].groupby("toward", sort=False)))
    figure, row = panels(*(f"Pulled toward {toward}" for toward in pulls))
    for axes, part in zip(row, pulls.values(), strict=True):
        for place, (race, rows) in enumerate(part.groupby("race", sort=False)):
            axes.plot(rows["truncation"], rows["share"], "o-", color=colour(place), label=race)
            axes.fill_between(
                rows["truncation"], rows["low"], rows["high"], color=colour(place), alpha=0.2
            )
            axes.axhline(real[race], color=colour(place), linestyle=":")
        axes.set(xlabel="truncation (dotted: real test faces)", ylim=(0, 1))
        axes.invert_xaxis()
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
