"""Likeness under dlib's face-recognition model, which no training here uses."""

import numpy as np
import numpy.typing as npt
import pandas as pd
from tqdm import tqdm

from fairage.evaluate.crops import with_margin
from fairage.evaluate.deepface_models import deepface_model
from fairage.evaluate.judges import Pixels

SAME_PERSON_DISTANCE = 0.6  # dlib's own threshold
FACE_SIDE, MARGIN = 140, 5  # UTKFace's padding of 0.2 becomes dlib's 0.25, at 150 pixels

Embeddings = npt.NDArray[np.float64]


class Recogniser:
    def __init__(self) -> None:
        client = deepface_model("Dlib", "facial_recognition", "`identity_people_per_group: 0`")
        self.network = client.model.model

    def embeddings(self, pixels: Pixels) -> Embeddings:
        chips = (with_margin(face, FACE_SIDE, MARGIN) for face in tqdm(pixels, "identity"))
        return np.array([self.network.compute_face_descriptor(chip) for chip in chips])


def likeness(sources: Embeddings, outputs: Embeddings) -> pd.DataFrame:
    lengths = np.linalg.norm(sources, axis=1) * np.linalg.norm(outputs, axis=1)
    distance = np.linalg.norm(sources - outputs, axis=1)
    return pd.DataFrame(
        {
            "identity": (sources * outputs).sum(axis=1) / lengths,
            "identity_distance": distance,
            "identity_verified": (distance < SAME_PERSON_DISTANCE).astype(float),
        }
    )
