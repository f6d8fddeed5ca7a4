"""Faces in memory, and their Parquet store: a row per face, with its raw RGB pixels."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow.parquet as pq

from fairage.core.errors import FairageError
from fairage.core.frames import OWN_FRAME
from fairage.core.labels import MAX_AGE, RACES
from fairage.core.parquet import read_table, write_wide_table
from fairage.core.pixels import Pixels

_PART_FACES = 1024
_OPEN_BAND_YEARS = 15  # "70+" counts as 70 to 85


def write_faces(path: Path, table: pd.DataFrame, size: int, parts: Iterable[Pixels]) -> None:
    stored = table.copy(deep=False)
    stored.attrs = {**table.attrs, "size": size}
    write_wide_table(path, stored, "pixels", parts)


def stored_pixels(path: Path) -> Iterator[Pixels]:
    """A store's faces in order, a part at a time."""
    store = pq.ParquetFile(path, pre_buffer=False)
    for part in range(store.num_row_groups):
        cells = store.read_row_group(part, ["pixels"])["pixels"].to_pylist()
        side = math.isqrt(len(cells[0]) // 3)
        yield np.frombuffer(bytearray().join(cells), np.uint8).reshape(-1, side, side, 3)


def races_of(table: pd.DataFrame) -> tuple[str, ...]:
    """The groups that the models tell apart: UTKFace's five, or the dataset's own."""
    return tuple(table.attrs.get("races", RACES))


def label_years(table: pd.DataFrame) -> pd.Series:
    """An age to train on: the label, or the middle of a band."""
    years = table["age"].astype(float)
    if years.notna().all():
        return years
    low, high = (table[end].astype(float) for end in ("age_low", "age_high"))
    return years.fillna((low + high.where(high < MAX_AGE, low + _OPEN_BAND_YEARS)) / 2)


def in_turn(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """The first row of each group, then the second of each, and so on."""
    return table.loc[table.groupby(by).cumcount().sort_values(kind="stable").index]


@dataclass(frozen=True)
class Faces:
    table: pd.DataFrame  # indexed 0..n-1
    pixels: Pixels  # (n, size, size, 3)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def size(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def races(self) -> tuple[str, ...]:
        return races_of(self.table)

    @property
    def frame(self) -> str:
        return str(self.table.attrs.get("frame", OWN_FRAME))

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
        pixels = np.ascontiguousarray(self.pixels)
        parts = (pixels[start : start + _PART_FACES] for start in range(0, len(self), _PART_FACES))
        write_faces(path, self.table, self.size, parts)

    @classmethod
    def load(cls, path: Path) -> Self:
        table = read_table(path)
        size = table.attrs["size"]
        pixels = np.frombuffer(bytearray().join(table.pop("pixels")), dtype=np.uint8)
        return cls(table, pixels.reshape(len(table), size, size, 3))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        table = pd.concat([part.table for part in parts], ignore_index=True)
        table.attrs = parts[0].table.attrs
        return cls(table, np.concatenate([part.pixels for part in parts]))
