"""Whether an image shows a face at all. A classifier would label a blank."""

import numpy as np
import numpy.typing as npt
from PIL import Image
from tqdm import tqdm

from fairage.core.pixels import Pixels
from fairage.data.align import frontal_detector

FACE_SIDE, MARGIN = 88, 20  # dlib's smallest window is 80 pixels


def faces_found(pixels: Pixels) -> npt.NDArray[np.bool_]:
    faces = tqdm(pixels, "find faces", unit="face", delay=2)
    return np.array([len(frontal_detector()(_with_margin(face))) > 0 for face in faces])


def _with_margin(face: Pixels) -> Pixels:
    """UTKFace's crop is tighter than the detector expects, so its edge is repeated all round."""
    resized = Image.fromarray(face).resize((FACE_SIDE, FACE_SIDE), Image.Resampling.BICUBIC)
    return np.pad(np.asarray(resized), ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)), mode="edge")
