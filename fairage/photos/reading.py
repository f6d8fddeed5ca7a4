"""Photos from files, Pillow images or arrays."""

import io
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageOps

from fairage.core.errors import FairageError
from fairage.core.pixels import Pixels
from fairage.core.shipped import SHIPPED
from fairage.data.decode import FORMATS, as_rgb, check_size, decoded, header_of
from fairage.data.files import read_file

DEMO_SIDE = 192

PhotoSource = str | Path | Image.Image | npt.NDArray[Any]


class Photo(NamedTuple):
    name: str
    pixels: Pixels  # upright
    colour_profile: bytes | None  # what the values mean; all that is kept of the metadata


def read_photo(source: PhotoSource) -> Photo:
    name = name_of(source)
    try:
        if isinstance(source, str | Path):
            content = read_file(Path(source).expanduser())
            header = header_of(content)
            opened = Image.open(io.BytesIO(content), formats=FORMATS)
            return Photo(name, decoded(content, header, min(header.size)), _profile(opened))
        image = source if isinstance(source, Image.Image) else _from_array(source)
        check_size(*image.size)
        return Photo(name, np.asarray(as_rgb(ImageOps.exif_transpose(image))), _profile(image))
    except (ValueError, OSError) as error:
        raise FairageError(f"{name}: {error}") from error


def demo_face(number: int = 0) -> Image.Image:
    """One of the bundled generated faces of about 30, to try things on. It shows no real person."""
    with zipfile.ZipFile(SHIPPED / "demo_faces.zip") as archive:
        names = [name for name in archive.namelist() if Path(name).name.startswith("30_")]
        face = Image.open(io.BytesIO(archive.read(names[number % len(names)])))
        return face.resize((DEMO_SIDE, DEMO_SIDE), Image.Resampling.LANCZOS)


def name_of(source: PhotoSource) -> str:
    if isinstance(source, str | Path):
        return str(source)
    return str(getattr(source, "filename", "") or "image")


def _from_array(values: npt.NDArray[Any]) -> Image.Image:
    values = np.asarray(values)
    if values.dtype.kind == "f" and values.size and values.min() >= 0 and values.max() <= 1:
        values = (values * 255).round().astype(np.uint8)
    if values.dtype != np.uint8 or values.ndim < 2 or values.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(
            "an array must be (height, width), or (height, width, 3 or 4) in RGB order, of uint8 "
            f"or of floats from 0 to 1. This one is {values.shape}, of {values.dtype}"
        )
    return Image.fromarray(values)


def _profile(image: Image.Image) -> bytes | None:
    return image.info.get("icc_profile") if image.mode.startswith("RGB") else None
