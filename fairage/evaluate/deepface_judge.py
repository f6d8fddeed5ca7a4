"""DeepFace's race, gender and age models as a judge, run in batches."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from fairage.core.device import image_batches
from fairage.core.pixels import Pixels
from fairage.models.deepface_networks import LABEL_OF_OUTPUT, DeepFaceNetwork

BATCH_SIZE = 16


class DeepFaceJudge:
    name = "deepface"

    def __init__(self) -> None:
        self.networks = [DeepFaceNetwork(a, "`deepface: false`") for a in ("race", "gender", "age")]

    @torch.no_grad()
    def probabilities(self, pixels: Pixels) -> list[Tensor]:
        """Of race, gender and age, as `DeepFace.analyze` finds them with no detector."""
        inputs = tqdm(image_batches(pixels, BATCH_SIZE), "DeepFace", -(-len(pixels) // BATCH_SIZE))
        batches = [[net(images).softmax(dim=1).cpu() for net in self.networks] for images in inputs]
        return [torch.cat(parts) for parts in zip(*batches, strict=True)]

    def verdicts(self, pixels: Pixels) -> pd.DataFrame:
        race, gender, age = (x.double().numpy() for x in self.probabilities(pixels))
        return pd.DataFrame(
            {
                "judged_race": np.array(LABEL_OF_OUTPUT["race"])[race.argmax(axis=1)],
                "judged_gender": np.array(LABEL_OF_OUTPUT["gender"])[gender.argmax(axis=1)],
                "judged_age": age @ np.arange(age.shape[1]),
            }
        )
