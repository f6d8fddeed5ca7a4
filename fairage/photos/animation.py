"""The frames of a lifespan, with the models side by side."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fairage.photos.ager import Portrait

FRAMES, HELD_FRAMES, FRAMES_A_SECOND = 100, 15, 25
ANCHORS = 12  # ages at which the age encoder runs; the codes between them are interpolated
SHORTEST_SIDE = 256


def frames(portrait: Portrait, longer_side: int, every: int = 1) -> Iterator[Image.Image]:
    """From the youngest of the settings' ages to the oldest, or from the source's to the one."""
    asked = portrait.ager.settings.ages
    first, last = (
        (min(asked), max(asked)) if len(asked) > 1 else (portrait.estimated_ages[0], asked[0])
    )
    ages, anchors = (_paced(first, last, count) for count in (FRAMES // every, ANCHORS))
    photo = Image.fromarray(portrait.photo.pixels)
    scale = min(max(SHORTEST_SIDE / min(photo.size), 1), longer_side / max(photo.size))
    width, height = (max(round(side * scale / 2), 1) * 2 for side in photo.size)  # H.264: even
    canvas = np.asarray(photo.resize((width, height), Image.Resampling.LANCZOS))
    models, font = portrait.ager.models, ImageFont.load_default(max(width // 16, 12))
    lifespans = [portrait.at_ages(ages, model, canvas, sorted(anchors)) for model in models]
    for position, (age, *pictures) in enumerate(zip(ages, *lifespans, strict=True)):
        frame = Image.fromarray(np.concatenate(pictures, axis=1))
        pen = ImageDraw.Draw(frame)
        for column, model in enumerate(models):
            place, text = ((column + 0.5) * width, 0.97 * height), portrait.caption(model, age)
            pen.text(place, text, "white", font, "md", stroke_width=2, stroke_fill="black")
        at_an_end = position in (0, len(ages) - 1)
        yield from [frame] * (HELD_FRAMES // every if at_an_end else 1)


def _paced(first: float, last: float, count: int) -> list[float]:
    """Evenly in the square root of age: children change fastest."""
    return (np.linspace(first**0.5, last**0.5, count) ** 2).round(6).tolist()
