"""Whether an image shows a face at all. A classifier would label a blank."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import numpy.typing as npt
import torch
from PIL import Image
from tqdm import tqdm

from fairage.core.pixels import Pixels
from fairage.data.align import frontal_detector

FACE_SIDE, MARGIN = 88, 20  # dlib's smallest window is 80 pixels
_BLOCK_FACES = 64


def faces_found(pixels: Pixels) -> npt.NDArray[np.bool_]:
    blocks = [pixels[start : start + _BLOCK_FACES] for start in range(0, len(pixels), _BLOCK_FACES)]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # one in a worker
        found = tqdm(pool.map(_found, blocks), "find faces", len(blocks), unit="batch", delay=2)
        return np.array([hit for hits in found for hit in hits])


def _found(pixels: Pixels) -> list[bool]:
    with frontal_detector() as detector:
        return [len(detector(_with_margin(face))) > 0 for face in pixels]


def _with_margin(face: Pixels) -> Pixels:
    """UTKFace's crop is tighter than the detector expects, so its edge is repeated all round."""
    resized = Image.fromarray(face).resize((FACE_SIDE, FACE_SIDE), Image.Resampling.BICUBIC)
    return np.pad(np.asarray(resized), ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)), mode="edge")
