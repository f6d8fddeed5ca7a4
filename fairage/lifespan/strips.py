"""Lifespan strips: a source face, then the same face at each target age."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from fairage.core.labels import GENDERS
from fairage.data.faces import Faces

TILE = 128
CAPTION_HEIGHT = 24
SHOWN_AGES = (20, 45)  # a source in mid-life shows both directions


class Strip(NamedTuple):
    race: str
    gender: str
    picture: Image.Image


def strip(
    faces: Sequence[npt.NDArray[np.uint8]], captions: Sequence[str], side: int = TILE
) -> Image.Image:
    picture = Image.new("RGB", (side * len(faces), side + CAPTION_HEIGHT), "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    for column, (face, caption) in enumerate(zip(faces, captions, strict=True)):
        tile = Image.fromarray(face).resize((side, side), Image.Resampling.LANCZOS)
        picture.paste(tile, (column * side, 0))
        pen.text(((column + 0.5) * side, side + CAPTION_HEIGHT / 2), caption, "black", font, "mm")
    return picture


def group_strips(real: Faces, aged: Faces) -> list[Strip]:
    """One strip per race and gender, of its first source in mid-life: never chosen by result."""
    strips = []
    for race in real.races:
        for gender in GENDERS:
            group = aged.table[(aged.table["race"] == race) & (aged.table["gender"] == gender)]
            if group.empty:
                continue
            source = group.loc[group["age"].astype(float).between(*SHOWN_AGES).idxmax()]
            rows = group[group["source"] == source["source"]]
            faces = [real.pixels[source["source"]], *aged.pixels[rows.index]]
            known = "" if pd.isna(source["age"]) else f", {source['age']}"
            captions = [f"source{known}", *map(str, rows["target_age"])]
            strips.append(Strip(race, gender, strip(faces, captions)))
    return strips


def stacked(pictures: Sequence[Image.Image]) -> Image.Image:
    return Image.fromarray(np.concatenate([np.asarray(picture) for picture in pictures]))
