"""Likeness under a face-recognition model, which gives no gradient to any training here."""

import numpy as np
import pandas as pd

from fairage.core.deepface_models import deepface_model
from fairage.core.errors import FairageError
from fairage.core.pixels import Pixels
from fairage.data.embeddings import Embeddings, Recogniser

DLIB = "Dlib"
MODELS = (
    *(DLIB, "VGG-Face", "Facenet", "Facenet512", "OpenFace", "DeepFace", "DeepID", "ArcFace"),
    *("SFace", "GhostFaceNet", "Buffalo_L"),
)
SAME_PERSON_DISTANCE = 0.6  # dlib's own threshold
OPT_OUT = "`identity_people_per_group: 0`"
_BATCH_SIZE = 16


class IdentityModel:
    """One of DeepFace's. Dlib runs in fairage's port, and keeps dlib's distance and threshold."""

    def __init__(self, name: str, opt_out: str = OPT_OUT) -> None:
        known = {model.casefold(): model for model in MODELS}
        if name.casefold() not in known:
            raise FairageError(f"The identity model {name!r} is not one of {', '.join(MODELS)}.")
        self.name = known[name.casefold()]
        self.port, self.cosine_threshold = None, None
        if self.name == DLIB:
            self.port = Recogniser(opt_out)
        else:
            deepface_model(self.name, "facial_recognition", opt_out)
            from deepface.modules.verification import find_threshold

            self.cosine_threshold = find_threshold(self.name, "cosine")

    def embeddings(self, pixels: Pixels) -> Embeddings:
        if self.port:
            return self.port.embeddings(pixels)
        from deepface import DeepFace

        found = []
        for start in range(0, len(pixels), _BATCH_SIZE):
            batch = list(pixels[start : start + _BATCH_SIZE, :, :, ::-1])
            faces = DeepFace.represent(batch, self.name, detector_backend="skip")
            found += [face["embedding"] for (face,) in ([faces] if len(batch) == 1 else faces)]
        return np.array(found, np.float32)


def likeness(
    sources: Embeddings, outputs: Embeddings, cosine_threshold: float | None = None
) -> pd.DataFrame:
    """The distance is 1 - cosine if there is a threshold for that, and otherwise Euclidean."""
    lengths = np.linalg.norm(sources, axis=1) * np.linalg.norm(outputs, axis=1)
    cosine = (sources * outputs).sum(axis=1) / lengths
    distance = 1 - cosine if cosine_threshold else np.linalg.norm(sources - outputs, axis=1)
    verified = distance < (cosine_threshold or SAME_PERSON_DISTANCE)
    return pd.DataFrame(
        {"identity": cosine, "identity_distance": distance, "identity_verified": 1.0 * verified}
    )
