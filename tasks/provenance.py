"""What a result came from: settings, data and training history."""

import hashlib
import os
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from fairage.core.parquet import read_table
from fairage.core.tensors import read_about
from tasks import paths
from tasks.stage import FLOW_RUN, params, raw_setting


def settings_in_use() -> dict[str, Any]:
    """params.yaml without the other presets. Only the source's name, as reports are shared."""
    preset = raw_setting("preset")
    more = {key: Path(source).name for key, source in params().get("more_sources", {}).items()}
    return {
        "preset": preset,
        "source": Path(raw_setting("source")).name,
        **({"more_sources": more} if more else {}),
        "backbone": raw_setting("backbone"),
        "arms": raw_setting("arms"),
        "presets": {preset: raw_setting(f"presets.{preset}")},
    }


def data_sha256(manifest: pd.DataFrame) -> str:
    """Of the images, labels and split: the same for a folder and for an archive of it."""
    columns = ["sha256", "age", "gender", "race", "split"]
    manifest = manifest.assign(age=manifest["age"].astype("string").fillna(manifest["age_band"]))
    rows = manifest[columns].sort_values(columns).to_csv(index=False, lineterminator="\n")
    return hashlib.sha256(rows.encode()).hexdigest()


def training_curves(model_file: Path) -> pd.DataFrame:
    return pd.DataFrame(read_about(model_file).get("curves", {"step": []}))


def run_tags(judge: str) -> dict[str, str]:
    return {
        "mlflow.source.name": "dvc.yaml",
        "mlflow.source.git.commit": _git("rev-parse", "--verify", "--quiet", "HEAD"),
        "uncommitted_files": _git("diff", "--name-only", "HEAD").replace("\n", " "),
        "data_sha256": data_sha256(read_table(paths.MANIFEST)),
        "judge": judge,
        "fairage_version": version("fairage"),
        **({"prefect_run": os.environ[FLOW_RUN]} if FLOW_RUN in os.environ else {}),
    }


def _git(*arguments: str) -> str:
    """Empty in a repository that has no commit yet."""
    return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()
