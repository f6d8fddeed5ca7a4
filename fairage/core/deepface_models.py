"""Get one of DeepFace's models, or say which file is missing."""

import os
from typing import Any

from fairage.core.errors import FairageError


def deepface_model(name: str, task: str, opt_out: str) -> Any:
    """One of DeepFace's models. DeepFace downloads the weights on first use."""
    os.environ["DEEPFACE_BACKEND_ENGINE"] = "pytorch"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from deepface import DeepFace  # reads the two settings above as it is imported

    try:
        return DeepFace.build_model(name, task=task)
    except ValueError as error:  # its message names the file, the address and the folder
        raise FairageError(
            f"DeepFace's {name} model is missing. {error} To go without it, set {opt_out}."
        ) from error
