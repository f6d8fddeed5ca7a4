"""Photos made of the bundled generated faces."""

import numpy as np
from PIL import Image, ImageFilter

from tests import tiny


def adults(race, count):
    """Demo faces of 22 to 40, by UTKFace's code of their race, with their genders."""
    found = [
        (face, ("male", "female")[int(name.split("_")[1])])
        for name, face in tiny.demo_faces().items()
        if 22 <= int(name.split("_")[0]) <= 40 and int(name.split("_")[2]) == race
    ]
    return found[:count]


def scene(*placed, size=(480, 360)):
    """Each face, with its left, top and side, on a smooth background."""
    photo = tiny.blob(1).resize(size, Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(9))
    for face, left, top, side in placed:
        larger = np.asarray(face.resize((side, side), Image.Resampling.BICUBIC))
        margin = side // 6
        padded = Image.fromarray(np.pad(larger, ((margin,) * 2, (margin,) * 2, (0, 0)), "edge"))
        photo.paste(padded, (left - margin, top - margin))
    return photo
