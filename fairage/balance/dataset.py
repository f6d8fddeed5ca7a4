"""A balanced dataset on disk: PNG images and labels.csv."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from PIL import Image
from tqdm import tqdm

from fairage.core.labels import MAX_AGE
from fairage.core.storage import write_csv
from fairage.data.faces import Faces
from fairage.data.splits import HELD_OUT, TRAIN
from fairage.data.vocabulary import UNKNOWN

LABELS = "labels.csv"
_COLUMNS = [
    "file",
    "age",
    "gender",
    "race",
    "synthetic",
    "model_labelled",
    "split",
    "cluster",
    "source_file",
]


def write_dataset(out: Path, real: Faces, synthetic: Sequence[Faces]) -> pd.DataFrame:
    """Returns the labels. They are written last, so a folder that has them is whole."""
    tables = [_real_labels(real.table)]
    tables += [part.table.assign(model_labelled="race gender age") for part in synthetic]
    labels = pd.concat(tables, ignore_index=True)
    kinds = labels["synthetic"].map({False: "real", True: "synthetic"})
    numbers = labels.groupby(kinds).cumcount() + 1
    labels["file"] = [
        f"{kind}/{number:06}.png" for kind, number in zip(kinds, numbers, strict=True)
    ]
    for kind in kinds.unique():
        (out / kind).mkdir(parents=True, exist_ok=True)
    faces = (face for part in (real, *synthetic) for face in part.pixels)
    for file, face in zip(tqdm(labels["file"], "write", unit="face", delay=1), faces, strict=True):
        Image.fromarray(face).save(out / file, compress_level=1)
    if labels["split"].eq(TRAIN).all():  # or a reader would take it that none may be held out
        del labels["split"]
    labels = labels[[column for column in _COLUMNS if column in labels]]
    write_csv(out / LABELS, labels)
    return labels


def _real_labels(table: pd.DataFrame) -> pd.DataFrame:
    """With the source's own split, and its ages as it gave them: years, a band or none."""
    low, high = (table[end].astype("string") for end in ("age_low", "age_high"))
    bands = (low + "-" + high).where(table["age_high"] < MAX_AGE, low + "+")
    return table.replace({"race": {UNKNOWN: ""}, "gender": {UNKNOWN: ""}}).assign(
        age=table["age"].astype("string").fillna(bands),
        split=table["given_split"].where(table["given_split"].isin(HELD_OUT), TRAIN),
        source_file=table["file"],
    )
