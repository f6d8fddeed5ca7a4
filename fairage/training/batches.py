"""Random training batches. Every recipe gets its faces here, so the split is checked here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fairage.core.device import best_device, constant, to_images
from fairage.core.errors import FairageError
from fairage.core.labels import AGE_BAND_STARTS, GENDERS, MAX_AGE
from fairage.data.faces import Faces, label_years
from fairage.training.augment import mirrored


class Batch(NamedTuple):
    images: Tensor  # (n, 3, size, size) in [-1, 1]
    race: Tensor  # positions in the faces' `races`
    gender: Tensor  # positions in GENDERS
    age_years: Tensor


def age_bands(age_years: Tensor) -> Tensor:
    """Positions in AGE_BANDS."""
    starts = constant(AGE_BAND_STARTS[1:], age_years.device).to(age_years.dtype)
    return torch.bucketize(age_years, starts, right=True)


def label_tensors(table: pd.DataFrame, races: Sequence[str]) -> tuple[Tensor, Tensor, Tensor]:
    """Race, gender and age, as in `Batch`, on the device."""
    race = torch.tensor(pd.Index(races).get_indexer(table["race"]))
    gender = torch.tensor(pd.Index(GENDERS).get_indexer(table["gender"]))
    age_years = torch.tensor(label_years(table).to_numpy(np.float32)).clamp(max=MAX_AGE)
    return race.to(best_device()), gender.to(best_device()), age_years.to(best_device())


def as_batch(faces: Faces) -> Batch:
    return Batch(to_images(faces.pixels, best_device()), *label_tensors(faces.table, faces.races))


class Sampler:
    """Draws faces with replacement, mirrored half of the time.

    Cells of the `balance_by` columns are drawn equally often, except that a cell under
    `full_cell` faces is drawn less, so that a handful of faces is not learnt by heart.
    """

    def __init__(self, faces: Faces, balance_by: Sequence[str] = (), full_cell: int = 50) -> None:
        if len(faces) == 0:
            raise FairageError("There are too few faces in the training split to train on.")
        if (faces.table["split"] != "train").any():
            raise ValueError("Only faces of the training split may be trained on.")
        weights = np.ones(len(faces))
        if balance_by:
            cell_sizes = faces.table.groupby(list(balance_by))["split"].transform("size")
            weights = 1 / cell_sizes.clip(lower=full_cell).to_numpy()
        self.weights = torch.tensor(weights, device=best_device())
        self.pixels = torch.as_tensor(faces.pixels, device=best_device())
        self.labels = label_tensors(faces.table, faces.races)

    def rows(self, count: int) -> Tensor:
        ends = self.weights.cumsum(0)
        places = ends[-1] * torch.rand(count, dtype=ends.dtype, device=ends.device)
        return torch.searchsorted(ends, places)

    def draw(self, count: int) -> Batch:
        rows = self.rows(count)
        images = mirrored(self.pixels[rows].permute(0, 3, 1, 2) / 127.5 - 1)
        images = images.contiguous(memory_format=torch.channels_last)
        return Batch(images, *(labels[rows] for labels in self.labels))
