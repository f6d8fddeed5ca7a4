"""From an image file's bytes to an upright RGB square."""

import io

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageOps, UnidentifiedImageError

MAX_PIXELS = 64_000_000
MAX_ASPECT_RATIO = 1.05


def decode_face(content: bytes, size: int) -> npt.NDArray[np.uint8]:
    """Return (size, size, 3). Transparency goes on white. A bad file raises with its reason."""
    try:
        opened = Image.open(io.BytesIO(content))
    except UnidentifiedImageError:
        raise ValueError("not an image" if content else "the file is empty") from None
    width, height = opened.size
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width}x{height} is above the limit of {MAX_PIXELS:,} pixels")
    if max(width, height) > MAX_ASPECT_RATIO * min(width, height):
        raise ValueError(f"{width}x{height} is not a square face crop")
    image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I;16"):  # Pillow would clip at 255 rather than scale
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.asarray(ImageOps.fit(image.convert("RGB"), (size, size), Image.Resampling.BICUBIC))
