"""What this machine can do: its devices, the models that it has, and the servers that answer.

It downloads nothing, and calls only the servers that the user has named.
"""

import os
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import torch
import yaml
from huggingface_hub import try_to_load_from_cache
from loky import cpu_count

from fairage.core.device import working_type
from fairage.core.errors import FairageError
from fairage.core.shipped import SHIPPED
from fairage.core.tensors import read_about
from fairage.data.embeddings import weights_file
from fairage.models.backbone import CONVNEXT_REPOSITORY, HUB_REPOSITORY, WEIGHTS_FILE
from fairage.workspace.template import require_current

WAIT_SECONDS = 3
DEEPFACE_FILES = {
    "DeepFace's race": "race_model_single_batch.pth",
    "DeepFace's gender": "gender_model_weights.pth",
    "DeepFace's age": "age_model_weights.pth",
    "DeepFace's expression": "facial_expression_model_weights.pth",
}


class Finding(NamedTuple):
    kind: str  # device, workspace, model or server
    name: str
    usable: bool
    detail: str  # what it is, or else how to get it


def doctor(workspace: str | Path = ".") -> list[Finding]:
    folder = Path(workspace)
    found, params = _workspace(folder)
    return [*_devices(), *found, *_models(folder, params), *_servers(params)]


def _devices() -> Iterator[Finding]:
    precision = str(working_type(torch.device("cpu"))).removeprefix("torch.")
    yield Finding("device", "CPU", True, f"{cpu_count()} cores, training in {precision}")
    for number in range(torch.cuda.device_count()):
        card = torch.cuda.get_device_properties(number)
        yield Finding("device", f"GPU {number}", True, f"{card.name}, {card.total_memory >> 30} GB")
    if not torch.cuda.is_available():
        lack = "an NVIDIA card and its driver" if torch.version.cuda else "a CUDA build of torch"
        yield Finding("device", "GPU", False, f"needs {lack}; only `gpu` and `official` need one")


def _workspace(folder: Path) -> tuple[list[Finding], dict[str, Any]]:
    has_git = bool(shutil.which("git"))
    git = Finding("workspace", "git", has_git, "installed" if has_git else "DVC needs it")
    try:
        if not (folder / "params.yaml").is_file():
            raise FairageError("there is none here; make one with `fairage init DIR`")
        params = yaml.safe_load((folder / "params.yaml").read_bytes())
        if not isinstance(params, dict):
            raise FairageError("params.yaml holds no settings")
        require_current(folder)
    except (FairageError, yaml.YAMLError) as error:
        return [git, Finding("workspace", "pipeline", False, " ".join(str(error).split()))], {}
    return [git, Finding("workspace", "pipeline", True, f"preset {params.get('preset')}")], params


def _models(folder: Path, params: dict[str, Any]) -> Iterator[Finding]:
    try:
        count = len([read_about(file) for file in SHIPPED.glob("*.safetensors")])
        yield Finding("model", "shipped", count > 0, f"{count} networks in {SHIPPED}")
    except FairageError as error:
        yield Finding("model", "shipped", False, f"{error} Install fairage again.")
    backbone = str(params.get("backbone", HUB_REPOSITORY))
    for name, source in (("ResNet-18", backbone), ("ConvNeXt", CONVNEXT_REPOSITORY)):
        here = (folder / source / WEIGHTS_FILE).is_file() or _in_hub_cache(source)
        advice = f"the first run that needs it downloads https://huggingface.co/{source}"
        yield Finding("model", name, here, source if here else advice)
    dlib = weights_file()
    for name, file in {"dlib's recognition": dlib.name, **DEEPFACE_FILES}.items():
        yield _file(name, dlib.with_name(file), "the first run that needs it downloads it to")
    for file in sorted(set(_named_files(params.get("presets", {}).get("official")))):
        if file.startswith("pretrained"):
            advice = "for `official` (docs/official.md has the links); save it as"
            yield _file(Path(file).name, folder / file, advice)


def _in_hub_cache(repository: str) -> bool:
    try:
        return isinstance(try_to_load_from_cache(repository, WEIGHTS_FILE), str)
    except ValueError:  # a folder's path
        return False


def _file(name: str, file: Path, advice: str) -> Finding:
    return Finding(
        "model", name, file.is_file(), str(file) if file.is_file() else f"{advice} {file}"
    )


def _named_files(section: object) -> Iterator[str]:
    for key, value in section.items() if isinstance(section, dict) else ():
        yield from [str(value)] if key == "file" else _named_files(value)


def _servers(params: dict[str, Any]) -> Iterator[Finding]:
    dask = (params.get("cluster") or {}).get("dask")
    yield _server("Dask", dask, "cluster.dask", "work stays on this machine")
    for name, variable, without in (
        ("Prefect", "PREFECT_API_URL", "`fairage serve` starts one"),
        ("MLflow", "MLFLOW_TRACKING_URI", "runs go to mlflow.db, which `fairage serve` shows"),
        ("S3", "AWS_ENDPOINT_URL", "s3:// means Amazon's"),
    ):
        yield _server(name, os.environ.get(variable), variable, without)


def _server(name: str, address: str | None, setting: str, without: str) -> Finding:
    if not address:
        return Finding("server", name, False, f"{setting} is not set, so {without}")
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if not parts.hostname:
            return Finding("server", name, True, f"{setting} names a file, which needs no server")
        port = parts.port or socket.getservbyname(parts.scheme)
        socket.create_connection((parts.hostname, port), WAIT_SECONDS).close()
    except (OSError, ValueError) as error:
        return Finding("server", name, False, f"{error}; start it, or correct {setting}")
    return Finding("server", name, True, f"{parts.hostname}:{port} takes connections")
