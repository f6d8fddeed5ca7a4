"""Stored tensors: safetensors files with a versioned JSON description.

Reading a description does not import PyTorch, which is slow to start.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from fairage.core.errors import FairageError
from fairage.core.storage import FORMAT_VERSION, atomic, check_version

if TYPE_CHECKING:
    from torch import Tensor

TRAINING_HASHES = "training_hashes"  # in the description of a shipped model


def write_tensors(path: Path, tensors: Mapping[str, "Tensor"], about: Mapping[str, Any]) -> None:
    from safetensors.torch import save

    # One metadata key: safetensors orders several at random, which would change the file's hash.
    metadata = {"fairage": json.dumps({"format_version": FORMAT_VERSION, **about})}
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(save(packed, metadata))  # save_file would make it owner-only


def read_about(path: Path) -> dict[str, Any]:
    """The description alone."""
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {}).get("fairage", "{}"))
    except (FileNotFoundError, SafetensorError) as error:
        raise FairageError(f"{path} is missing or is not a safetensors file: {error}") from error
    check_version(path, about.pop("format_version", None))
    return about


def read_tensors(path: Path) -> tuple[dict[str, "Tensor"], dict[str, Any]]:
    """The tensors, and the description."""
    about = read_about(path)
    with safe_open(path, "pt") as file:
        return {name: file.get_tensor(name).clone() for name in file.keys()}, about  # noqa: SIM118
