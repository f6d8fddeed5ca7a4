"""Age a sample of test faces to each target age."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from fairage.core.device import image_batches, mixed_precision, to_pixels
from fairage.core.labels import require_target_ages
from fairage.core.pixels import Pixels
from fairage.core.settings import Settings
from fairage.data.faces import Faces
from fairage.models.sam import Aged, Sam, Style


@dataclass(frozen=True, kw_only=True)
class LifespanSettings(Settings):
    ages: tuple[int, ...]
    people_per_group: int  # at most, per race and gender

    def __post_init__(self) -> None:
        self.require_positive("people_per_group")
        require_target_ages(self.ages)


def lifespan(
    sam: Sam,
    images: Tensor,
    ages: Sequence[float],
    style: Style | None = None,
    anchors: Sequence[float] | None = None,
    float32: bool = False,
) -> Iterator[Aged]:
    """The faces at each age in turn. They are inverted once.

    With `anchors`, rising ages, the age encoder runs only at those, and codes are interpolated.
    """

    @contextmanager
    def inference() -> Iterator[None]:  # left before each yield, as the caller runs in between
        with torch.no_grad(), nullcontext() if float32 else mixed_precision(images.device):
            yield

    def years(age: float) -> Tensor:
        return images.new_full((len(images),), age)

    with inference():
        face = sam.invert(images)
        known = [sam.aged_codes(face, years(anchor), style) for anchor in anchors or ()]
    for age in ages:
        with inference():
            if anchors:
                place = float(np.interp(age, anchors, range(len(anchors))))
                codes = known[math.floor(place)].lerp(known[math.ceil(place)], place % 1)
            else:
                codes = sam.aged_codes(face, years(age), style)
            aged = sam.draw(face, codes, years(age))
        yield aged


def age_faces(
    sam: Sam, pixels: Pixels, ages: Sequence[float], style: Style | None = None
) -> Pixels:
    """From (n, side, side, 3) to (n, len(ages), side, side, 3)."""
    lifespans = []
    with tqdm(desc="lifespan", total=len(pixels), unit="face") as bar:
        for images in image_batches(pixels, sam.faces_at_once):
            aged = [to_pixels(one.images) for one in lifespan(sam, images, ages, style)]
            lifespans.append(np.stack(aged, axis=1))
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
