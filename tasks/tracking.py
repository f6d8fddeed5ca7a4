"""Write runs to MLflow: embedded SQLite, unless MLFLOW_TRACKING_URI names a server."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairage.fairness.table import GROUP_COLUMNS, OVERALL

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "fairage"
DEFAULT_STORE = "sqlite:///mlflow.db"


def connect() -> "MlflowClient":
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
    from mlflow import MlflowClient  # reads the two settings above as it is imported

    return MlflowClient(os.environ.get("MLFLOW_TRACKING_URI", DEFAULT_STORE))


def _experiment_id(client: "MlflowClient") -> str:
    if experiment := client.get_experiment_by_name(EXPERIMENT):
        return experiment.experiment_id
    return client.create_experiment(EXPERIMENT)


@contextmanager
def mlflow_run(
    client: "MlflowClient", name: str, tags: Mapping[str, str], settings: dict[str, Any]
) -> Iterator[str]:
    """Yield the id of a new run, which ends as finished or as failed."""
    from mlflow.entities import Param

    run_id = client.create_run(_experiment_id(client), tags=dict(tags), run_name=name).info.run_id
    status = "FAILED"
    try:
        flat = pd.json_normalize(settings).iloc[0]
        client.log_batch(run_id, params=[Param(key, str(value)) for key, value in flat.items()])
        yield run_id
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)


def metric_key(row: Any, judge_prefix: str) -> str:
    """Such as `race_drift`, `race_drift/black/female` or `difference/age_mae/to_80`."""
    levels = [
        f"to_{row[column]}" if column == "target_age" else safe_key(row[column])
        for column in GROUP_COLUMNS
        if pd.notna(row[column])
    ]
    kind = {"arm": "", "difference": "difference", "judge": "judge_error"}[row["kind"]]
    return "/".join(part for part in (judge_prefix, kind, row["metric"], *levels) if part)


def safe_key(group: str) -> str:
    """MLflow takes few marks in a key. Others go by their code, so that no two groups collide."""
    return re.sub(r"[^\w -]", lambda mark: f"_{ord(mark[0]):x}_", group.replace("+", "_and_over"))


def group_metrics(rows: pd.DataFrame, first_judge: str) -> dict[str, float]:
    """Rows of the fairness table as metrics. An undefined one is left out, and has n = 0."""
    metrics = {}
    for row in rows.to_dict("records"):
        key = metric_key(row, "" if row["judge"] == first_judge else row["judge"])
        if row["n"]:
            metrics[key] = row["value"]
            if row["by"] == OVERALL:
                metrics |= {f"low/{key}": row["low"], f"high/{key}": row["high"]}
        metrics[f"n/{key}"] = row["n"]
    return metrics


def log_metrics(
    client: "MlflowClient",
    run_id: str,
    final: Mapping[str, float],
    curves: Mapping[str, pd.DataFrame],
) -> None:
    """`curves` maps a key prefix to a table with a `step` column."""
    from mlflow.entities import Metric

    now_ms = int(time.time() * 1000)
    metrics = [Metric(key, value, now_ms, 0) for key, value in final.items()]
    for prefix, points in curves.items():
        values = points.set_index("step").stack().dropna()
        metrics += [
            Metric(f"{prefix}{key}", v, now_ms, int(step)) for (step, key), v in values.items()
        ]
    client.log_batch(run_id, metrics=metrics)
