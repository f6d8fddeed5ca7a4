"""Top up each thin race x gender x age cell of the training split."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from tqdm import tqdm

from fairage.balance.draw import confirmed, draw_faces
from fairage.core.labels import AGE_BAND_STARTS, AGE_BANDS
from fairage.core.settings import Settings
from fairage.data.copies import copy_pairs, thumbnails
from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.generator import Generator
from fairage.profile.counts import LEVELS, cell_counts, levels_of

OLDEST_DRAWN = 90
ROUNDS = 3
DRAWS_PER_MISSING_FACE = 1.5


@dataclass(frozen=True, kw_only=True)
class BalanceSettings(Settings):
    faces_per_cell: int
    truncation: float  # 1 keeps the generator's full variety; less gives plainer, cleaner faces
    seed: int

    def __post_init__(self) -> None:
        self.require_positive("truncation")
        self.require_not_negative("faces_per_cell", "seed")


def random_faces_wanted(cells: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Give each row (`race`, `gender`, `age_band`) an age in its band and a seed."""
    edges = np.array([*AGE_BAND_STARTS, OLDEST_DRAWN + 1])
    band = pd.Index(AGE_BANDS).get_indexer(cells["age_band"])
    return cells[list(LEVELS)].assign(
        age=random.integers(edges[band], edges[band + 1]),
        seed=random.integers(1, 2**62, len(cells)),
    )


def top_up(
    faces: Faces, generator: Generator, teacher: Classifier, settings: BalanceSettings
) -> tuple[Faces, pd.DataFrame]:
    """Return `faces` followed by the synthetic ones, and a table of the cells.

    A cell that the generator cannot draw convincingly stays `short`; it gets no wrong faces.
    """
    cells = cell_counts(faces.split("train").table, levels_of(faces.table)).rename(
        columns={"faces": "real"}
    )
    cells["synthetic"] = 0
    cells["short"] = (settings.faces_per_cell - cells["real"]).clip(lower=0)
    held_out = thumbnails(faces.pixels[faces.table["split"] != "train"])
    random = np.random.default_rng(settings.seed)
    parts = [faces]
    for _ in tqdm(range(ROUNDS), "balance", unit="round"):
        draws = np.ceil(cells["short"] * DRAWS_PER_MISSING_FACE).astype(int)
        if not draws.any():
            break
        cell = cells.index.repeat(draws)
        wanted = random_faces_wanted(cells.loc[cell], random)
        drawn = draw_faces(generator, wanted, settings.truncation)
        usable = confirmed(drawn, teacher)
        usable[copy_pairs(thumbnails(drawn.pixels), held_out)[:, 0]] = False
        usable &= (
            pd.Series(usable).groupby(cell).cumsum().to_numpy() <= cells["short"][cell].to_numpy()
        )
        added = np.bincount(cell[usable], minlength=len(cells))
        cells["synthetic"] += added
        cells["short"] -= added
        if usable.any():
            parts.append(_as_training_faces(drawn.select(usable)))
    return Faces.concat(parts), cells


def _as_training_faces(drawn: Faces) -> Faces:
    hashes = [hashlib.sha256(face.tobytes()).hexdigest() for face in drawn.pixels]
    table = drawn.table.drop(columns="seed").assign(
        file=[f"synthetic/{seed}" for seed in drawn.table["seed"]],
        sha256=hashes,
        person=[sha256[:16] for sha256 in hashes],
        split="train",
        synthetic=True,
    )
    return Faces(table, drawn.pixels)
