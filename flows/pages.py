"""What a run's page shows of each stage's results: tables, plots, faces and links."""

import base64
import io
import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import pandas as pd
from PIL import Image
from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from fairage.core.parquet import read_table
from fairage.core.parsing import parsed
from fairage.fairness.wording import findings, first_judge
from tasks import paths
from tasks.reporting import HEADLINE_METRICS, ReportSettings, markdown_text

MLFLOW_UI, USUAL_MLFLOW_UI = "FAIRAGE_MLFLOW_UI", "http://127.0.0.1:5000"
MODEL_PAGES = "workflowType=machine_learning"  # its UI opens on those for language models


def publish(stage: str, workspace: Path) -> None:
    match stage.split("@"):
        case ["profile"]:
            plot = _picture(workspace / paths.PROFILE / "counts.png", "Faces by group")
            create_markdown_artifact(plot, "profile", "Who is in the data")
        case ["balance"]:
            cells = read_table(workspace / paths.BALANCE)
            added = cells.groupby(["race", "gender"], sort=False).sum(numeric_only=True)
            table(added.reset_index(), "balance", "Synthetic faces")
        case ["lifespan", arm] if _shows_faces(workspace):
            faces = _picture(workspace / paths.strips(arm), "A lifespan of each group")
            create_markdown_artifact(
                faces, _key("faces", arm), f"Faces aged by {markdown_text(arm)}"
            )
        case ["report"]:
            _findings(workspace)
            table(headline_rows(metrics_of(workspace)), "headline-metrics", "By arm")
        case ["record"] if (workspace / paths.RECORDED).exists():
            _mlflow_links(json.loads((workspace / paths.RECORDED).read_bytes()))
        case ["audit", name]:
            file = workspace / paths.audit(name) / "summary.csv"
            table(pd.read_csv(file, keep_default_na=False), _key("audit", name), "Biased cells")


def metrics_of(workspace: Path) -> dict[str, Any]:
    return json.loads((workspace / paths.METRICS).read_bytes())


def headline_rows(metrics: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(
        {"arm": arm, **{key: figures.get(key, "not measured") for key in HEADLINE_METRICS}}
        for arm, figures in metrics.items()
    )


def table(rows: pd.DataFrame, key: str, title: str) -> None:
    create_table_artifact(rows.to_dict("records"), key, title)


def _findings(workspace: Path) -> None:
    results = first_judge(read_table(workspace / paths.FAIRNESS))
    sentences, judge = findings(results), results["judge"].iloc[0]
    for sentence in sentences:
        get_run_logger().info("%s", sentence)
    paragraphs = [
        f"According to the {judge} judge:",
        *map(markdown_text, sentences),
        _picture(workspace / paths.REPORTS / f"plots/{judge}_by_race.png", "Drift and age error"),
        f"The full report is `{workspace / paths.REPORT}`.",
    ]
    create_markdown_artifact("\n\n".join(paragraphs), "findings", "Findings")


def _mlflow_links(recorded: dict[str, Any]) -> None:
    server = urlsplit(os.environ.get("MLFLOW_TRACKING_URI", ""))
    ui = os.environ.get(MLFLOW_UI, USUAL_MLFLOW_UI)
    if server.scheme in ("http", "https"):  # without any password that the address holds
        ui = server._replace(netloc=server.netloc.rpartition("@")[2]).geturl().rstrip("/")
    run = f"{ui}/#/experiments/{recorded['experiment']}/runs/{recorded['run']}?{MODEL_PAGES}"
    chosen = {"runs": list(recorded["arms"].values()), "experiments": [recorded["experiment"]]}
    compare = urlencode({key: json.dumps(ids) for key, ids in chosen.items()})
    links = f"[The run in MLflow]({run}), and [its arms compared]({ui}/#/compare-runs?{compare})."
    get_run_logger().info("In MLflow: %s", run)
    paragraphs = [links, *map(markdown_text, recorded["trials"])]
    create_markdown_artifact("\n\n".join(paragraphs), "mlflow", "MLflow")


def _shows_faces(workspace: Path) -> bool:
    section = json.loads((workspace / paths.SECTIONS / "report.json").read_bytes())["settings"]
    return parsed(section or {}, ReportSettings, "Bad settings").show_faces


def _picture(file: Path, title: str) -> str:
    packed = io.BytesIO()
    Image.open(file).convert("RGB").save(packed, "WEBP", quality=85)
    return f"![{title}](data:image/webp;base64,{base64.b64encode(packed.getvalue()).decode()})"


def _key(kind: str, name: str) -> str:
    return f"{kind}-{name.replace('_', '-').lower()}"
