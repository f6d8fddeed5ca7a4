"""UTKFace's crop is tighter than dlib's models expect."""

import numpy as np
from PIL import Image

from fairage.evaluate.judges import Pixels


def with_margin(face: Pixels, side: int, margin: int) -> Pixels:
    """One face, resized to `side` and with its edge repeated for `margin` pixels all round."""
    resized = Image.fromarray(face).resize((side, side), Image.Resampling.BICUBIC)
    return np.pad(np.asarray(resized), ((margin, margin), (margin, margin), (0, 0)), mode="edge")
