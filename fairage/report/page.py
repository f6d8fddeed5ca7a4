"""Assemble the report."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from matplotlib.figure import Figure

from fairage.evaluate.kid import LEAST_FACES
from fairage.fairness.table import OVERALL, rows_where
from fairage.fairness.wording import findings
from fairage.lifespan.strips import Strip
from fairage.page.grid import count_grid
from fairage.page.render import render_page
from fairage.profile.counts import race_by
from fairage.report.plots import curves_plot, group_plot
from fairage.report.tables import group_grids, headline_grid, judge_grid

DEMO_FOLDER = "fairage-demo/"  # what the bundled faces are filed under in their archive


@dataclass(frozen=True, kw_only=True)
class Study:
    """Everything that a report shows."""

    fairness: pd.DataFrame
    strips: Mapping[str, list[Strip]]  # per arm, the same sources in the same order
    curves: Mapping[str, pd.DataFrame]
    manifest: pd.DataFrame
    rejected_files: int
    profile_cells: pd.DataFrame
    profile_plots: Mapping[str, Path]  # by description
    balance_cells: pd.DataFrame
    settings: dict[str, Any]  # as in params.yaml
    data_sha256: str


def study_plots(study: Study) -> dict[str, Figure]:
    plots = {"curves": curves_plot(study.curves)}
    for judge, table in study.fairness.groupby("judge", sort=False):
        plots |= {f"{judge}_by_{by}": group_plot(table, by) for by in ("race", "target_age")}
    return plots


def render_report(study: Study, plot_files: Mapping[str, Path]) -> str:
    """`plot_files` holds the saved `study_plots`, under the same names."""
    added = study.balance_cells.rename(columns={"synthetic": "faces"})
    unshared = json.loads(json.dumps(study.settings))  # or YAML would write anchors
    identity = rows_where(study.fairness, metric="identity")
    return render_page(
        "report/report.html.jinja",
        study=study,
        plots=plot_files,
        demo=study.manifest["file"].str.contains(DEMO_FOLDER).any(),
        model_labelled=(study.manifest["model_labelled"] != "").sum(),
        judges=[_judge_section(*judge) for judge in study.fairness.groupby("judge", sort=False)],
        strip_rows=list(zip(*study.strips.values(), strict=True)),
        splits=study.manifest["split"].value_counts().to_dict(),
        counts=count_grid("Faces by race and age", race_by(study.profile_cells, "age_band")),
        added=count_grid("Synthetic faces added", race_by(added, "age_band")),
        identity_measured=identity["n"].any(),
        kid_least_faces=LEAST_FACES,
        settings_yaml=yaml.safe_dump(unshared, sort_keys=False, default_flow_style=None),
    )


def _judge_section(name: str, table: pd.DataFrame) -> dict[str, object]:
    return {
        "name": name,
        "findings": findings(table),
        "headline": headline_grid(table),
        "groups": group_grids(table),
        "error": judge_grid(table, "Error on real test faces", [OVERALL, "race"]),
        "error_in_detail": judge_grid(
            table, "By gender and age", ["gender", "race x gender", "age_band", "race x age_band"]
        ),
    }
