"""The study's tables and plot, as a report shows them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fairage.core.figures import colour, panels
from fairage.core.labels import AGE_BANDS
from fairage.core.parquet import read_table, write_table
from fairage.page.grid import Cell, Grid

PLOT = "arms.png"
REAL = "real validation faces"  # in place of an arm's name, in the table of quality
TITLES = {
    "mean": "Mean accuracy",
    "worst": "Worst subgroup",
    "sd": "SD of subgroups",
    "equalised_odds_gap": "Equalised-odds gap",
}
_QUALITY = {
    "kid": ("KID", "{:.2f}"),
    "race_agreement": ("Race agrees", "{:.0%}"),
    "gender_agreement": ("Gender agrees", "{:.0%}"),
    "age_error": ("Age error", "{:.1f}"),
    "nearest": ("Nearest face", "{:.3f}"),
}


@dataclass(frozen=True)
class ContestResults:
    scores: pd.DataFrame  # its attrs hold `target` and `seeds`
    cells: pd.DataFrame
    quality: pd.DataFrame

    def save(self, folder: Path) -> None:
        for name, table in vars(self).items():
            write_table(folder / f"{name}.parquet", table)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(read_table(folder / f"{name}.parquet") for name in cls.__annotations__))

    def headlines(self, against: str | None = None) -> pd.DataFrame:
        rows = self.scores[self.scores["metric"].isin(TITLES)]
        return rows[rows["against"] == against] if against else rows[rows["against"].isna()]


def contest_plot(results: ContestResults) -> Figure:
    figure, row = panels(*(f"{TITLES[metric]}, %" for metric in ("mean", "worst", "sd")))
    for axes, (_, rows) in zip(
        row, results.headlines().groupby("metric", sort=False), strict=False
    ):
        places, setting = np.arange(len(rows)), pd.factorize(rows["arm"].str.partition("@")[2])[0]
        colours = [colour(number - 1) for number in setting]
        axes.hlines(places, 100 * rows["low"], 100 * rows["high"], colours)
        axes.scatter(100 * rows["value"], places, color=colours)
        axes.axvline(100 * rows["value"].iloc[0], color="#bbb", zorder=0)
        axes.set_yticks(places, rows["arm"] if axes is row[0] else [""] * len(rows))
        axes.invert_yaxis()
    figure.set_figheight(1 + 0.26 * len(places))
    return figure


def contest_section(folder: Path) -> dict[str, Any]:
    """What contest/section.html.jinja shows of the results in `folder`."""
    results = ContestResults.load(folder)
    accuracy, cells = results.scores[results.scores["metric"] == "accuracy"], results.cells
    subgroups, bands = (accuracy.dropna(subset=column) for column in ("race", "age_band"))
    named = cells[cells.columns.intersection(["race", "gender", "age_band"])].agg(" ".join, axis=1)
    runs_out = cells["real"] < cells["skewed"] + cells["short"]
    worst = results.headlines().query("metric == 'worst'").set_index("arm")["value"]
    return {
        **results.scores.attrs,
        "plot": folder / PLOT,
        "worst": worst,
        "headlines": _grid("Results", results.headlines(), results.scores["metric"].map(TITLES)),
        "details": [
            *(
                _grid(
                    f"Difference from {arm}",
                    results.headlines(arm),
                    results.scores["metric"].map(TITLES),
                    "+",
                )
                for arm in results.scores["against"].dropna().unique()
            ),
            _grid(
                "Accuracy per subgroup", subgroups, subgroups["race"] + " " + subgroups["gender"]
            ),
            _grid(
                "Accuracy per age band",
                bands,
                pd.Series(pd.Categorical(bands["age_band"], AGE_BANDS), bands.index),
            ),
        ],
        "runs_out": dict(zip(named[runs_out], cells["real"][runs_out], strict=True)),
        "quality": _quality_grids(results.quality) if len(results.quality) else [],
    }


def _grid(title: str, rows: pd.DataFrame, columns: pd.Series, sign: str = "") -> Grid:
    def cell(row: Any) -> Cell:
        value, low, high = (f"{100 * x:{sign}.1f}" for x in (row.value, row.low, row.high))
        return Cell(value, f"{low} to {high}")

    rows = rows.assign(column=columns)
    if isinstance(columns.dtype, pd.CategoricalDtype):
        order = rows["column"].sort_values().unique()
    else:
        order = rows["column"].unique()
    arms = rows.set_index("column").groupby("arm", sort=False)
    return Grid(
        title,
        list(order),
        [(arm, [*map(cell, own.loc[list(order)].itertuples())]) for arm, own in arms],
    )


def _quality_grids(quality: pd.DataFrame) -> list[Grid]:
    def cell(value: float, form: str) -> Cell:
        return Cell("–" if pd.isna(value) else form.format(value))

    overall = [
        (arm, [
            Cell(f"{own['faces'].sum():,}"),
            *(cell(own[key].mean(), form) for key, (_, form) in _QUALITY.items()),
            Cell(f"{own['near_copies'].sum():,}"),
        ])
        for arm, own in quality.groupby("arm", sort=False)
    ]  # fmt: skip
    titles = ["Faces", *(title for title, _ in _QUALITY.values()), "Copies"]
    grids = [Grid("The synthetic faces", titles, overall)]
    named = quality.assign(group=quality["race"] + " " + quality["gender"])
    for key, (title, form) in _QUALITY.items():
        wide = named.pivot_table(key, "arm", "group", sort=False, dropna=False)
        rows = [(arm, [cell(value, form) for value in row]) for arm, row in wide.iterrows()]
        grids.append(Grid(f"{title}, per subgroup", list(wide.columns), rows))
    return grids
