"""Age a sample of test faces to each target age."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pandas as pd
import torch
from tqdm import tqdm

from fairage.core.device import best_device, image_batches, mixed_precision, to_pixels
from fairage.core.labels import MAX_AGE
from fairage.core.settings import Settings
from fairage.data.faces import Faces
from fairage.models.sam import Sam, Style

PIXELS_AT_ONCE = 32 * 64**2


@dataclass(frozen=True, kw_only=True)
class LifespanSettings(Settings):
    ages: tuple[int, ...]
    people_per_group: int  # at most, per race and gender

    def __post_init__(self) -> None:
        self.require_positive("people_per_group")
        if not self.ages or len(set(self.ages)) < len(self.ages):
            raise ValueError("ages must list at least one age, and none twice")
        if not all(0 <= age <= MAX_AGE for age in self.ages):
            raise ValueError(f"ages must be from 0 to {MAX_AGE}")


@torch.no_grad()
def age_faces(
    sam: Sam, pixels: npt.NDArray[np.uint8], ages: Sequence[float], style: Style | None = None
) -> npt.NDArray[np.uint8]:
    """From (n, side, side, 3) to (n, len(ages), side, side, 3)."""
    lifespans = []
    with (
        tqdm(desc="lifespan", total=len(pixels), unit="face") as bar,
        mixed_precision(best_device()),
    ):
        for images in image_batches(pixels, max(PIXELS_AT_ONCE // sam.decoder.shape.size**2, 1)):
            face = sam.invert(images)
            aged = [sam(face, images.new_full((len(images),), age), style)[0] for age in ages]
            lifespans.append(np.stack([to_pixels(x) for x in aged], axis=1))
            bar.update(len(images))
    return np.concatenate(lifespans)


def age_test_faces(sam: Sam, faces: Faces, settings: LifespanSettings) -> Faces:
    """A row per source and target age. `source` is the source's position in `faces`."""
    test = faces.numbered().split("test").table.sort_values("sha256", kind="stable")
    sources = (
        test.drop_duplicates("person").groupby(["race", "gender"]).head(settings.people_per_group)
    )
    ages = sorted(settings.ages)
    aged = age_faces(sam, faces.pixels[sources["source"]], ages)
    table = sources[["source", "file", "person", "race", "gender", "age"]].merge(
        pd.DataFrame({"target_age": ages}), how="cross"
    )
    table.attrs = faces.table.attrs
    return Faces(table, aged.reshape(-1, *aged.shape[2:]))
