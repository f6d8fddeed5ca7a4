"""The part of a report that any evaluation has, whoever trained the models."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fairage.core.figures import save_figure
from fairage.evaluate.kid import LEAST_FACES
from fairage.fairness.results import Results
from fairage.fairness.table import OVERALL, rows_where
from fairage.fairness.wording import findings
from fairage.page.render import render_page
from fairage.report.gallery import Gallery
from fairage.report.plots import group_plot
from fairage.report.tables import (
    agreement_grid,
    disparity_grid,
    group_grids,
    headline_grid,
    judge_grid,
    transition_grid,
)


def save_plots(results: Results, folder: Path) -> dict[str, Path]:
    files = {}
    for judge, table in results.groups.groupby("judge", sort=False):
        for by in ("race", "target_age"):
            files[f"{judge}_by_{by}"] = file = folder / f"{judge}_by_{by}.png"
            save_figure(file, group_plot(table, by))
    return files


def render_results(
    template: str,
    results: Results,
    plots: Mapping[str, Path],
    gallery: Gallery | None,
    broken_limits: Sequence[str],
    shipped_error: bool = False,
    **more: Any,
) -> str:
    """`template` extends results.html.jinja. With no `gallery` the page shows no face."""
    judges = results.groups.groupby("judge", sort=False)
    return render_page(
        template,
        judges=[_judge_section(name, table, results) for name, table in judges],
        agreement=agreement_grid(results.agreement),
        plots=plots,
        gallery=gallery,
        broken_limits=broken_limits,
        shipped_error=shipped_error,
        kid_least_faces=LEAST_FACES,
        **more,
    )


def _judge_section(name: str, table: pd.DataFrame, results: Results) -> dict[str, object]:
    moves = rows_where(results.transitions, judge=name).groupby("arm", sort=False)
    lost = rows_where(table, kind="arm", metric="no_face", by=OVERALL).dropna(subset="value")
    return {
        "name": name,
        "findings": findings(table),
        "taught": table.loc[~table["independent"], "arm"].unique().tolist(),
        "no_face": {row.arm: round(row.value * row.n) for row in lost.itertuples()},
        "headline": headline_grid(table),
        "groups": group_grids(table),
        "disparities": disparity_grid(rows_where(results.disparities, judge=name)),
        "transitions": [transition_grid(arm, rows) for arm, rows in moves],
        "error": judge_grid(table, "Error on real faces", [OVERALL, "race"]),
        "error_in_detail": judge_grid(
            table, "By gender and age", ["gender", "race x gender", "age_band", "race x age_band"]
        ),
    }
