"""Whether an image shows a face at all. A classifier would label a blank."""

import dlib
import numpy as np
import numpy.typing as npt
from tqdm import tqdm

from fairage.evaluate.crops import with_margin
from fairage.evaluate.judges import Pixels

FACE_SIDE, MARGIN = 88, 20  # dlib's smallest window is 80 pixels


def faces_found(pixels: Pixels) -> npt.NDArray[np.bool_]:
    detector = dlib.get_frontal_face_detector()
    faces = tqdm(pixels, "find faces", unit="face", delay=2)
    return np.array([len(detector(with_margin(face, FACE_SIDE, MARGIN))) > 0 for face in faces])
