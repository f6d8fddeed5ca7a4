"""From the balancing study's arms to its results: files, and MLflow runs."""

import pandas as pd

from fairage.contest.arms import lacking
from fairage.contest.page import PLOT, REAL, ContestResults, contest_plot, contest_section
from fairage.contest.scores import score_table
from fairage.core.figures import save_figure
from fairage.core.parquet import read_table
from fairage.core.shipped import is_demo
from fairage.core.storage import write_text
from fairage.evaluate.judges import BUILT_IN
from fairage.page.render import PAGE, render_page
from tasks import paths
from tasks.contest_runs import (
    GUESSES,
    QUALITY,
    contest_faces,
    contest_settings,
    finished_arms,
    quality_of,
)
from tasks.provenance import run_tags
from tasks.stage import raw_section
from tasks.tracking import log_metrics, mlflow_run, safe_key, tracking


def write_results() -> None:
    settings, faces = contest_settings(), contest_faces()
    arms = finished_arms()
    scores = score_table(
        pd.concat(read_table(out / GUESSES) for out in arms.values()), settings.target
    )
    scores.attrs = {"target": settings.target, "seeds": list(settings.seeds)}
    qualities = {
        arm.name: read_table(out / QUALITY) for arm, out in arms.items() if (out / QUALITY).exists()
    }
    quality = pd.DataFrame({"arm": []})
    if qualities:
        qualities = {REAL: quality_of(faces.split("validation"), "whole"), **qualities}
        quality = pd.concat(table.assign(arm=arm) for arm, table in qualities.items())
    results = ContestResults(scores, lacking(faces, settings), quality)
    results.save(paths.CONTEST)
    save_figure(paths.CONTEST / PLOT, contest_plot(results))
    content = {"contest": contest_section(paths.CONTEST), "demo": is_demo(faces.table["file"])}
    write_text(paths.CONTEST / PAGE, render_page("contest/report.html.jinja", **content))
    _record(results)
    print(f"Balancing study: {(paths.CONTEST / PAGE).resolve()}")


def _record(results: ContestResults) -> None:
    """A parent run, and a child per arm."""
    tags, shared = run_tags(BUILT_IN), raw_section("balance_study")
    with tracking() as client, mlflow_run(client, "balancing study", tags, shared) as parent:
        client.log_artifacts(parent, str(paths.CONTEST))
        for arm, rows in results.scores.groupby("arm", sort=False):
            figures: dict[str, float] = {}
            for row in rows.itertuples():
                against = [f"minus_{row.against}"] if pd.notna(row.against) else []
                groups = [safe_key(x) for x in (row.race, row.gender, row.age_band) if pd.notna(x)]
                key = "/".join([*against, row.metric, *groups])
                figures |= (
                    {key: row.value}
                    if groups
                    else {key: row.value, f"low/{key}": row.low, f"high/{key}": row.high}
                )
            faces = (
                results.quality[results.quality["arm"] == arm].select_dtypes(float).mean().dropna()
            )
            figures |= faces.add_prefix("synthetic/").to_dict()
            with mlflow_run(
                client, arm, {**tags, "mlflow.parentRunId": parent}, {**shared, "arm": arm}
            ) as child:
                log_metrics(client, child, figures, {})
