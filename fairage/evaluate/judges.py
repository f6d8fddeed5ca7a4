"""Judges say what race, gender and age a face appears to have."""

from typing import Protocol

import numpy as np
import numpy.typing as npt
import pandas as pd
import torch

from fairage.core.device import image_batches
from fairage.core.labels import GENDERS, RACES
from fairage.models.classifier import Classifier, Verdict

Pixels = npt.NDArray[np.uint8]  # (n, side, side, 3), RGB


class Judge(Protocol):
    name: str

    def verdicts(self, pixels: Pixels) -> pd.DataFrame:
        """`judged_race`, `judged_gender` and `judged_age`, a row per face."""


class BuiltInJudge:
    """Runs in float32, so that a verdict does not depend on the hardware."""

    name = "built-in"

    def __init__(self, model: Classifier) -> None:
        self.model = model

    @torch.no_grad()
    def _read(self, pixels: Pixels) -> Verdict:
        batches = [self.model(images) for images in image_batches(pixels)]
        return Verdict(*(torch.cat(parts).cpu() for parts in zip(*batches, strict=True)))

    def verdicts(self, pixels: Pixels) -> pd.DataFrame:
        verdict = self._read(pixels)
        return pd.DataFrame(
            {
                "judged_race": np.array(RACES)[verdict.race_logits.argmax(1).numpy()],
                "judged_gender": np.array(GENDERS)[verdict.gender_logits.argmax(1).numpy()],
                "judged_age": verdict.age_years.double().numpy(),
            }
        )

    def features(self, pixels: Pixels) -> npt.NDArray[np.float64]:
        return self._read(pixels).features.double().numpy()
