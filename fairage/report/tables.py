"""Views of one judge's rows of the fairness table, as grids of text for the page."""

from collections.abc import Sequence

import pandas as pd

from fairage.fairness.metrics import JUDGE_METRICS, PAIR_METRICS, Metric
from fairage.fairness.table import GROUP_COLUMNS, OVERALL, baseline_of, rows_where
from fairage.fairness.wording import amount, group_name, interval
from fairage.page.grid import Cell, Grid


def _cell(row: pd.Series, metric: Metric) -> Cell:
    if row["n"] == 0:
        return Cell("undefined", "n = 0")
    return Cell(amount(row, metric.unit), f"{interval(row, metric.unit)} · n = {row['n']:,}")


def _arm_columns(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The arms, and then their differences from the baseline."""
    columns = {}
    for kind, suffix in (("arm", ""), ("difference", f" minus {baseline_of(table)}")):
        for arm, rows in rows_where(table, kind=kind).groupby("arm", sort=False):
            columns[f"{arm}{suffix}"] = rows
    return columns


def headline_grid(table: pd.DataFrame) -> Grid:
    columns = _arm_columns(rows_where(table, by=OVERALL))
    rows = []
    for metric in PAIR_METRICS:
        found = [rows_where(column, metric=metric.key).iloc[0] for column in columns.values()]
        unmeasured = metric.key.startswith(("identity", "kid")) and not any(
            row["n"] for row in found
        )
        cells = [Cell("not measured") if unmeasured else _cell(row, metric) for row in found]
        rows.append((metric.title, cells))
    return Grid("All figures", list(columns), rows)


def group_grids(table: pd.DataFrame) -> list[Grid]:
    """A grid per metric that has any value, with a row per group."""
    grids = []
    for metric in PAIR_METRICS:
        of_metric = rows_where(table, metric=metric.key)
        columns = _arm_columns(of_metric[of_metric["by"] != OVERALL])
        if any(column["n"].any() for column in columns.values()):
            grids.append(_grid(metric.title, {k: (v, metric) for k, v in columns.items()}))
    return grids


def judge_grid(table: pd.DataFrame, title: str, groupings: Sequence[str]) -> Grid:
    errors = rows_where(table[table["by"].isin(groupings)], kind="judge")
    return _grid(title, {m.title: (rows_where(errors, metric=m.key), m) for m in JUDGE_METRICS})


def disparity_grid(apart: pd.DataFrame) -> Grid:
    rows, metrics = [], {metric.key: metric for metric in PAIR_METRICS}
    for (key, by, arm), found in apart.groupby(["metric", "by", "arm"], sort=False):
        cells = dict.fromkeys(("worst", "gap", "ratio"), Cell("undefined"))
        for _, row in found.dropna(subset="value").assign(kind="arm").iterrows():
            unit = "number" if row["measure"] == "ratio" else metrics[key].unit
            cells[row["measure"]] = Cell(amount(row, unit), interval(row, unit))
        worst = Cell(found["group"].iloc[0], f"n = {found['n'].iloc[0]:,}")
        title = f"{arm}: {metrics[key].title}, by {by.replace('_', ' ')}"
        rows.append((title, [worst, *cells.values()]))
    columns = ["Worst group", "Its figure", "Gap to the best", "Best over worst"]
    return Grid("Worst group, gap and ratio", columns, rows)


def transition_grid(arm: str, moves: pd.DataFrame) -> Grid:
    rows = [
        (f"from {race}", [_move(row.share, row.n) for row in own.itertuples()])
        for race, own in moves.groupby("from_race", sort=False)
    ]
    return Grid(arm, moves["to_race"].unique().tolist(), rows)


def _move(share: float, count: int) -> Cell:
    if pd.isna(share):
        return Cell("undefined", "n = 0")
    return Cell(f"{100 * share:.1f} %", f"{count:,}", f"rgb(86 180 233 / {share**0.5:.2f})")


def agreement_grid(agreed: pd.DataFrame) -> Grid:
    rows = []
    for row in agreed.itertuples():
        cell = Cell(
            f"{100 * row.agreement:.1f} %", f"kappa {row.kappa:.2f}".replace("nan", "undefined")
        )
        if row.attribute == "age":
            cell = Cell(f"{row.mean_gap:.1f} years apart")
        name = f"{row.arm}: {row.attribute}, by {row.judge} and {row.other_judge}"
        rows.append((name, [cell, Cell(f"{row.n:,}")]))
    return Grid("Agreement", ["Agreement", "n"], rows)


def _grid(title: str, columns: dict[str, tuple[pd.DataFrame, Metric]]) -> Grid:
    """Every column lists the same groups in the same order."""
    cells = [[_cell(row, m) for _, row in rows.iterrows()] for rows, m in columns.values()]
    groups, _ = next(iter(columns.values()))
    names = [group_name(row[GROUP_COLUMNS].dropna()) for _, row in groups.iterrows()]
    return Grid(title, list(columns), list(zip(names, zip(*cells, strict=True), strict=True)))
