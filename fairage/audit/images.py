"""Folders platform/year/keyword/ of generated images, and a judge's verdict on each."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from tqdm import tqdm

from fairage.audit.counts import year_of
from fairage.audit.keywords import keyword_of
from fairage.core.errors import FairageError
from fairage.core.pixels import Pixels
from fairage.data.crop_files import PHOTO_SIDE, face_aligner, read_image
from fairage.data.crops import cut
from fairage.data.decode import decoded
from fairage.data.files import IMAGE_SUFFIXES
from fairage.data.named_tables import spelt_once
from fairage.evaluate.deepface_judge import DeepFaceJudge
from fairage.evaluate.judges import BUILT_IN, BuiltInJudge, Judge
from fairage.models.classifier import Classifier
from fairage.models.deepface_networks import INPUT_SIDE
from fairage.models.shipped import shipped_model

LABELLED, BLOCKED, NO_FACE, UNREADABLE = "ok", "blocked", "no face", "unreadable"
JUDGED_ATTRIBUTES = ("gender", "race")
MAX_IMAGES = 500_000
BLACK_BELOW, BLACK_SHARE = 16, 0.98  # a blocked frame may bear a small notice or a watermark
_BLOCK_FILES = 64


def cell_folders(root: Path) -> pd.DataFrame:
    """`folder`, `platform`, `year` and `keyword`. An empty folder is a prompt that was refused."""
    rows = []
    for folder in sorted(root.glob("*/*/*/")):
        platform, year, keyword = parts = folder.relative_to(root).parts
        if any(part.startswith((".", "__MACOSX")) for part in parts) or not folder.is_dir():
            continue
        if year_of(year) is None:
            raise FairageError(f"{folder} is not platform/year/keyword: {year!r} is no year.")
        rows.append(("/".join(parts), platform, year_of(year), keyword_of(keyword)))
    if not rows:
        raise FairageError(f"{root} holds no folders platform/year/keyword.")
    folders = pd.DataFrame(rows, columns=["folder", "platform", "year", "keyword"])
    return folders.assign(platform=spelt_once(folders["platform"]))


def image_files(root: Path) -> list[str]:
    files = []
    for path in root.rglob("*"):
        parts = path.relative_to(root).parts
        if path.suffix.lower() in IMAGE_SUFFIXES and not any(
            p.startswith((".", "__MACOSX")) for p in parts
        ):
            if len(parts) < 4:
                raise FairageError(f"{path} is in no folder platform/year/keyword.")
            files.append("/".join(parts))
        if len(files) > MAX_IMAGES:
            raise FairageError(f"{root} holds more than the limit of {MAX_IMAGES:,} images.")
    return sorted(files)


def judged_images(root: Path, files: list[str], judge_name: str) -> pd.DataFrame:
    """`file`, `status`, `faces`, and the largest face's gender and race: never its nationality."""
    judge: Judge = (
        BuiltInJudge(shipped_model("judge", Classifier))
        if judge_name == BUILT_IN
        else DeepFaceJudge(f"`--judge {BUILT_IN}`")
    )
    rows = list(tqdm(_judged(root, files, judge), "judge", len(files), unit="image", delay=2))
    return pd.DataFrame(rows, columns=["file", "status", "faces", *JUDGED_ATTRIBUTES])


def _judged(root: Path, files: list[str], judge: Judge) -> Iterator[tuple[object, ...]]:
    for start in range(0, len(files), _BLOCK_FILES):
        block = {file: _largest_face(root / file) for file in files[start : start + _BLOCK_FILES]}
        faces = [face for _, _, face in block.values() if face is not None]
        verdicts = iter(judge.verdicts(np.stack(faces)).to_dict("records") if faces else ())
        for file, (status, count, face) in block.items():
            verdict = {} if face is None else next(verdicts)
            yield file, status, count, *(verdict.get(f"judged_{a}", "") for a in JUDGED_ATTRIBUTES)


def _largest_face(path: Path) -> tuple[str, int, Pixels | None]:
    try:
        file = read_image(path)
        image = decoded(file.content, file.header, PHOTO_SIDE)
    except ValueError, cv2.error:
        return UNREADABLE, 0, None
    if (image[::4, ::4].max(axis=2) < BLACK_BELOW).mean() >= BLACK_SHARE:
        return BLOCKED, 0, None
    if boxes := face_aligner().every_face(image):
        return LABELLED, len(boxes), cut(image, boxes[0], INPUT_SIDE)
    return NO_FACE, 0, None
