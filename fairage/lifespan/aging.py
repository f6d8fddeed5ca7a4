"""Age a sample of test faces to each target age."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from fairage.core.device import full_precision, image_batches, mixed_precision, to_pixels
from fairage.core.labels import require_target_ages
from fairage.core.pixels import Pixels
from fairage.core.settings import Settings
from fairage.data.faces import Faces
from fairage.models.sam import Aged, Sam, Style

LEAST_ENCODED_AT_ONCE = 16  # the official encoder reads a gigabyte of weights for each batch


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
        with torch.no_grad(), full_precision() if float32 else mixed_precision(images.device):
            yield

    def in_batches(every: Sequence[float], faces: int) -> Iterator[Sequence[float]]:
        at_once = max(faces // count, 1)
        return (every[start : start + at_once] for start in range(0, len(every), at_once))

    def years(some: Sequence[float]) -> Tensor:
        return images.new_tensor(some).repeat_interleave(count)

    def encoded(some: Sequence[float]) -> Tensor:
        """(ages, faces, rows, style_dim)"""
        codes = sam.aged_codes(face.repeated(len(some)), years(some)).unflatten(0, (-1, count))
        return codes if style is None else style.mixed_into(codes)

    def interpolated(some: Sequence[float]) -> Tensor:
        places = np.interp(some, encoded_at, range(len(known))).tolist()
        return torch.cat([known[math.floor(p)].lerp(known[math.ceil(p)], p % 1) for p in places])

    count, encoded_at = len(images), anchors or sorted(set(ages))
    with inference():
        face = sam.invert(images)
        batches = in_batches(encoded_at, max(sam.faces_at_once, LEAST_ENCODED_AT_ONCE))
        known = [codes for some in batches for codes in encoded(some)]
    for some in in_batches(ages, sam.faces_at_once):
        with inference():
            aged = sam.draw(face.repeated(len(some)), interpolated(some), years(some))
        yield from (aged.part(slice(at, at + count)) for at in range(0, len(aged.codes), count))


def age_faces(
    sam: Sam,
    pixels: Pixels,
    ages: Sequence[float],
    style: Style | None = None,
    float32: bool = False,
) -> Pixels:
    """From (n, side, side, 3) to (n, len(ages), side, side, 3)."""
    lifespans = []
    with tqdm(desc="lifespan", total=len(pixels), unit="face", delay=2) as bar:
        for images in image_batches(pixels, sam.faces_at_once):
            aged = lifespan(sam, images, ages, style, float32=float32)
            lifespans.append(np.stack([to_pixels(one.images) for one in aged], axis=1))
            bar.update(len(images))
    return np.concatenate(lifespans)


def age_test_faces(sam: Sam, faces: Faces, settings: LifespanSettings) -> Faces:
    sources = chosen_sources(faces, "test", settings.people_per_group)
    return aged_sources(sam, faces, sources, sorted(settings.ages))


def chosen_sources(faces: Faces, split: str, people_per_group: int) -> pd.DataFrame:
    """One face each of so many people of each race and gender. `source` is its position."""
    table = faces.numbered().split(split).table.sort_values("sha256", kind="stable")
    return table.drop_duplicates("person").groupby(["race", "gender"]).head(people_per_group)


def aged_sources(
    sam: Sam, faces: Faces, sources: pd.DataFrame, ages: Sequence[int], float32: bool = False
) -> Faces:
    """A row per source and target age."""
    aged = age_faces(sam, faces.pixels[sources["source"]], ages, float32=float32)
    table = sources[["source", "file", "person", "race", "gender", "age"]].merge(
        pd.DataFrame({"target_age": ages}), how="cross"
    )
    table.attrs = faces.table.attrs
    return Faces(table, aged.reshape(-1, *aged.shape[2:]))
