"""Write runs to MLflow: embedded SQLite, unless MLFLOW_TRACKING_URI names a server."""

import hashlib
import os
import re
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from boto3.exceptions import Boto3Error
from botocore.exceptions import BotoCoreError
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import OperationalError

from fairage.core.errors import FairageError, PassingFault
from fairage.core.storage import atomic
from fairage.fairness.table import GROUP_COLUMNS, OVERALL
from tasks import paths

EXPERIMENT = "fairage"
WRITER = "written_by"  # a tag: which stage of which workspace


@contextmanager
def tracking() -> Iterator[MlflowClient]:
    """First ends the runs that this stage left open, when it was killed or its server went down."""
    try:
        store = store_address()
        client = MlflowClient(store, store)
        left_open = f"tags.{WRITER} = '{_writer()}' and attributes.status = 'RUNNING'"
        experiments = [each.experiment_id for each in client.search_experiments()]
        for abandoned in client.search_runs(experiments, left_open):
            client.set_terminated(abandoned.info.run_id, "KILLED")
        yield client
    except (MlflowException, OperationalError, Boto3Error, BotoCoreError) as error:
        refused = isinstance(error, MlflowException) and error.get_http_status_code() < 500
        raise (FairageError if refused else PassingFault)(
            f"MLflow failed: {error}\nAll results are kept. Run again to record them."
        ) from error


def store_address() -> str:
    if named := os.environ.get("MLFLOW_TRACKING_URI"):
        return named
    file = Path(os.path.relpath(paths.HOME / "mlflow.db"))
    if not file.exists():  # MLflow builds it in many steps, and cannot open a half-built one
        with atomic(file) as scratch:
            MlflowClient(f"sqlite:///{scratch}").search_experiments()
    return f"sqlite:///{file}"


def _writer() -> str:
    place = socket.gethostname(), Path.cwd(), os.environ.get("DVC_STAGE")
    return hashlib.sha256(repr(place).encode()).hexdigest()[:16]


def _experiment_id(client: MlflowClient, name: str) -> str:
    if experiment := client.get_experiment_by_name(name):
        return experiment.experiment_id
    files = None if os.environ.get("MLFLOW_TRACKING_URI") else (paths.HOME / "mlruns").as_uri()
    return client.create_experiment(name, files)


@contextmanager
def mlflow_run(
    client: MlflowClient,
    name: str,
    tags: Mapping[str, str],
    settings: dict[str, Any],
    experiment: str = EXPERIMENT,
) -> Iterator[str]:
    """Yield the id of a new run, which ends as finished or as failed."""
    tags = {**tags, WRITER: _writer()}
    run_id = client.create_run(_experiment_id(client, experiment), None, tags, name).info.run_id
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
    client: MlflowClient,
    run_id: str,
    final: Mapping[str, float],
    curves: Mapping[str, pd.DataFrame],
) -> None:
    """`curves` maps a key prefix to a table with a `step` column."""
    now_ms = int(time.time() * 1000)
    metrics = [Metric(key, value, now_ms, 0) for key, value in final.items()]
    for prefix, points in curves.items():
        values = points.set_index("step").stack().dropna()
        metrics += [
            Metric(f"{prefix}{key}", v, now_ms, int(step)) for (step, key), v in values.items()
        ]
    client.log_batch(run_id, metrics=metrics)
