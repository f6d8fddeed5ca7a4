"""Draw faces until each cell has what it lacks, or proves too hard to draw."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from fairage.data.faces import Faces

TRIAL_DRAWS = 48  # a cell, from which it is seen how many more it will take
MOST_DRAWS_AT_ONCE = 20_000

# Takes a row per face, with a cell's labels and a `seed`. Returns a face for each row, in order,
# with the labels under which to file it and with `usable`.
Draw = Callable[[pd.DataFrame], Faces]


class Filled(NamedTuple):
    parts: list[Faces]
    cells: pd.DataFrame  # as given, with `synthetic`, `short` and `agreement`


def fill(
    cells: pd.DataFrame,
    by: list[str],
    draw: Draw,
    seed: int,
    most_draws_a_face: float,
    least_agreement: float = 0,
) -> Filled:
    """`cells` has the columns `by`, and `short`, the faces that each lacks.

    A cell's `agreement` is the share of its trial faces that came out usable and as asked.
    Below `least_agreement`, it gets no face at all.
    """
    random, index = np.random.default_rng(seed), pd.MultiIndex.from_frame(cells[by])
    lacking = cells["short"].to_numpy()
    short, asked, agreed = lacking.copy(), np.zeros_like(lacking), np.zeros_like(lacking)
    budget = np.ceil(lacking * most_draws_a_face).astype(int)
    trial = TRIAL_DRAWS if least_agreement else budget.clip(max=TRIAL_DRAWS)
    draws, agreement, parts = np.where(lacking > 0, trial, 0), None, []
    with tqdm(desc="draw", total=int(lacking.sum()), unit="face", delay=1) as bar:
        while draws.any():
            asked_for = np.repeat(np.arange(len(cells)), draws)
            wanted = cells[by].iloc[asked_for].reset_index(drop=True)
            drawn = draw(wanted.assign(seed=random.integers(1, 2**62, len(wanted))))
            cell = index.get_indexer(pd.MultiIndex.from_frame(drawn.table[by]))
            usable = drawn.table["usable"].to_numpy() & (cell >= 0)
            asked += draws
            agreed += np.bincount(cell[usable & (cell == asked_for)], minlength=len(cells))
            if agreement is None:
                agreement = agreed / np.where(asked > 0, asked, np.nan)
            wanting = np.where(agreement >= least_agreement, short, 0)
            kept = usable & (pd.Series(usable).groupby(cell).cumsum().to_numpy() <= wanting[cell])
            added = np.bincount(cell[kept], minlength=len(cells))
            short -= added
            bar.update(int(added.sum()))
            parts += [_as_training_faces(drawn.select(kept))] if kept.any() else []
            expected = np.ceil((wanting - added) * (asked + 1) / (agreed + 1))
            draws = np.minimum(expected, budget - asked).clip(min=0)
            draws = np.ceil(draws * min(MOST_DRAWS_AT_ONCE / max(draws.sum(), 1), 1)).astype(int)
    shares = np.nan if agreement is None else agreement
    return Filled(parts, cells.assign(synthetic=lacking - short, short=short, agreement=shares))


def _as_training_faces(drawn: Faces) -> Faces:
    hashes = [hashlib.sha256(face.tobytes()).hexdigest() for face in drawn.pixels]
    table = drawn.table.drop(columns=["seed", "usable"]).assign(
        file=[f"synthetic/{seed}" for seed in drawn.table["seed"]],
        sha256=hashes,
        person=[sha256[:16] for sha256 in hashes],
        split="train",
        synthetic=True,
    )
    return Faces(table, drawn.pixels)
