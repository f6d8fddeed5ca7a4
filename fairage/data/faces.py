"""Faces in memory, and their Parquet store: a row per face, with its raw RGB pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import numpy.typing as npt
import pandas as pd

from fairage.core.errors import FairageError
from fairage.core.storage import read_table, write_table


@dataclass(frozen=True)
class Faces:
    table: pd.DataFrame  # indexed 0..n-1
    pixels: npt.NDArray[np.uint8]  # (n, size, size, 3), RGB

    def __len__(self) -> int:
        return len(self.table)

    @property
    def size(self) -> int:
        return int(self.pixels.shape[1])

    def select(self, rows: npt.ArrayLike) -> Self:
        """The faces at these positions, or where this mask is true."""
        chosen = np.asarray(rows)
        return type(self)(self.table.iloc[chosen].reset_index(drop=True), self.pixels[chosen])

    def numbered(self) -> Self:
        """With each face's position as the column `source`, by which results refer to it."""
        return type(self)(self.table.assign(source=self.table.index), self.pixels)

    def split(self, name: str, at_most: int | None = None) -> Self:
        """The faces of one split. A limit takes a sample that is the same on every run."""
        chosen = self.table[self.table["split"] == name]
        if at_most is not None:
            chosen = chosen.sort_values("sha256", kind="stable").head(at_most)
        if chosen.empty:
            raise FairageError(f"The {name} split is empty: {len(self)} faces are too few.")
        return self.select(chosen.index)

    def save(self, path: Path) -> None:
        stored = self.table.assign(pixels=[face.tobytes() for face in self.pixels])
        stored.attrs = {**self.table.attrs, "size": self.size}
        write_table(path, stored)

    @classmethod
    def load(cls, path: Path) -> Self:
        table = read_table(path)
        size = table.attrs["size"]
        pixels = np.frombuffer(bytearray().join(table.pop("pixels")), dtype=np.uint8)
        return cls(table, pixels.reshape(len(table), size, size, 3))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        table = pd.concat([part.table for part in parts], ignore_index=True)
        return cls(table, np.concatenate([part.pixels for part in parts]))
