"""Cut sources and their outputs to the same crop."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from tqdm import tqdm

from fairage.core.pixels import Pixels
from fairage.core.workers import Workers, cpu_pool, worker_count
from fairage.data.copies import THUMBNAIL_SIDE, thumbnails
from fairage.data.crop_files import (
    FULL_SAMPLE,
    LEAST_SAMPLE,
    ImageFile,
    face_aligner,
    face_box,
    read_image,
    shared_crop,
)
from fairage.data.crops import AUTO, DETECTED, KNOWN_CROPS, MAX_ASPECT_RATIO, Box, cut, is_square
from fairage.data.decode import decoded

SOURCES_BOX, OWN_BOX = "the source's", "its own"
POOL_FROM_IMAGES = 2000  # below this, starting workers costs more than it saves
ALIKE_COSINE = 0.65  # of thumbnails' slopes; aging seldom takes it lower, and a zoom of 1.25 does
_SOURCES_A_JOB = 16


class Cropped(NamedTuple):
    face: Pixels | None
    crop: str = ""
    problem: str = ""


def crop_pairs(
    sources: pd.DataFrame, pairs: pd.DataFrame, crop: str, size: int
) -> tuple[Pixels, Pixels]:
    """The faces of both tables, black where there is none. Adds `crop` and `problem` to each."""
    outputs_of = pairs.groupby("source").indices
    shared = _shared_crops(sources["path"].head(4 * FULL_SAMPLE)) if crop == AUTO else {}
    jobs = [
        (path, pairs["aged_path"].iloc[outputs_of[source]].tolist(), crop, shared, size)
        for source, path in enumerate(sources["path"])
    ]
    faces = [_on_disk((len(table), size, size, 3)) for table in (sources, pairs)]
    notes = [np.full((len(table), 2), "", object) for table in (sources, pairs)]
    results = tqdm(_results(jobs, len(pairs)), "crop", len(jobs), unit="source", delay=2)
    for source, (first, *outputs) in enumerate(results):
        placed = [(1, *pair) for pair in zip(outputs_of[source], outputs, strict=True)]
        for side, row, cropped in [(0, source, first), *placed]:
            notes[side][row] = cropped.crop, cropped.problem
            if cropped.face is not None:
                faces[side][row] = cropped.face
    sources[["crop", "problem"]], pairs[["crop", "problem"]] = notes
    return faces[0], faces[1]


def _on_disk(shape: tuple[int, ...]) -> Pixels:
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.uint8, "w+", shape=shape)


Job = tuple[str, list[str], str, dict[tuple[int, int], str], int]


def _results(jobs: Sequence[Job], images: int) -> Iterator[list[Cropped]]:
    if images < POOL_FROM_IMAGES:
        yield from map(_crop_group, jobs)
        return
    with cpu_pool() as pool:
        batches = batched(jobs, _SOURCES_A_JOB, strict=False)
        yield from chain.from_iterable(Workers(pool, worker_count()).map(_crop_groups, batches))


def _crop_groups(jobs: Sequence[Job]) -> list[list[Cropped]]:
    return [*map(_crop_group, jobs)]


def _shared_crops(paths: pd.Series) -> dict[tuple[int, int], str]:
    """An aligned set is cut by its fixed box: a detector would lose some, and not evenly."""
    files: list[ImageFile] = []
    for path in paths:
        with contextlib.suppress(ValueError):
            if is_square(*(file := read_image(Path(path))).header.size):
                files.append(file)
    sizes = Counter(file.header.size for file in files)
    return {
        size: shared_crop([file for file in files if file.header.size == size][:FULL_SAMPLE])
        for size, count in sizes.items()
        if count >= LEAST_SAMPLE
    }


def _crop_group(job: Job) -> list[Cropped]:
    """The source, then its outputs."""
    path, outputs, crop, shared, size = job
    told = crop in KNOWN_CROPS
    try:
        file = read_image(Path(path))
        crop = shared.get(file.header.size, crop) if is_square(*file.header.size) else DETECTED
        image, box, crop = face_box(file, crop, size)
    except (ValueError, cv2.error) as error:
        return [Cropped(None, problem=str(error))] + [Cropped(None)] * len(outputs)
    return [
        Cropped(cut(image, box, size), crop),
        *(_output(p, image, box, size, told) for p in outputs),
    ]


def _output(path: str, source: Pixels, box: Box, size: int, told: bool) -> Cropped:
    """By the source's box, unless the model framed its output anew. Then it is aligned alike.

    `told` says that the user named the crop, which then holds for outputs too.
    """
    if not path:
        return Cropped(None, problem="the table names no output")
    try:
        file = read_image(Path(path))
        width, height = file.header.size
        image = decoded(file.content, file.header, min(source.shape[:2]))
        stretch = (image.shape[1] / image.shape[0]) / (source.shape[1] / source.shape[0])
        same_shape = max(stretch, 1 / stretch) <= MAX_ASPECT_RATIO
        if not same_shape or not (told or _framed_alike(source, image, box)):
            # With the same shape and no face elsewhere, the detector decides on the source's box.
            with contextlib.suppress(ValueError) if same_shape else contextlib.nullcontext():
                own, own_box, _ = face_box(
                    file, AUTO if is_square(width, height) else DETECTED, size
                )
                return Cropped(cut(own, own_box, size), OWN_BOX)
        return Cropped(cut(image, box, size), SOURCES_BOX)
    except (ValueError, cv2.error) as error:
        return Cropped(None, problem=str(error))


def _framed_alike(source: Pixels, output: Pixels, box: Box) -> bool:
    """The pixels are asked first: on a turned face the aligner's box wanders."""
    small = thumbnails(np.stack([cut(x, box, 4 * THUMBNAIL_SIDE) for x in (source, output)]))
    slopes = np.stack([np.gradient(small, axis=axis) for axis in (1, 2)], axis=1).reshape(2, -1)
    lengths = np.linalg.norm(slopes, axis=1).prod()
    alike = slopes[0] @ slopes[1] > ALIKE_COSINE * lengths
    return bool(alike) or face_aligner().same_place(source, output, box)
