"""Likeness under dlib's face-recognition model, which gives no gradient to any training here."""

import numpy as np
import pandas as pd

from fairage.data.embeddings import Embeddings

SAME_PERSON_DISTANCE = 0.6  # dlib's own threshold
OPT_OUT = "`identity_people_per_group: 0`"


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
