"""Counts of faces per group. Empty groups are listed too: they are the finding."""

from collections.abc import Mapping, Sequence

import pandas as pd

from fairage.core.labels import AGE_BANDS, GENDERS, RACES
from fairage.data.faces import races_of

LEVELS = {"race": RACES, "gender": GENDERS, "age_band": AGE_BANDS}


def levels_of(table: pd.DataFrame) -> dict[str, Sequence[str]]:
    return {**LEVELS, "race": races_of(table), "gender": table.attrs.get("genders", GENDERS)}


def cell_counts(faces: pd.DataFrame, levels: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """A row per combination of the levels, with its number of `faces`."""
    cells = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
    counts = faces.groupby(list(levels), as_index=False).size().rename(columns={"size": "faces"})
    return cells.to_frame(index=False).merge(counts, how="left").fillna(0).astype({"faces": int})


def race_by(cells: pd.DataFrame, attribute: str) -> pd.DataFrame:
    """Counts with a row per race and a column per level of `attribute`."""
    return cells.pivot_table("faces", "race", attribute, aggfunc="sum", sort=False)
