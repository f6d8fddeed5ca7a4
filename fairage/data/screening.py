"""Find the crops that show no face, and give their files that `problem`."""

import numpy as np
import pandas as pd

from fairage.data.cache import FaceCache
from fairage.data.copies import THUMBNAIL_SIDE, Thumbnails, thumbnails
from fairage.data.crop_files import face_aligner
from fairage.data.crops import DETECTED, FACE_ABOVE_LOGIT, NO_FACE

LEAST_SMOOTHNESS = 0.2  # noise and blanks are near 0; no UTKFace image is below 0.38


def mark_blanks(files: pd.DataFrame, cache: FaceCache) -> Thumbnails:
    """Mark the blanks and the noise. Returns the thumbnails of the files that are still usable."""
    usable = files[files["problem"] == ""]
    small = np.empty((len(usable), THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.float32)
    start = 0
    for pixels in cache.batches(usable["sha256"]):
        small[start : start + len(pixels)] = thumbnails(pixels)
        start += len(pixels)
    across = np.einsum("nij,nij->n", small[:, :, 1:], small[:, :, :-1])
    down = np.einsum("nij,nij->n", small[:, 1:], small[:, :-1])
    smooth = (across + down) / 2 >= LEAST_SMOOTHNESS
    files.loc[usable.index[~smooth], "problem"] = f"{NO_FACE}: it is blank, or noise"
    return small if smooth.all() else small[smooth]


def mark_faceless(files: pd.DataFrame, unlabelled: pd.Series, cache: FaceCache) -> np.ndarray:
    """Mark crops with no face, which a classifier would label. Says which usable files remain."""
    usable = files["problem"] == ""
    unchecked = files[usable & unlabelled & (files["crop"] != DETECTED)]
    if len(unchecked):
        seen = face_aligner().face_logits(cache.batches(unchecked["sha256"])) > FACE_ABOVE_LOGIT
        files.loc[unchecked.index[~seen], "problem"] = NO_FACE
    return (files["problem"] == "")[usable].to_numpy()
