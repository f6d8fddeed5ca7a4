"""From an image file's bytes to upright RGB pixels. A bad file raises ValueError, with why."""

import io
import struct
import warnings
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from fairage.core.pixels import Pixels

MAX_PIXELS = 120_000_000
SMALLEST_SIDE = 16
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
_TOO_LARGE = f"above the limit of {MAX_PIXELS:,} pixels"
_JPEG_END = b"\xff\xd9"
_JPEG_SHRINKS = {  # OpenCV's flags; those named for grey set only the scale
    8: cv2.IMREAD_COLOR_RGB | cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_COLOR_RGB | cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_COLOR_RGB | cv2.IMREAD_REDUCED_GRAYSCALE_2,
    1: cv2.IMREAD_COLOR_RGB,
}
# How Pillow and its plugins report a damaged file.
_DAMAGED = (OSError, SyntaxError, EOFError, RuntimeError, TypeError, IndexError, struct.error)

register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # ours is the limit


class Header(NamedTuple):
    size: tuple[int, int]
    plain_jpeg: bool  # whole, in RGB, and with no orientation to apply


def header_of(content: bytes) -> Header:
    """Decodes nothing, so an oversized image is refused at once."""
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
    except UnidentifiedImageError:
        raise ValueError("not an image" if content else "the file is empty") from None
    except Image.DecompressionBombError:
        raise ValueError(f"the image is {_TOO_LARGE}") from None
    except _DAMAGED as error:
        raise ValueError(f"the image is damaged: {error}") from error
    check_size(*image.size)
    plain = image.format == "JPEG" and image.mode == "RGB" and not {"exif", "xmp"} & set(image.info)
    return Header(image.size, plain and content.endswith(_JPEG_END))


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width}x{height} is {_TOO_LARGE}")
    if min(width, height) < SMALLEST_SIDE:
        raise ValueError(f"{width}x{height} is below the least side, {SMALLEST_SIDE} pixels")


def decoded(content: bytes, header: Header, least_side: float) -> Pixels:
    """(height, width, 3). Transparency goes on white.

    A JPEG comes at a half, a quarter or an eighth of its size if that leaves its shorter side
    at `least_side` or more, which costs much less than decoding it whole.
    """
    shrink = next(k for k in _JPEG_SHRINKS if min(header.size) >= k * least_side or k == 1)
    # The same pixels as Pillow's, in half the time. OpenCV would fill a cut-off file with grey.
    if header.plain_jpeg:
        rgb = cv2.imdecode(np.frombuffer(content, np.uint8), _JPEG_SHRINKS[shrink])
        if rgb is not None:
            return np.asarray(rgb)
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        image.draft(None, (image.width // shrink, image.height // shrink))
        return np.asarray(as_rgb(ImageOps.exif_transpose(image)))
    except _DAMAGED as error:
        raise ValueError(f"the image is damaged: {error}") from error


def as_rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # Pillow would clip at 255 rather than scale
        levels = np.nan_to_num(np.asarray(image, np.float32)).clip(min=0)
        whites = [65535] if image.mode.startswith("I;16") else [1, 255, 65535, 2**31]
        white = next((white for white in whites if levels.max() <= white), levels.max())
        image = Image.fromarray((levels * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image.convert("RGB")
