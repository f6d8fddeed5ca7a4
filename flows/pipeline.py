"""The whole pipeline as a flow. Run it with `python -m flows.pipeline`."""

import base64
import json
from importlib.metadata import version
from typing import Any

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from fairage.core.storage import read_table
from fairage.fairness.wording import findings, first_judge
from flows.stages import run_stage, stage_graph
from tasks import paths

HEADLINE_METRICS = ("drift_to_white", "race_drift", "age_mae", "identity", "kid")


@flow(name="fairage-pipeline", version=version("fairage"))
def pipeline() -> dict[str, Any]:
    """Run every stage that is out of date, and return each arm's headline metrics."""
    finished: dict[str, Any] = {}
    for name, upstream in stage_graph().items():
        # One at a time: each stage uses every core, and DVC locks the workspace.
        earlier = [finished[stage] for stage in upstream]
        finished[name] = run_stage.submit(name, wait_for=earlier)  # type: ignore[call-overload]
        finished[name].result()
    metrics = json.loads(paths.METRICS.read_bytes())
    publish_results(metrics)
    return metrics


def publish_results(metrics: dict[str, Any]) -> None:
    table = first_judge(read_table(paths.FAIRNESS))
    sentences, judge = findings(table), table["judge"].iloc[0]
    for sentence in sentences:
        get_run_logger().info("%s", sentence)
    plot = base64.b64encode((paths.REPORTS / f"plots/{judge}_by_race.png").read_bytes()).decode()
    paragraphs = [
        f"According to the {judge} judge:",
        *sentences,
        f"![Drift and age error by race](data:image/png;base64,{plot})",
        f"The full report is `{paths.REPORT}`.",
    ]
    create_markdown_artifact("\n\n".join(paragraphs), key="findings")
    rows = [
        {"arm": arm, **{key: figures.get(key, "not measured") for key in HEADLINE_METRICS}}
        for arm, figures in metrics.items()
    ]
    create_table_artifact(rows, key="headline-metrics")


if __name__ == "__main__":
    pipeline()
