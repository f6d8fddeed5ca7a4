"""Each arm as a version of one model in MLflow's registry."""

import hashlib
import platform
import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

from mlflow import MlflowClient, pyfunc
from mlflow.entities.model_registry import ModelVersion
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from fairage.core.storage import file_sha256
from fairage.core.tensors import read_about
from fairage.models.sam import Sam
from tasks import paths

SERVED = Path(__file__).with_name("served.py")
SIGNATURE = ModelSignature(
    Schema([ColSpec("binary", "photo"), ColSpec("long", "age")]),
    Schema([ColSpec("binary", "aged")]),
)


def register(client: MlflowClient, name: str, arm: str, run_id: str) -> ModelVersion:
    """Weights that are there already keep their version."""
    files = {"aging": paths.age_encoder(arm)}
    files |= {part: paths.frozen(part) for part in ("encoder", "synthesis")}
    if read_about(files["aging"])["shape"].get("guide_width"):
        files["teacher"] = paths.frozen("teacher")
    sha256 = hashlib.sha256("".join(map(file_sha256, files.values())).encode()).hexdigest()
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    for known in client.search_model_versions(f"name = '{name}' and tags.sha256 = '{sha256}'"):
        return known
    with tempfile.TemporaryDirectory() as scratch:
        weights, model = Path(scratch, "weights"), str(Path(scratch, "model"))
        weights.mkdir()
        for part, file in files.items():
            shutil.copyfile(file, weights / f"{part}.safetensors")
        _save_served(weights, model)
        client.log_artifacts(run_id, model, "model")
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    return client.create_model_version(name, source, run_id, {"arm": arm, "sha256": sha256})


def _save_served(weights: Path, model: str) -> None:
    # Spelt out, as MLflow would look for pip's version, and uv installs no pip.
    own = {"pip": [f"fairage=={version('fairage')}"]}
    needs = [f"python={platform.python_version()}", "pip", own]
    with warnings.catch_warnings():
        # An example would be stored with every version, and aged at each save.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        pyfunc.save_model(
            model,
            python_model=str(SERVED),
            artifacts={"weights": str(weights)},
            signature=SIGNATURE,
            conda_env={"channels": ["conda-forge"], "dependencies": needs},
        )


def registered_sam(client: MlflowClient, registered: ModelVersion) -> Sam:
    with tempfile.TemporaryDirectory() as scratch:
        folder = client.download_artifacts(
            str(registered.run_id), "model/artifacts/weights", scratch
        )
        files = (Path(folder, f"{part}.safetensors") for part in ("aging", "encoder", "synthesis"))
        return Sam.load(*files)
