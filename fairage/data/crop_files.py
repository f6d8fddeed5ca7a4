"""From image files to faces in the models' crop. Workers run this, so it imports little."""

import contextlib
import functools
import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2

from fairage.core.frames import OWN_FRAME
from fairage.core.pixels import Pixels
from fairage.data.crops import AUTO, DETECTED, KNOWN_CROPS, OWN_CROP, Box, cut, framed
from fairage.data.decode import Header, decoded, header_of
from fairage.data.files import read_file

if TYPE_CHECKING:
    from fairage.data.align import FaceAligner

NO_SLOT = -1
SAMPLE_SIDE = 160
LEAST_SAMPLE, FULL_SAMPLE = 12, 48  # images of one size, from which their crop is told
PHOTO_SIDE = 1200  # a photo is searched for faces at this shorter side or more, if it has it


class ImageFile(NamedTuple):
    sha256: str
    content: bytes
    header: Header


class Reading(NamedTuple):
    """What came of one image file."""

    problem: str = ""
    width: int = 0
    height: int = 0
    crop: str = ""  # a name in KNOWN_CROPS, or DETECTED
    shared: bool = False  # whether that crop was known for all images of its size
    face_pixels: int = 0  # the crop's side in the file
    slot: int = NO_SLOT  # where the cache keeps the face


Result = tuple[str, Reading, bytes]  # the file's hash, and the face's raw pixels if it has one


@functools.cache
def face_aligner() -> FaceAligner:
    from fairage.data.align import FaceAligner  # loads torch, which a known crop does without

    return FaceAligner()


def crop_files(jobs: Sequence[tuple[ImageFile, str]], size: int, frame: str) -> list[Result]:
    """Each job names a known crop, DETECTED, or AUTO if the image may be either."""
    results = []
    for file, crop in jobs:
        try:
            reading, face = _face(file, crop, size, frame)
            results.append((file.sha256, reading, face.tobytes()))
        except (ValueError, cv2.error) as error:
            results.append((file.sha256, Reading(str(error), *file.header.size), b""))
    return results


def shared_crop(same_size: Sequence[ImageFile]) -> str:
    """The known crop that these square images share, or AUTO."""
    squares = []
    for file in same_size:
        with contextlib.suppress(ValueError):  # a bad file gets its reason when it is cropped
            squares.append(_sample(file))
    return (face_aligner().known_crop(squares) if squares else None) or AUTO


def read_image(path: Path) -> ImageFile:
    """Raises ValueError, with why."""
    content = read_file(path)
    return ImageFile(hashlib.sha256(content).hexdigest(), content, header_of(content))


def face_box(
    file: ImageFile, crop: str, size: int, frame: str = OWN_FRAME
) -> tuple[Pixels, Box, str]:
    """The image, large enough for a face of `size`; the face's box; and what AUTO came to."""
    if crop == AUTO:
        crop = OWN_CROP if face_aligner().is_own_crop(_sample(file)) else DETECTED
    if crop == DETECTED:
        image = decoded(file.content, file.header, PHOTO_SIDE)
        return image, framed(face_aligner().main_face(image), frame), crop
    box = framed(KNOWN_CROPS[crop], frame)
    return decoded(file.content, file.header, size / float(box[0, 0])), box, crop


def _face(file: ImageFile, crop: str, size: int, frame: str) -> tuple[Reading, Pixels]:
    image, box, found = face_box(file, crop, size, frame)
    face_pixels = round(math.hypot(box[0, 0], box[0, 1]) * min(file.header.size))
    reading = Reading("", *file.header.size, found, crop in KNOWN_CROPS, face_pixels)
    return reading, cut(image, box, size)


def _sample(file: ImageFile) -> Pixels:
    return cut(decoded(file.content, file.header, SAMPLE_SIDE), KNOWN_CROPS[OWN_CROP], SAMPLE_SIDE)
