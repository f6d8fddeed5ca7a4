"""Judges say what race, gender and age a face appears to have."""

from dataclasses import dataclass
from typing import Protocol

import pandas as pd
from tqdm import tqdm

from fairage.core.pixels import Pixels
from fairage.data.crops import resized
from fairage.models.classifier import Classifier

BUILT_IN, DEEPFACE, OWN = "built-in", "deepface", "own"
JUDGED = ["judged_race", "judged_gender", "judged_age"]
FEATURES = "features"
_BLOCK_FACES = 256


class Judge(Protocol):
    @property
    def name(self) -> str: ...

    def verdicts(self, pixels: Pixels) -> pd.DataFrame:
        """The columns JUDGED, a row per face."""


class BuiltInJudge:
    """Runs in float32, so that a verdict does not depend on the hardware."""

    name = BUILT_IN

    def __init__(self, model: Classifier) -> None:
        self.model = model

    def verdicts(self, pixels: Pixels) -> pd.DataFrame:
        """Also FEATURES, a vector per face, for KID."""
        starts = tqdm(range(0, len(pixels), _BLOCK_FACES), "judge", unit="batch", delay=2)
        blocks = [self._block(pixels[start : start + _BLOCK_FACES]) for start in starts]
        return pd.concat(blocks, ignore_index=True)

    def _block(self, pixels: Pixels) -> pd.DataFrame:
        verdict = self.model.read(resized(pixels, self.model.shape.size), both_ways=True)
        judged = self.model.labels(verdict).add_prefix("judged_")
        return judged.assign(**{FEATURES: list(verdict.features.cpu().numpy())})


@dataclass(frozen=True)
class OwnJudge:
    """The verdicts that the user's own judge or raters gave on one set of faces."""

    given: pd.DataFrame
    name: str = OWN

    def verdicts(self, pixels: Pixels) -> pd.DataFrame:
        return self.given[JUDGED].reset_index(drop=True)
