"""Where the models' crop, which is UTKFace's, lies in the images of other aligned datasets."""

from typing import Literal

import cv2
import numpy as np
import numpy.typing as npt

from fairage.core.frames import CLASSIFIED_SIDE, OWN_CROP_IN, OWN_FRAME
from fairage.core.pixels import Pixels

Box = npt.NDArray[np.float64]  # (2, 3), as in `fairage.models.aligner`
CropName = Literal["auto", "detect", "utkface", "fairface", "fairface_wide", "ffhq"]

AUTO, DETECTED, OWN_CROP = "auto", "detect", "utkface"
NO_FACE = "no face was found"
FACE_ABOVE_LOGIT = -2.2  # a chance of 10 %: low, as the aligner has seen few faces in profile
MAX_ASPECT_RATIO = 1.05


def _upright(side: float, right: float, down: float) -> Box:
    return np.array([[side, 0, right], [0, side, down]], float)


KNOWN_CROPS = {
    OWN_CROP: _upright(1, 0, 0),
    # The median over FairFace's training images of the box that gives UTKFace's crop.
    "fairface": _upright(0.93, 0, -0.01),
    # The same faces with dlib's padding at 1.25, not 0.25.
    "fairface_wide": _upright(0.93 * 1.5 / 3.5, 0, -0.01 * 1.5 / 3.5),
    "ffhq": _upright(*OWN_CROP_IN["ffhq"]),
}


def is_square(width: int, height: int) -> bool:
    return max(width, height) <= MAX_ASPECT_RATIO * min(width, height)


def framed(box: Box, frame: str) -> Box:
    """The box of `frame`, from that of the models' crop."""
    if frame == OWN_FRAME:
        return box
    side, right, down = OWN_CROP_IN[frame]
    return box @ np.array([[1, 0, -right], [0, 1, -down], [0, 0, side]]) / side


def in_own_crop(faces: Pixels, frame: str) -> Pixels:
    """(n, side, side, 3) as the classifiers and dlib see them."""
    if frame == OWN_FRAME:
        return faces
    return np.stack([cut(face, KNOWN_CROPS[frame], CLASSIFIED_SIDE) for face in faces])


def resized(faces: Pixels, size: int) -> Pixels:
    """(n, size, size, 3), as ingestion would have stored these crops."""
    if faces.shape[1] == size:
        return faces
    return np.stack([cut(face, KNOWN_CROPS[OWN_CROP], size) for face in faces])


def cut(image: Pixels, box: Box, size: int) -> Pixels:
    """(size, size, 3). The box's coordinates span the square in the middle of `image`.

    Where the box leaves the image, the edge is repeated.
    """
    height, width = image.shape[:2]
    if box is KNOWN_CROPS[OWN_CROP] and size <= height == width < 2 * size:
        return np.asarray(cv2.resize(image, (size, size)))  # the common case, much faster
    matrix = crop_to_image(image.shape, box, size)
    # Bilinear sampling aliases unless it shrinks by less than two.
    if (shrink := int(np.hypot(*matrix[0, :2]) + 1e-6)) > 1:
        whole_blocks = image[: height - height % shrink, : width - width % shrink]
        smaller = width // shrink, height // shrink
        image = np.asarray(cv2.resize(whole_blocks, smaller, interpolation=cv2.INTER_AREA))
        half_pixel = np.array([0, 0, 0.5])
        matrix = (matrix + half_pixel) / shrink - half_pixel
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if shrink else cv2.INTER_CUBIC)
    return np.asarray(
        cv2.warpAffine(image, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    )


def crop_to_image(shape: tuple[int, ...], box: Box, size: int) -> Box:
    """The matrix from a pixel of the crop to its place in an image of this shape."""
    height, width = shape[:2]
    half_side = min(height, width) / 2
    linear = box[:, :2] * half_side * 2 / size
    centre = box[:, 2] * half_side + (width / 2, height / 2)
    return np.column_stack([linear, centre - 0.5 - linear.sum(axis=1) * (size - 1) / 2])
