"""The pipeline's report: the results, and the data and training behind them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from fairage.core.shipped import is_demo
from fairage.fairness.results import Results
from fairage.fairness.table import rows_where
from fairage.page.grid import count_grid
from fairage.profile.counts import race_by
from fairage.report.gallery import Gallery
from fairage.report.page import render_results


@dataclass(frozen=True, kw_only=True)
class Study:
    """Everything that the report shows."""

    results: Results
    gallery: Gallery | None
    broken_limits: Sequence[str]
    manifest: pd.DataFrame
    rejected_files: int
    profile_cells: pd.DataFrame
    profile_plots: Mapping[str, Path]  # by description
    balance_cells: pd.DataFrame
    contest: dict[str, Any] | None  # the balancing study's section
    settings: dict[str, Any]  # as in params.yaml
    data_sha256: str


def render_report(study: Study, plots: Mapping[str, Path]) -> str:
    """`plots` holds those of `save_plots`, and `curves`."""
    added = study.balance_cells.rename(columns={"synthetic": "faces"})
    unshared = json.loads(json.dumps(study.settings))  # or YAML would write anchors
    return render_results(
        "report/pipeline.html.jinja",
        study.results,
        plots,
        study.gallery,
        study.broken_limits,
        study=study,
        contest=study.contest,
        demo=is_demo(study.manifest["file"]),
        model_labelled=(study.manifest["model_labelled"] != "").sum(),
        splits=study.manifest["split"].value_counts().to_dict(),
        counts=count_grid("Faces by race and age", race_by(study.profile_cells, "age_band")),
        added=count_grid("Synthetic faces added", race_by(added, "age_band")),
        identity_measured=rows_where(study.results.groups, metric="identity")["n"].any(),
        settings_yaml=yaml.safe_dump(unshared, sort_keys=False, default_flow_style=None),
    )
