"""Cropped faces on disk, found again by their file's hash, so that no file is decoded twice."""

import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from fairage.core.parquet import read_table, write_table
from fairage.core.pixels import Pixels
from fairage.data.crop_files import NO_SLOT, Reading, Result
from fairage.data.crops import in_own_crop

BATCH_BYTES = 1 << 22  # small enough that the allocator reuses it, with no page faults


class FaceCache:
    """Equal slots in one file, and an index. `key` names all that the pixels depend on.

    New faces go only into slots that the stored index does not use, so a crash spoils nothing.
    """

    def __init__(self, folder: Path, size: int, frame: str, key: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.frame = frame
        self.size, self.key, self.slot_bytes = size, key, size * size * 3
        self.index_file, self.pixel_file = folder / "index.parquet", folder / "pixels.raw"
        self.embeddings_file = folder / "embeddings.parquet"
        self.readings = self._stored_readings()
        if not self.readings:
            self.index_file.unlink(missing_ok=True)
            self.embeddings_file.unlink(missing_ok=True)
            self.pixel_file.write_bytes(b"")
        taken = {reading.slot for reading in self.readings.values()}
        self.free_slots = (slot for slot in count() if slot not in taken)

    def _stored_readings(self) -> dict[str, Reading]:
        if not (self.index_file.exists() and self.pixel_file.exists()):
            return {}
        index = read_table(self.index_file)
        whole = (index["slot"] < self.pixel_file.stat().st_size // self.slot_bytes).all()
        if index.attrs["key"] != self.key or not whole:
            return {}
        rows = zip(*(index[field].tolist() for field in Reading._fields), strict=True)
        return dict(zip(index["sha256"].tolist(), map(Reading._make, rows), strict=True))

    def add(self, results: Sequence[Result]) -> None:
        with self.pixel_file.open("rb+", BATCH_BYTES) as file:
            position = 0
            for sha256, reading, face in results:
                if face:
                    reading = reading._replace(slot=next(self.free_slots))
                    if position != reading.slot * self.slot_bytes:  # a seek empties the buffer
                        position = file.seek(reading.slot * self.slot_bytes)
                    position += file.write(face)
                self.readings[sha256] = reading

    def keep_only(self, hashes: set[str]) -> None:
        """Store the index. A face whose file is gone is erased, as its owner may have asked."""
        gone = [self.readings.pop(sha256).slot for sha256 in self.readings.keys() - hashes]
        index = pd.DataFrame(self.readings.values(), columns=Reading._fields)
        index["sha256"], index.attrs["key"] = list(self.readings), self.key
        with self.pixel_file.open("rb+") as file:
            os.fsync(file.fileno())
            write_table(self.index_file, index)
            for slot in set(gone) - {NO_SLOT}:
                file.seek(slot * self.slot_bytes)
                file.write(bytes(self.slot_bytes))

    def pixels(self, hashes: Sequence[str]) -> Pixels:
        faces = np.empty((len(hashes), self.size, self.size, 3), np.uint8)
        with self.pixel_file.open("rb", buffering=0) as file:
            for sha256, face in zip(hashes, faces, strict=True):
                file.seek(self.readings[sha256].slot * self.slot_bytes)
                file.readinto(face.data)
        return faces

    def batches(self, hashes: pd.Series) -> Iterator[Pixels]:
        """`framed_batches`, in the models' crop."""
        return (in_own_crop(pixels, self.frame) for pixels in self.framed_batches(hashes))

    def framed_batches(self, hashes: pd.Series) -> Iterator[Pixels]:
        """The faces in order, a few megabytes at a time."""
        listed, step = hashes.tolist(), BATCH_BYTES // self.slot_bytes
        return (self.pixels(listed[start : start + step]) for start in range(0, len(listed), step))
