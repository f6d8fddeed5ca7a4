"""Perceptual hashes, by which a shipped model knows the images that it was trained on."""

import base64
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy.fft import dctn

from fairage.core.pixels import Pixels
from fairage.core.tensors import TRAINING_HASHES, read_about
from fairage.data.copies import thumbnails
from fairage.data.faces import Faces

BITS = 128
MATCH_BITS = 14  # at most this many may differ
_BLOCK_ROWS = 128


def hash_bits(pixels: Pixels) -> npt.NDArray[np.bool_]:
    """(n, BITS): the signs of the thumbnail's lowest frequencies."""
    spectrum = dctn(thumbnails(pixels), axes=(1, 2))
    frequency = np.add.outer(*(np.arange(side) ** 2 for side in spectrum.shape[1:]))
    lowest = frequency.ravel().argsort(kind="stable")[1 : BITS + 1]
    return spectrum.reshape(len(pixels), -1)[:, lowest] > 0


def encoded_hashes(pixels: Pixels) -> str:
    """For a model file's description, under `TRAINING_HASHES`."""
    return base64.b64encode(np.packbits(hash_bits(pixels)).tobytes()).decode()


def seen_in_training(pixels: Pixels, model_files: Iterable[Path]) -> npt.NDArray[np.bool_]:
    """Whether each face, or its mirror image, matches a hash in any of the files."""
    texts = {read_about(path).get(TRAINING_HASHES, "") for path in model_files}
    stored = b"".join(map(base64.b64decode, texts))
    known = _signs(np.unpackbits(np.frombuffer(stored, np.uint8)).reshape(-1, BITS))
    seen = np.zeros(len(pixels), bool)
    for view in (pixels, pixels[:, :, ::-1]):
        for start in range(0, len(pixels), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            agreement = _signs(hash_bits(view[block])) @ known.T  # BITS - 2 * differing bits
            seen[block] |= agreement.max(axis=1, initial=0) >= BITS - 2 * MATCH_BITS
    return seen


def people_seen(faces: Faces, model_files: Iterable[Path]) -> pd.Series:
    """Per face, whether any face of its person was `seen_in_training`."""
    seen = pd.Series(seen_in_training(faces.pixels, model_files))
    return seen.groupby(faces.table["person"]).transform("any")


def _signs(bits: npt.NDArray[np.generic]) -> npt.NDArray[np.float32]:
    return bits.astype(np.float32) * 2 - 1
