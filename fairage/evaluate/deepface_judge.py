"""DeepFace's race, gender and age models as a judge, run in batches."""

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from fairage.core.deepface_models import deepface_model
from fairage.core.device import best_device
from fairage.core.pixels import Pixels

INPUT_SIDE = 224
BATCH_SIZE = 16
# In the order of DeepFace's outputs. UTKFace's "other" is Hispanic, Latino and Middle Eastern.
RACE_OF_OUTPUT = ("asian", "indian", "black", "white", "other", "other")
GENDER_OF_OUTPUT = ("female", "male")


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
