"""DeepFace's race, gender and age models as a judge, run in batches."""

import os
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from fairage.core.device import best_device
from fairage.core.errors import FairageError
from fairage.evaluate.judges import Pixels

INPUT_SIDE = 224
BATCH_SIZE = 16
# In the order of DeepFace's outputs. UTKFace's "other" is Hispanic, Latino and Middle Eastern.
RACE_OF_OUTPUT = ("asian", "indian", "black", "white", "other", "other")
GENDER_OF_OUTPUT = ("female", "male")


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


class DeepFaceJudge:
    name = "deepface"

    def __init__(self) -> None:
        self.networks = [
            deepface_model(name, "facial_attribute", "`deepface: false`").model
            for name in ("Race", "Gender", "Age")
        ]

    @torch.no_grad()
    def probabilities(self, pixels: Pixels) -> list[Tensor]:
        """Of race, gender and age, as `DeepFace.analyze` finds them with no detector."""
        starts = tqdm(range(0, len(pixels), BATCH_SIZE), "DeepFace", unit="batch")
        inputs = (_preprocessed(pixels[start : start + BATCH_SIZE]) for start in starts)
        batches = [[network(images).cpu() for network in self.networks] for images in inputs]
        return [torch.cat(parts) for parts in zip(*batches, strict=True)]

    def verdicts(self, pixels: Pixels) -> pd.DataFrame:
        race, gender, age = (x.double().numpy() for x in self.probabilities(pixels))
        return pd.DataFrame(
            {
                "judged_race": np.array(RACE_OF_OUTPUT)[race.argmax(axis=1)],
                "judged_gender": np.array(GENDER_OF_OUTPUT)[gender.argmax(axis=1)],
                "judged_age": age @ np.arange(age.shape[1]),
            }
        )


def _preprocessed(pixels: Pixels) -> Tensor:
    """BGR in [0, 1], resized without antialiasing."""
    images = torch.tensor(pixels, device=best_device()).flip(3).permute(0, 3, 1, 2) / 255
    return F.interpolate(images, INPUT_SIDE, mode="bilinear")
