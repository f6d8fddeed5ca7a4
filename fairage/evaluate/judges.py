"""Judges say what race, gender and age a face appears to have."""

from typing import Protocol

import numpy as np
import numpy.typing as npt
import pandas as pd

from fairage.core.labels import GENDERS
from fairage.core.pixels import Pixels
from fairage.models.classifier import Classifier


class Judge(Protocol):
    name: str

    def verdicts(self, pixels: Pixels) -> pd.DataFrame:
        """`judged_race`, `judged_gender` and `judged_age`, a row per face."""


class BuiltInJudge:
    """Runs in float32, so that a verdict does not depend on the hardware."""

    name = "built-in"

    def __init__(self, model: Classifier) -> None:
        self.model = model

    def verdicts(self, pixels: Pixels) -> pd.DataFrame:
        verdict = self.model.read(pixels, both_ways=True)
        return pd.DataFrame(
            {
                "judged_race": np.array(self.model.shape.races)[
                    verdict.race_logits.argmax(1).cpu().numpy()
                ],
                "judged_gender": np.array(GENDERS)[verdict.gender_logits.argmax(1).cpu().numpy()],
                "judged_age": verdict.age_years.cpu().double().numpy(),
            }
        )

    def features(self, pixels: Pixels) -> npt.NDArray[np.float64]:
        return self.model.read(pixels).features.cpu().double().numpy()
